import { waitForDataNodes } from '../../../store/citus.ts';
import type { BulkStatement, Sql, Transaction } from '../../../store/database.ts';
import { byHash } from '../../../store/maintenance/batches.ts';
import { derivedFrom, holdsBody } from '../../../store/maintenance/bodies.ts';
import { type ArchiveDeps, deleteBodies, inRun, reclaimFiles } from '../../history/index.ts';

type Body = { hash: string };
type Note = Body & { file: string };

export const STORED_BODIES = byHash('SELECT c.hash, c.file FROM rows r, contents c WHERE c.hash = r.hash');

const ADD_NOTES: BulkStatement<Note> = {
  columns: { hash: 'hash', file: 'text' },
  sql: 'INSERT INTO purged_bodies (hash, file) SELECT r.hash, r.file FROM rows r WHERE true ON CONFLICT DO NOTHING',
};
const DELETE_NOTES = byHash('DELETE FROM purged_bodies USING rows r WHERE purged_bodies.hash = r.hash', null);
const BATCH_NOTES = 2000;

/** Call it in the transaction that deletes their versions, so that a purge that is killed misses none of them. */
export async function notePurgedBodies(tx: Transaction, bodies: readonly Body[], deps: ArchiveDeps): Promise<void> {
  const all = [...bodies, ...(await derivedFrom(tx, deps.derivedTables, bodies))];
  await tx.bulk(ADD_NOTES, await tx.bulk<Body, Note>(STORED_BODIES, all));
}

/** Destroys the bytes of the noted bodies that nothing else uses. `unreadable` counts bodies that kept a file from being rewritten. */
export async function destroyPurgedBodies(deps: ArchiveDeps): Promise<{ bodies: number; unreadable: number }> {
  const { db } = deps;
  const noted = await db.all<Note>('SELECT hash, file FROM purged_bodies');
  if (noted.length === 0) return { bodies: 0, unreadable: 0 };
  const destroyed = await inRun(deps, async (run) => {
    const { bodies, files } = await deleteBodies(run, noted);
    for (const { file } of noted) files.add(file);
    const { unreadable } = await reclaimFiles(run, { graceMs: 0, purge: files });
    return { bodies, unreadable };
  });
  // The notes stay until their files have gone, so that the next purge tries again.
  while (noted.length > 0 && destroyed.unreadable === 0) {
    const batch = noted.splice(-BATCH_NOTES);
    await db.transaction((tx) => tx.bulk(DELETE_NOTES, batch));
  }
  return destroyed;
}

/** The crawl's own blob store, which is null, and each cold storage that holds its files. */
export async function storageTiers(sql: Sql): Promise<(string | null)[]> {
  const rows = await sql.all<{ tier: string }>('SELECT DISTINCT tier FROM files WHERE tier IS NOT NULL');
  return [null, ...rows.map(({ tier }) => tier)];
}

/** Destroys what versioned buckets have kept of deleted files. If it is unsure whether some remain, that is only a warning. */
export async function destroyObjectVersions(
  { db, blobs, notify }: ArchiveDeps,
  tiers: readonly (string | null)[],
  dryRun: boolean,
): Promise<{ objectVersions: number; remaining: string[] }> {
  await waitForDataNodes(db);
  const isNeeded = (file: string): Promise<boolean> => holdsBody(db, file);
  let objectVersions = 0;
  const remaining: string[] = [];
  for (const tier of tiers) {
    const { destroyed = 0, problem } = (await (await blobs(tier)).destroyOldVersions?.({ isNeeded, dryRun })) ?? {};
    objectVersions += destroyed;
    if (problem?.isCertain && !dryRun) remaining.push(problem.message);
    else if (problem) notify({ level: 'warning', code: 'versions-unchecked', message: problem.message });
  }
  return { objectVersions, remaining };
}
