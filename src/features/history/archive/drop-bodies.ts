import type { Transaction } from '../../../store/database.ts';
import { NOT_IN_HISTORY, NOT_IN_USE } from './body-use.ts';
import { batchRows } from './plan.ts';
import type { ArchiveRun } from './run.ts';

const BATCH_BODIES = 200;

export interface Dropped {
  bodies: number;
  bytes: number;
  /** The files that still hold their bytes. */
  files: Set<string>;
}

type Row = { file: string; length: number };

async function deleteUnused(tx: Transaction, hashes: readonly string[]): Promise<Row[]> {
  if (hashes.length === 0) return [];
  const among = `hash IN (${hashes.map(() => '?')})`;
  const renditions = await tx.all<{ hash: string }>(
    `SELECT content_hash AS hash FROM renditions WHERE ${among}`,
    hashes,
  );
  const rows = await tx.all<Row>(
    `DELETE FROM contents WHERE ${among} AND ${NOT_IN_USE} AND ${NOT_IN_HISTORY} RETURNING file, length`,
    hashes,
  );
  if (rows.length === 0) return rows;
  // A media file takes its rows in `renditions` with it, which lets go of their bodies.
  return rows.concat(
    await deleteUnused(
      tx,
      renditions.map(({ hash }) => hash),
    ),
  );
}

/** Deletes the rows of those of these bodies that nothing uses. */
export async function forgetBodies(
  run: ArchiveRun,
  hashes: Iterable<string> | AsyncIterable<string>,
): Promise<Dropped> {
  const dropped: Dropped = { bodies: 0, bytes: 0, files: new Set() };
  async function flush(batch: readonly string[]): Promise<void> {
    run.signal.throwIfAborted();
    for (const { file, length } of await run.commit((tx) => deleteUnused(tx, batch))) {
      dropped.bodies++;
      dropped.bytes += length;
      dropped.files.add(file);
    }
  }
  const waiting: string[] = [];
  for await (const hash of hashes) {
    if (waiting.push(hash) >= batchRows(run, BATCH_BODIES)) await flush(waiting.splice(0));
  }
  await flush(waiting);
  return dropped;
}
