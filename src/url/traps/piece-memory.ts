import { bitsOf, holds, put, restoreCells, type SavedFilter, saveFilter } from './bloom-cells.ts';

const PIECES_PER_CELL = 4;

/** Calls back with the hash and the number of words of each line and link text of a page. */
export type Pieces = (each: (hash: number, words: number) => void) => void;

/** One hash stands for a whole name or description, so this holds a far larger catalogue than shingles can. */
export class PieceMemory {
  readonly #size: number;
  readonly #saved: SavedFilter | undefined;
  #cells: Int32Array | undefined;
  #count: number;

  /** The filter has this many `cells`, a power of two. It is made when it is first needed. */
  constructor(cells: number, saved?: SavedFilter) {
    this.#size = cells;
    this.#saved = saved;
    this.#count = saved?.count ?? 0;
  }

  /** Remembers a page's pieces, and counts the words of those that were new. */
  learn(pieces: Pieces): number {
    let newWords = 0;
    pieces((hash, words) => {
      if (this.add(hash)) newWords += words;
    });
    return newWords;
  }

  /** Remembers one piece, and says whether it was new. */
  add(hash: number): boolean {
    this.#cells ??= this.#saved ? restoreCells(this.#saved, this.#size) : new Int32Array(this.#size);
    const bits = bitsOf(hash);
    if (holds(this.#cells, hash, bits)) return false;
    if (this.#count === this.#size * PIECES_PER_CELL) {
      this.#cells.fill(0);
      this.#count = 0;
    }
    put(this.#cells, hash, bits);
    this.#count++;
    return true;
  }

  save(): SavedFilter | undefined {
    return this.#cells ? saveFilter(this.#cells, this.#count) : this.#saved;
  }
}
