import type { BlobStore } from '../../../blobs/contract.ts';
import { needsRestoring } from '../../../blobs/errors.ts';
import { sleep } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import { waitForDataNodes } from '../../../store/citus.ts';
import { batchRows } from '../../../store/maintenance/batches.ts';
import {
  bodiesIn,
  deleteFileRow,
  deleteUnusedBodies,
  endFileAtLastBody,
  holdsBody,
  markFileEmptied,
} from '../../../store/maintenance/bodies.ts';
import { shrinkDatabase } from '../../../store/maintenance/shrink-database.ts';
import { type BlobFile, blobFiles, gapsBetween } from './files.ts';
import { Mover } from './mover.ts';
import { type ArchiveRun, SCARCE_BYTES } from './run.ts';

/** A file is rewritten when this share of it is garbage, or when little has to be copied. */
const GARBAGE_SHARE = 0.1;
const CHEAP_COPY_BYTES = 32 * 1024 * 1024;
/** A longer grace period is left to a later run. */
const LONGEST_WAIT_MS = 60_000;
/** Timers and the database's clock differ by a little. */
const WAIT_MARGIN_MS = 20;
/** Of the free space, what compacting may use. The rest is for the database. */
const ROOM_SHARE = 1 / 3;
const BATCH_BODIES = 200;

interface ReclaimOptions {
  graceMs: number;
  /** Only these files, and whatever it costs. */
  purge?: ReadonlySet<string>;
}

interface Reclaimed {
  freedBytes: number;
  unreadable: number;
}

/** Cold objects are charged for when they are read or deleted early, so no copy of one is cheap. */
const isWorthRewriting = ({ length, liveBytes, tier }: BlobFile): boolean =>
  length - liveBytes >= length * GARBAGE_SHARE || (liveBytes <= CHEAP_COPY_BYTES && !tier?.startsWith('s3://'));

/** Why an object cannot be read until it is restored, or null. Such an object is deleted only once it holds no body. */
async function whyNeedsRestoring(store: BlobStore, file: string): Promise<string | null> {
  try {
    (await store.readRecordBytes({ file, offset: 0, length: 1 })).destroy();
    return null;
  } catch (error) {
    return needsRestoring(error) ? messageOf(error) : null;
  }
}

/** An S3 object, which has no `erase`, never grows, even if it is its owner's latest file. */
const mayGrow = (file: BlobFile, store: BlobStore): boolean => file.open && store.erase !== undefined;

const lacksRoom = ({ roomForBodies }: ArchiveRun, bytes: number): boolean =>
  roomForBodies !== undefined && roomForBodies() < bytes + SCARCE_BYTES;

/**
 * Removes a closed file's garbage when there is no room for a copy of the file. It moves the last bodies, truncates the
 * file after the rest, and repeats, so it needs room for one batch only. Resolves to the bytes removed.
 */
async function compactInPlace(run: ArchiveRun, file: BlobFile, mover: Mover, freeBytes: () => number): Promise<number> {
  const store = await run.blobs(file.tier);
  const bodies = await bodiesIn(run.db, file);
  let { liveBytes } = file;
  for (;;) {
    const row = await run.commit((tx) => endFileAtLastBody(tx, file.name));
    // Another run has deleted it.
    if (!row) return 0;
    await store.truncate(file.name, row.length);
    if (bodies.length === 0 || row.length <= liveBytes) return file.length - row.length;
    const room = freeBytes() * ROOM_SHARE;
    let taken = 0;
    for (let body = bodies.at(-1); body && (taken === 0 || taken + body.length <= room); body = bodies.at(-1)) {
      bodies.pop();
      taken += body.length;
      await mover.add(body);
    }
    liveBytes -= taken;
    await mover.flush();
  }
}

/** Erases garbage where it lies, or copies the live bodies away from it. Copies count against what is freed. */
async function separateGarbage(run: ArchiveRun, { purge, graceMs }: ReclaimOptions): Promise<Reclaimed> {
  const movers = new Map<string, Mover>();
  const result = { freedBytes: 0, unreadable: 0 };
  let erasedRows = false;
  try {
    for await (const file of blobFiles(run, purge)) {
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
      const cause = file.tier === null ? null : await whyNeedsRestoring(store, file.name);
      if (cause) {
        const message = `Deleted bodies remain in cold storage until "archive" can rewrite their object. ${cause}`;
        if (purge) run.notify({ level: 'warning', code: 'archive-frozen', message });
        continue;
      }
      const tierKey = JSON.stringify([file.tier, file.storageClass]);
      const mover = movers.get(tierKey) ?? new Mover(run, file.tier, file);
      movers.set(tierKey, mover);
      // Compacting truncates the file at once, so it is not used when a long grace period was asked for.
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
async function markEmptied(run: ArchiveRun, { purge }: ReclaimOptions): Promise<BlobFile[]> {
  const emptied: BlobFile[] = [];
  for await (const file of blobFiles(run, purge)) {
    if (file.liveBytes > 0 || mayGrow(file, await run.blobs(file.tier))) continue;
    await markFileEmptied(run.db, file.name);
    emptied.push(file);
  }
  return emptied;
}

/** A file is deleted before its row, so a run that is killed leaves no file without a row. Resolves to the bytes freed. */
async function deleteEmptied(run: ArchiveRun, options: ReclaimOptions): Promise<number> {
  const { db, signal } = run;
  const { graceMs } = options;
  let freedBytes = 0;
  const emptied = await markEmptied(run, options);
  if (emptied.length > 0 && graceMs <= LONGEST_WAIT_MS) await sleep(run.clock, graceMs + WAIT_MARGIN_MS, signal);
  if (emptied.length > 0) await waitForDataNodes(db);
  const isDue = 'SELECT 1 FROM files WHERE name = ? AND emptied_at + ? <= NOW_MS';
  for (const { name, tier, length } of emptied) {
    signal.throwIfAborted();
    if (!(await db.get(isDue, [name, graceMs])) || (await holdsBody(db, name))) continue;
    const store = await run.blobs(tier);
    await store.remove(name);
    await deleteFileRow(db, name);
    if (!store.erasingFrees) freedBytes += length;
  }
  return freedBytes;
}

/** Frees the space that no body uses. On a full disk, what needs no copying comes first. */
export async function reclaimFiles(run: ArchiveRun, options: ReclaimOptions): Promise<Reclaimed> {
  let freedBytes = 0;
  if (lacksRoom(run, 0)) {
    // A killed worker, or a killed compaction, may have left bytes after the committed end of a closed file.
    for await (const { name, length, tier, open } of blobFiles(run, options.purge)) {
      if (tier === null && !open) await (await run.blobs(null)).truncate(name, length);
    }
    freedBytes += await deleteEmptied(run, options);
  }
  const separated = await separateGarbage(run, options);
  freedBytes += separated.freedBytes + (await deleteEmptied(run, options));
  return { freedBytes: Math.max(0, freedBytes), unreadable: separated.unreadable };
}

/** Deletes the rows of those of these bodies that nothing uses. `files` still hold their bytes. */
export async function deleteBodies(
  run: ArchiveRun,
  bodies: Iterable<{ hash: string }> | AsyncIterable<{ hash: string }>,
): Promise<{ bodies: number; bytes: number; files: Set<string> }> {
  const deleted = { bodies: 0, bytes: 0, files: new Set<string>() };
  async function flush(hashes: readonly string[]): Promise<void> {
    run.signal.throwIfAborted();
    for (const { file, length } of await run.commit((tx) => deleteUnusedBodies(tx, hashes, run.derivedTables))) {
      deleted.bodies++;
      deleted.bytes += length;
      deleted.files.add(file);
    }
  }
  const batch: string[] = [];
  for await (const { hash } of bodies) {
    if (batch.push(hash) >= batchRows(run, BATCH_BODIES)) await flush(batch.splice(0));
  }
  await flush(batch);
  return deleted;
}
