import { LARGEST_COPIED } from '../commit/commit-buffer.ts';

const MOST_BUFFERS = 32;

/**
 * Buffers that replies are downloaded into, again and again. A new one for each reply would leave tens of megabytes
 * to the garbage collector. None is larger than what the commit buffer copies, so a result never points into one.
 */
export class ReplyBuffers {
  readonly #spare: Buffer[] = [];
  #lent = 0;

  /** Undefined while all are in use. */
  borrow(): Buffer | undefined {
    if (this.#lent >= MOST_BUFFERS) return undefined;
    this.#lent++;
    return this.#spare.pop() ?? Buffer.allocUnsafeSlow(LARGEST_COPIED);
  }

  /** One that something may still read is left to the garbage collector. */
  giveBack(buffer: Buffer, mayBeRead: boolean): void {
    this.#lent--;
    if (!mayBeRead) this.#spare.push(buffer);
  }
}
