import { headerValues } from '../../core/response.ts';
import type { ParsedHead } from './head-reader.ts';

/** How a body ends: after so many bytes, at its last chunk, or when the connection closes. */
type BodyEnd = number | 'chunked' | 'close';

export interface Framing {
  end: BodyEnd;
  /** Whether the connection may carry another request. Any doubt about where the reply ends means no. */
  reusable: boolean;
}

function tokensOf(values: string[]): string[] {
  if (values.length === 0) return values;
  const first = values[0] as string;
  if (values.length === 1 && !first.includes(',')) return [first.toLowerCase()];
  return values
    .join(',')
    .toLowerCase()
    .split(',')
    .map((item) => item.trim());
}

/** Null if the reply states lengths that disagree, which browsers refuse too. */
export function framingOf({ head: { status, headers }, isHttp11, repaired }: ParsedHead): Framing | null {
  const connection = tokensOf(headerValues(headers, 'connection'));
  const codings = tokensOf(headerValues(headers, 'transfer-encoding'));
  const stated = tokensOf(headerValues(headers, 'content-length'));
  const persists = !repaired && !connection.includes('close') && (isHttp11 || connection.includes('keep-alive'));
  const lengths = stated.filter((length) => /^\d+$/.test(length)).map(Number);
  const length = lengths[0];
  // A 304 may state the length of the body that it stands for; a 204 has no such excuse.
  if (status === 204 || status === 304)
    return { end: 0, reusable: persists && codings.length === 0 && (status === 304 || !length) };
  if (codings.includes('chunked'))
    return { end: 'chunked', reusable: persists && isHttp11 && codings.length === 1 && stated.length === 0 };
  if (length === undefined) return { end: 'close', reusable: false };
  if (lengths.some((other) => other !== length)) return null;
  return { end: length, reusable: persists && codings.length === 0 && lengths.length === stated.length };
}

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
