import { bitsOf, holds, put, restoreCells, type SavedFilter, saveFilter } from './bloom-cells.ts';

const MIN_CELLS = 512;
const MAX_CELLS = 8192;
const SHINGLES_PER_CELL = 2;
const KEPT_CELLS = 2048;
const KEPT_CAPACITY = KEPT_CELLS * 3;
const SHINGLE_WORDS = 3;
const NO_CELLS: Int32Array = new Int32Array(1);

/**
 * The text that one host has shown lately, in bounded memory. When the current filter is full, the one before it is
 * dropped; text that keeps coming, such as a template, is copied forward and so is never forgotten.
 */
export class TextMemory {
  #current = NO_CELLS;
  #previous = NO_CELLS;
  #room = 0;
  /** The only text that is saved. */
  #kept = NO_CELLS;
  #keptCount = 0;

  constructor(saved?: SavedFilter) {
    if (!saved) return;
    this.#kept = restoreCells(saved, KEPT_CELLS);
    this.#keptCount = saved.count;
  }

  /**
   * Remembers a page's shingles, which come in the order of its text, and counts its new words, stopping at `enough`.
   * A new word makes three new shingles in a row. Known passages in a new order make only two where they meet.
   */
  learn(shingles: Uint32Array, enough: number): number {
    let newWords = 0;
    let run = 0;
    for (let i = 0; i < shingles.length && newWords < enough; i++) {
      const shingle = (shingles[i] ?? 0) | 0;
      const bits = bitsOf(shingle);
      if (holds(this.#current, shingle, bits)) {
        run = 0;
        continue;
      }
      if (holds(this.#previous, shingle, bits) || holds(this.#kept, shingle, bits)) run = 0;
      else if (++run >= SHINGLE_WORDS) newWords++;
      if (this.#room === 0) this.#startFilter(shingles.length);
      this.#room--;
      put(this.#current, shingle, bits);
    }
    return newWords;
  }

  /** Whether `learn` would count this many new words, if the page did not repeat itself. It remembers nothing. */
  lacks(shingles: Uint32Array, words: number): boolean {
    let missing = 0;
    let run = 0;
    for (let i = 0; i < shingles.length && missing < words; i++) {
      const shingle = (shingles[i] ?? 0) | 0;
      const bits = bitsOf(shingle);
      if (holds(this.#current, shingle, bits) || holds(this.#previous, shingle, bits)) run = 0;
      else if (++run >= SHINGLE_WORDS) missing++;
    }
    return missing >= words;
  }

  /** The middle one of a page's new shingles, or 0 if it has too few to tell it from other pages. */
  sampleOf(shingles: Uint32Array, fewest: number): number {
    const filters = [this.#current, this.#previous, this.#kept];
    const fresh = shingles.filter((shingle) => !filters.some((cells) => holds(cells, shingle, bitsOf(shingle))));
    return fresh.length < fewest ? 0 : (fresh[fresh.length >> 1] ?? 0);
  }

  /** Marks a page's text as worth saving. */
  keep(shingles: Uint32Array): void {
    if (this.#kept === NO_CELLS || this.#keptCount >= KEPT_CAPACITY) {
      this.#kept = new Int32Array(KEPT_CELLS);
      this.#keptCount = 0;
    }
    for (let i = 0; i < shingles.length && this.#keptCount < KEPT_CAPACITY; i++) {
      const shingle = (shingles[i] ?? 0) | 0;
      const bits = bitsOf(shingle);
      if (holds(this.#kept, shingle, bits)) continue;
      put(this.#kept, shingle, bits);
      this.#keptCount++;
    }
  }

  save(): SavedFilter | undefined {
    return saveFilter(this.#kept, this.#keptCount);
  }

  /** Makes room for at least two pages of this size, so that a template is still held when it comes again. */
  #startFilter(pageShingles: number): void {
    let cells = Math.max(MIN_CELLS, this.#current.length * 2);
    while (cells < pageShingles) cells *= 2;
    this.#previous = this.#current;
    this.#current = new Int32Array(Math.min(cells, MAX_CELLS));
    this.#room = this.#current.length * SHINGLES_PER_CELL;
  }
}
