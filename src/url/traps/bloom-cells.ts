import { deflateRawSync, inflateRawSync } from 'node:zlib';

// Bloom filters of 32-bit hashes: a hash's low bits pick one cell, and its high bits three bits of that cell.

export function bitsOf(hash: number): number {
  return (1 << (hash >>> 27)) | (1 << (hash >>> 22)) | (1 << (hash >>> 17));
}

export function holds(cells: Int32Array, hash: number, bits: number): boolean {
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
