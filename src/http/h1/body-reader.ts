import type { BodyEnd } from './framing.ts';

const LF = 10;
const MAX_CHUNK_LINE_BYTES = 4096;
const CHUNK_SIZE = /^[ \t]*0*([\da-f]{1,12})[ \t\r]*(?:;|$)/i;

/** Takes a piece of a body. The bytes are valid only during the call. */
type Deliver = (chunk: Buffer, start: number, end: number) => void;

/** Finds a body's bytes and its end, and takes off the chunking. */
export class BodyReader {
  /** The whole body has been delivered. */
  complete: boolean;
  /** The chunking makes no sense, so nothing more can be read. */
  broken = false;
  readonly #end: BodyEnd;
  readonly #deliver: Deliver;
  /** Bytes left in the body, or in the current chunk. */
  #left: number;
  #line = '';
  #inTrailers = false;
  #strayBytes = false;

  constructor(end: BodyEnd, deliver: Deliver) {
    this.#end = end;
    this.#deliver = deliver;
    this.#left = end === 'close' ? Number.POSITIVE_INFINITY : end === 'chunked' ? 0 : end;
    this.complete = end === 0;
  }

  /** Whether the reply's last byte was also the last one pushed. */
  get endedExactly(): boolean {
    return this.complete && !this.#inTrailers && !this.#strayBytes;
  }

  push(chunk: Buffer, from: number): void {
    let at = from;
    while (at < chunk.length && !this.broken && (!this.complete || this.#inTrailers))
      at = this.#left > 0 ? this.#readData(chunk, at) : this.#readLine(chunk, at);
    if (at < chunk.length) this.#strayBytes = true;
  }

  #readData(chunk: Buffer, start: number): number {
    const end = Math.min(chunk.length, start + this.#left);
    this.#left -= end - start;
    if (this.#left === 0 && this.#end !== 'chunked') this.complete = true;
    this.#deliver(chunk, start, end);
    return end;
  }

  #readLine(chunk: Buffer, start: number): number {
    let end = start;
    while (end < chunk.length && chunk[end] !== LF) end++;
    this.#line += chunk.toString('latin1', start, end);
    if (this.#line.length > MAX_CHUNK_LINE_BYTES) this.broken = true;
    if (this.broken || end === chunk.length) return end;
    const line = this.#line;
    this.#line = '';
    if (line === '' || line === '\r') this.#inTrailers = false;
    else if (!this.#inTrailers) this.#startChunk(line);
    return end + 1;
  }

  #startChunk(line: string): void {
    const size = CHUNK_SIZE.exec(line)?.[1];
    if (size === undefined) {
      this.broken = true;
      return;
    }
    this.#left = Number.parseInt(size, 16);
    // Trailers are not waited for: some servers never send the blank line that ends them.
    this.complete = this.#inTrailers = this.#left === 0;
  }
}
