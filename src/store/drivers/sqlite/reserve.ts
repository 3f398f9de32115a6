// Even deleting rows takes space. So a store holds some back in a file, which is given up when the disk is full.
import { randomBytes } from 'node:crypto';
import { appendFileSync, rmSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { explainSqliteError } from './errors.ts';

const RESERVE_FILE = 'reserve';
const MB = 1024 * 1024;
/** A reserve is begun only where this many times its size is free, so one that was given up is not taken back. */
const SPARE_FACTOR = 4;

export const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Infinite where the file system does not tell, as for a folder that is not made yet. */
export function freeBytes(folder: string): number {
  try {
    const { bavail, bsize, blocks } = statfsSync(folder);
    return blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** Room to work in, and for the pages that so far are only in the log: the log cannot be emptied without that. */
const wantedBytes = (fileBytes: number, databaseBytes: number): number =>
  MB * Math.ceil((Math.min(32 * MB, MB / 2 + databaseBytes / 16) + Math.max(0, databaseBytes - fileBytes)) / MB);

/** Grows the reserve as far as the disk allows, or with `trim` truncates it to size. A failure only leaves it smaller. */
export function keepReserve(folder: string, fileBytes: number, databaseBytes: number, trim = false): void {
  const path = join(folder, RESERVE_FILE);
  const wanted = wantedBytes(fileBytes, databaseBytes);
  try {
    const size = sizeOf(path);
    if (trim && size > wanted) truncateSync(path, wanted);
    if (trim || size >= wanted || (size === 0 && freeBytes(folder) < wanted * SPARE_FACTOR)) return;
    // Zeros would take no space on a file system that compresses.
    const block = randomBytes(MB);
    for (let missing = wanted - size; missing > 0; missing -= MB) appendFileSync(path, block.subarray(0, missing));
  } catch {
    // A full disk is reported by the next write that matters.
  }
}

export function releaseReserve(folder: string): void {
  try {
    rmSync(join(folder, RESERVE_FILE), { force: true });
  } catch (error) {
    throw explainSqliteError(error, folder);
  }
}
