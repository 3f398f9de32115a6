import { sleep } from '../../model/clock.ts';
import { type BlobFile, blobFiles, bodiesIn, gapsBetween } from './files.ts';
import { Mover } from './mover.ts';
import type { ArchiveRun } from './run.ts';
import { shrinkDatabase } from './shrink-database.ts';

/** A file is rewritten when this share of it is garbage, or when little has to be copied. */
const GARBAGE_SHARE = 0.1;
const CHEAP_COPY_BYTES = 32 * 1024 * 1024;
/** A longer grace period is left to a later run. */
const LONGEST_WAIT_MS = 60_000;
/** Timers and the database's clock differ by a little. */
const WAIT_MARGIN_MS = 20;
/** Objects in these classes cannot be read, and so go only when all their bodies have. */
const FROZEN_CLASSES = ['GLACIER', 'DEEP_ARCHIVE'];

const IS_EMPTY = 'NOT EXISTS (SELECT 1 FROM contents c WHERE c.file = files.name)';

export interface Reclaiming {
  graceMs: number;
  /** Only these files, and whatever it costs. */
  purge?: ReadonlySet<string>;
}

export interface Reclaimed {
  freedBytes: number;
  unreadable: number;
}

const isWorthRewriting = ({ length, liveBytes }: BlobFile): boolean =>
  liveBytes <= CHEAP_COPY_BYTES || length - liveBytes >= length * GARBAGE_SHARE;

/** Erases garbage where it lies, or copies the live bodies away from it. Copies count against what is freed. */
async function separateGarbage(run: ArchiveRun, { purge }: Reclaiming): Promise<Reclaimed> {
  const movers = new Map<string, Mover>();
  const result = { freedBytes: 0, unreadable: 0 };
  let erasedRows = false;
  try {
    for await (const file of blobFiles(run.db, purge)) {
      run.signal.throwIfAborted();
      if (file.liveBytes >= file.length) continue;
      const store = await run.blobs(file.tier);
      if (store.erase && (store.erasingFrees || (purge && file.open))) {
        const freed = await store.erase(gapsBetween(await bodiesIn(run.db, file), file));
        result.freedBytes += freed;
        erasedRows ||= freed > 0;
        continue;
      }
      if (file.liveBytes === 0 || (file.open && store.erase) || !(purge || isWorthRewriting(file))) continue;
      if (FROZEN_CLASSES.includes(file.storageClass ?? '') && !purge) continue;
      const shelf = JSON.stringify([file.tier, file.storageClass]);
      const mover = movers.get(shelf) ?? new Mover(run, file.tier, file);
      movers.set(shelf, mover);
      for (const body of await bodiesIn(run.db, file)) await mover.add(body);
    }
    for (const mover of movers.values()) {
      await mover.flush();
      result.freedBytes -= mover.moved.bytes;
      result.unreadable += mover.unreadable;
    }
  } finally {
    for (const mover of movers.values()) await mover.close();
  }
  if (erasedRows) await shrinkDatabase(run);
  return result;
}

/** Starts the grace period of each file that holds no body and never will. Resolves to all such files. */
async function markEmptied(run: ArchiveRun, { purge }: Reclaiming): Promise<BlobFile[]> {
  const emptied: BlobFile[] = [];
  for await (const file of blobFiles(run.db, purge)) {
    if (file.liveBytes > 0 || (file.open && (await run.blobs(file.tier)).erase)) continue;
    await run.db.run('UPDATE files SET emptied_at = NOW_MS WHERE name = ? AND emptied_at IS NULL', [file.name]);
    emptied.push(file);
  }
  return emptied;
}

/** Frees the space that no body uses. A file is deleted before its row, so a run that is killed forgets none. */
export async function reclaimFiles(run: ArchiveRun, options: Reclaiming): Promise<Reclaimed> {
  const { db, signal } = run;
  const { graceMs } = options;
  let { freedBytes, unreadable } = await separateGarbage(run, options);
  const emptied = await markEmptied(run, options);
  if (emptied.length > 0 && graceMs <= LONGEST_WAIT_MS) await sleep(run.clock, graceMs + WAIT_MARGIN_MS, signal);
  const isDue = `SELECT 1 FROM files WHERE name = ? AND emptied_at + ? <= NOW_MS AND ${IS_EMPTY}`;
  for (const { name, tier, length } of emptied) {
    signal.throwIfAborted();
    if (!(await db.get(isDue, [name, graceMs]))) continue;
    const store = await run.blobs(tier);
    await store.remove(name);
    await db.run('DELETE FROM files WHERE name = ?', [name]);
    if (!store.erasingFrees) freedBytes += length;
  }
  return { freedBytes: Math.max(0, freedBytes), unreadable };
}
