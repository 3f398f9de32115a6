import type { Core } from './core.ts';

/**
 * A page's visible text as UTF-8: white space collapsed, a line for each block, and divided into runs by kind.
 * It is a view of its core's memory, valid only until the next page is read.
 */
export class PageText {
  readonly core: Core;
  readonly bytes: Buffer;
  readonly length: number;
  /** For each run in order, `end << KIND_BITS | kind`. */
  readonly runs: Int32Array;
  /** Changes with the white space inside `pre`, which `bytes` has collapsed. */
  readonly spacingHash: number;

  constructor(core: Core, length: number) {
    this.core = core;
    this.bytes = core.text;
    this.length = length;
    this.runs = core.runs.subarray(0, core.run.runCount.value);
    this.spacingHash = core.run.spacingHash.value;
  }

  /** A hash of every three words in a row, ignoring punctuation and the case of ASCII letters. */
  shingles(): Uint32Array {
    return this.core.hashes.subarray(0, this.core.run.hashShingles());
  }

  toString(): string {
    return this.bytes.toString('utf8', 0, Math.max(0, this.length - 1));
  }
}
