import type { BlobStore } from '../../../blobs/contract.ts';
import { needsRestoring } from '../../../blobs/errors.ts';
import { sleep } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import { compactInPlace } from './compact-in-place.ts';
import { type BlobFile, blobFiles, bodiesIn, gapsBetween } from './files.ts';
import { Mover } from './mover.ts';
import { SCARCE_BYTES } from './plan.ts';
import type { ArchiveRun } from './run.ts';
import { shrinkDatabase } from './shrink-database.ts';

/** A file is rewritten when this share of it is garbage, or when little has to be copied. */
const GARBAGE_SHARE = 0.1;
const CHEAP_COPY_BYTES = 32 * 1024 * 1024;
/** A longer grace period is left to a later run. */
const LONGEST_WAIT_MS = 60_000;
/** Timers and the database's clock differ by a little. */
const WAIT_MARGIN_MS = 20;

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

/** Cold objects are charged for when they are read or deleted early, so no copy of one is cheap. */
const isWorthRewriting = ({ length, liveBytes, tier }: BlobFile): boolean =>
  length - liveBytes >= length * GARBAGE_SHARE || (liveBytes <= CHEAP_COPY_BYTES && !tier?.startsWith('s3://'));

/** Why an object cannot be read until it is restored, or null. Such a one goes only when all its bodies have. */
async function whyFrozen(store: BlobStore, file: string): Promise<string | null> {
  try {
    (await store.readRecordBytes({ file, offset: 0, length: 1 })).destroy();
    return null;
  } catch (error) {
    return needsRestoring(error) ? messageOf(error) : null;
  }
}

/** An S3 object is whole from the start, even if it is its owner's latest. */
const mayGrow = (file: BlobFile, store: BlobStore): boolean => file.open === 1 && store.erase !== undefined;

const lacksRoom = ({ roomForBodies }: ArchiveRun, bytes: number): boolean =>
  roomForBodies !== undefined && roomForBodies() < bytes + SCARCE_BYTES;

/** Erases garbage where it lies, or copies the live bodies away from it. Copies count against what is freed. */
async function separateGarbage(run: ArchiveRun, { purge, graceMs }: Reclaiming): Promise<Reclaimed> {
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
      if (file.liveBytes === 0 || mayGrow(file, store) || !(purge || isWorthRewriting(file))) continue;
      const frozen = file.tier === null ? null : await whyFrozen(store, file.name);
      if (frozen) {
        const message = `Deleted bodies remain in cold storage until "archive" can rewrite their object. ${frozen}`;
        if (purge) run.notify({ level: 'warning', code: 'archive-frozen', message });
        continue;
      }
      const storageTier = JSON.stringify([file.tier, file.storageClass]);
      const mover = movers.get(storageTier) ?? new Mover(run, file.tier, file);
      movers.set(storageTier, mover);
      // Compacting gives readers no grace, so it is not for those who ask for a long one.
      if (run.roomForBodies && file.tier === null && lacksRoom(run, file.liveBytes) && graceMs <= LONGEST_WAIT_MS) {
        result.freedBytes += await compactInPlace(run, file, mover, run.roomForBodies);
      } else for (const body of await bodiesIn(run.db, file)) await mover.add(body);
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
    if (file.liveBytes > 0 || mayGrow(file, await run.blobs(file.tier))) continue;
    await run.db.run('UPDATE files SET emptied_at = NOW_MS WHERE name = ? AND emptied_at IS NULL', [file.name]);
    emptied.push(file);
  }
  return emptied;
}

/** A file is deleted before its row, so a run that is killed forgets none. Resolves to the bytes freed. */
async function deleteEmptied(run: ArchiveRun, options: Reclaiming): Promise<number> {
  const { db, signal } = run;
  const { graceMs } = options;
  let freedBytes = 0;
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
  return freedBytes;
}

/** Cuts off what a killed worker, or a killed compaction, left behind the committed end of a closed file. */
async function cutTails(run: ArchiveRun, { purge }: Reclaiming): Promise<void> {
  for await (const { name, length, tier, open } of blobFiles(run.db, purge)) {
    if (tier === null && !open) await (await run.blobs(null)).truncate(name, length);
  }
}

/** Frees the space that no body uses. On a full disk, what needs no copying comes first. */
export async function reclaimFiles(run: ArchiveRun, options: Reclaiming): Promise<Reclaimed> {
  let freedBytes = 0;
  if (lacksRoom(run, 0)) {
    await cutTails(run, options);
    freedBytes += await deleteEmptied(run, options);
  }
  const separated = await separateGarbage(run, options);
  freedBytes += separated.freedBytes + (await deleteEmptied(run, options));
  return { freedBytes: Math.max(0, freedBytes), unreadable: separated.unreadable };
}
