import { bitsOf, contains, put, restoreCells, type SavedFilter, saveFilter } from './bloom-filter.ts';

const MIN_CELLS = 512;
const MAX_CELLS = 8192;
const SHINGLES_PER_CELL = 2;
const SAVED_CELLS = 2048;
const SAVED_CAPACITY = SAVED_CELLS * 3;
const SHINGLE_WORDS = 3;
const NO_CELLS: Int32Array = new Int32Array(1);

/**
 * The text that one host has shown lately, as shingles (hashes of three words in a row), in bounded memory. When the current filter is full, the one before it is
 * dropped; text that keeps coming, such as a template, is copied forward and so is never forgotten.
 */
export class TextMemory {
  #current = NO_CELLS;
  #previous = NO_CELLS;
  #capacityLeft = 0;
  /** The only filter that outlives the host's lease. */
  #saved = NO_CELLS;
  #savedCount = 0;

  constructor(saved?: SavedFilter) {
    if (!saved) return;
    this.#saved = restoreCells(saved, SAVED_CELLS);
    this.#savedCount = saved.count;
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
      if (contains(this.#current, shingle, bits)) {
        run = 0;
        continue;
      }
      if (contains(this.#previous, shingle, bits) || contains(this.#saved, shingle, bits)) run = 0;
      else if (++run >= SHINGLE_WORDS) newWords++;
      if (this.#capacityLeft === 0) this.#startFilter(shingles.length);
      this.#capacityLeft--;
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
      if (contains(this.#current, shingle, bits) || contains(this.#previous, shingle, bits)) run = 0;
      else if (++run >= SHINGLE_WORDS) missing++;
    }
    return missing >= words;
  }

  /** The middle one of a page's new shingles, or 0 if it has too few to tell it from other pages. */
  sampleOf(shingles: Uint32Array, fewest: number): number {
    const filters = [this.#current, this.#previous, this.#saved];
    const fresh = shingles.filter((shingle) => !filters.some((cells) => contains(cells, shingle, bitsOf(shingle))));
    return fresh.length < fewest ? 0 : (fresh[fresh.length >> 1] ?? 0);
  }

  /** Marks a page's text as worth saving. */
  persist(shingles: Uint32Array): void {
    if (this.#saved === NO_CELLS || this.#savedCount >= SAVED_CAPACITY) {
      this.#saved = new Int32Array(SAVED_CELLS);
      this.#savedCount = 0;
    }
    for (let i = 0; i < shingles.length && this.#savedCount < SAVED_CAPACITY; i++) {
      const shingle = (shingles[i] ?? 0) | 0;
      const bits = bitsOf(shingle);
      if (contains(this.#saved, shingle, bits)) continue;
      put(this.#saved, shingle, bits);
      this.#savedCount++;
    }
  }

  save(): SavedFilter | undefined {
    return saveFilter(this.#saved, this.#savedCount);
  }

  /** Makes room for at least two pages of this size, so that a template is still held when it comes again. */
  #startFilter(pageShingles: number): void {
    let cells = Math.max(MIN_CELLS, this.#current.length * 2);
    while (cells < pageShingles) cells *= 2;
    const dropped = this.#previous;
    this.#previous = this.#current;
    this.#current = dropped.length === MAX_CELLS ? dropped.fill(0) : new Int32Array(Math.min(cells, MAX_CELLS));
    this.#capacityLeft = this.#current.length * SHINGLES_PER_CELL;
  }
}
