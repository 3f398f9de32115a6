import { bitsOf, holds, put, restoreCells, type SavedFilter, saveFilter } from './bloom-cells.ts';

const CELLS = 8192;
const CAPACITY = CELLS * 4;

/** Calls back with the hash and the number of words of each line and link text of a page. */
export type Pieces = (each: (hash: number, words: number) => void) => void;

/** One hash stands for a whole name or description, so this holds a far larger catalogue than shingles can. */
export class PieceMemory {
  #cells: Int32Array;
  #count: number;

  constructor(saved?: SavedFilter) {
    this.#cells = saved ? restoreCells(saved, CELLS) : new Int32Array(CELLS);
    this.#count = saved?.count ?? 0;
  }

  /** Remembers a page's pieces, and counts the words of those that were new. */
  learn(pieces: Pieces): number {
    let newWords = 0;
    pieces((hash, words) => {
      const bits = bitsOf(hash);
      if (holds(this.#cells, hash, bits)) return;
      if (this.#count === CAPACITY) {
        this.#cells.fill(0);
        this.#count = 0;
      }
      put(this.#cells, hash, bits);
      this.#count++;
      newWords += words;
    });
    return newWords;
  }

  save(): SavedFilter | undefined {
    return saveFilter(this.#cells, this.#count);
  }
}
