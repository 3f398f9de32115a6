const SLAB_BYTES = 2 ** 20;
const LARGEST_COPIED = SLAB_BYTES / 4;
const MAX_SPARE_SLABS = 16;

/**
 * Room for bodies that wait for a commit. A buffer that lives that long can be freed only by a full collection,
 * so bodies are copied into slabs that are used again and again.
 */
export class Slabs {
  readonly #spare: Buffer[] = [];
  #filling: Buffer[] = [];
  #used = SLAB_BYTES;

  keep(bytes: Buffer): Buffer {
    if (bytes.length === 0 || bytes.length > LARGEST_COPIED) return bytes;
    if (this.#used + bytes.length > SLAB_BYTES) {
      this.#filling.push(this.#spare.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES));
      this.#used = 0;
    }
    const slab = this.#filling.at(-1) as Buffer;
    const start = this.#used;
    this.#used += bytes.copy(slab, start);
    return slab.subarray(start, this.#used);
  }

  /** Closes what has been kept so far. Call the result when nothing reads those bytes any more. */
  seal(): () => void {
    const sealed = this.#filling;
    this.#filling = [];
    this.#used = SLAB_BYTES;
    return () => void this.#spare.push(...sealed.splice(0, MAX_SPARE_SLABS - this.#spare.length));
  }
}
