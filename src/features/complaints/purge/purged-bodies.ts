import type { BulkStatement, Transaction } from '../../../store/database.ts';
import { forgetBodies } from '../../history/archive/drop-bodies.ts';
import type { ArchiveDeps } from '../../history/archive/plan.ts';
import { reclaimFiles } from '../../history/archive/reclaim.ts';
import { inRun } from '../../history/archive/run.ts';

type Body = { hash: string };

const note = (source: string): BulkStatement<Body> => ({
  columns: { hash: 'text' },
  sql: `INSERT INTO purged_bodies (hash, file) SELECT c.hash, c.file FROM rows r, ${source} ON CONFLICT DO NOTHING`,
});

const NOTE_BODY = note('contents c WHERE c.hash = r.hash');
const NOTE_RENDITIONS = note('renditions n, contents c WHERE n.hash = r.hash AND c.hash = n.content_hash');

const DONE: BulkStatement<Body> = {
  columns: { hash: 'text' },
  sql: 'DELETE FROM purged_bodies WHERE hash IN (SELECT r.hash FROM rows r)',
};

const DONE_AT_ONCE = 2000;

/** In the transaction that deletes their versions, so that a purge that is killed forgets none of them. */
export async function notePurgedBodies(tx: Transaction, bodies: readonly Body[]): Promise<void> {
  await tx.bulk(NOTE_BODY, bodies);
  await tx.bulk(NOTE_RENDITIONS, bodies);
}

/** Destroys the bytes of the noted bodies that nothing else uses. `unreadable` counts bodies that kept a file from being rewritten. */
export async function destroyPurgedBodies(deps: ArchiveDeps): Promise<{ bodies: number; unreadable: number }> {
  const { db } = deps;
  const noted = await db.all<Body & { file: string }>('SELECT hash, file FROM purged_bodies');
  if (noted.length === 0) return { bodies: 0, unreadable: 0 };
  const destroyed = await inRun(deps, async (run) => {
    const { bodies, files } = await forgetBodies(
      run,
      noted.map(({ hash }) => hash),
    );
    for (const { file } of noted) files.add(file);
    const { unreadable } = await reclaimFiles(run, { graceMs: 0, purge: files });
    return { bodies, unreadable };
  });
  // The notes stay until their files have gone, so that the next purge tries again.
  while (noted.length > 0 && destroyed.unreadable === 0) {
    const some = noted.splice(-DONE_AT_ONCE);
    await db.transaction((tx) => tx.bulk(DONE, some));
  }
  return destroyed;
}
