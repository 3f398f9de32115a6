import { deflateRawSync, inflateRawSync } from 'node:zlib';

// Bloom filters of 32-bit hashes: a hash's low bits pick one cell, and its high bits three bits of that cell.

export function bitsOf(hash: number): number {
  return (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
}

export function contains(cells: Int32Array, hash: number, bits: number): boolean {
  return ((cells[hash & (cells.length - 1)] ?? 0) & bits) === bits;
}

export function put(cells: Int32Array, hash: number, bits: number): void {
  const index = hash & (cells.length - 1);
  cells[index] = (cells[index] ?? 0) | bits;
}

export interface SavedFilter {
  /** Deflated, in base64. */
  cells: string;
  count: number;
}

export function saveFilter(cells: Int32Array, count: number): SavedFilter | undefined {
  return count === 0 ? undefined : { cells: deflateRawSync(cells, { level: 1 }).toString('base64'), count };
}

export function restoreCells(saved: SavedFilter, length: number): Int32Array {
  const cells = new Int32Array(length);
  inflateRawSync(Buffer.from(saved.cells, 'base64')).copy(new Uint8Array(cells.buffer));
  return cells;
}

const PIECES_PER_CELL = 4;

/** Calls back with the hash and the number of words of each line and link text of a page. */
export type Pieces = (each: (hash: number, words: number) => void) => void;

/** The lines and link texts seen on a host. With one hash for each, it covers far more pages than word shingles can. */
export class PieceFilter {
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
    if (contains(this.#cells, hash, bits)) return false;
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
