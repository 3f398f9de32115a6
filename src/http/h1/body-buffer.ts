/** A stated length is believed up to here; a longer body has to arrive before it gets memory. */
const MAX_RESERVED_BYTES = 256 * 1024;
export const NO_BYTES: Buffer = Buffer.alloc(0);

/** Gathers a body in one buffer, so that tiny pieces cost no more than their bytes. */
export class BodyBuffer {
  readonly #limit: number;
  readonly #reserve: number;
  #buffer = NO_BYTES;
  #length = 0;

  constructor(statedLength: number | null, maxBytes: number) {
    this.#limit = Math.min(statedLength ?? maxBytes, maxBytes);
    this.#reserve = Math.min(statedLength ?? 0, MAX_RESERVED_BYTES);
  }

  get bytes(): Buffer {
    return this.#length === this.#buffer.length ? this.#buffer : this.#buffer.subarray(0, this.#length);
  }

  append(chunk: Buffer, start: number, end: number): void {
    const needed = this.#length + end - start;
    if (needed > this.#buffer.length) {
      const roomy = Math.min(this.#limit, Math.max(this.#reserve, 2 * this.#buffer.length));
      const larger = Buffer.allocUnsafe(Math.max(needed, roomy));
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    chunk.copy(this.#buffer, this.#length, start, end);
    this.#length = needed;
  }
}
