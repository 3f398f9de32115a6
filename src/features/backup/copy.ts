import type { BlobStore } from '../../blobs/contract.ts';
import { TreadlightError } from '../../core/errors.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { readStoredSettings, writeStoredSettings } from '../../store/control/control.ts';
import type { Database, Transaction } from '../../store/database.ts';
import { listWorkers, removeWorker } from '../../store/frontier/workers.ts';
import { formatOf, migrate } from '../../store/migrations/migrate.ts';
import { type Copied, copyBodies } from './copy-bodies.ts';
import { copyTables } from './copy-tables.ts';

export interface CopyPlan {
  /** A connection to the folder store that nothing else uses. */
  source: Database;
  sourceBlobs: BlobStore;
  target: Database;
  /** The settings that say where the target's bodies are. */
  places: Partial<Settings>;
  /** `sql` is the transaction that makes the copy. */
  openTargetBlobs(sql: Transaction): Promise<BlobStore>;
  delayMs: number;
  signal: AbortSignal;
}

/** `db`, with everything done inside `tx`. */
function within(db: Database, tx: Transaction): Database {
  return {
    ...db,
    all: (sql, parameters) => tx.all(sql, parameters),
    get: (sql, parameters) => tx.get(sql, parameters),
    run: (sql, parameters) => tx.run(sql, parameters),
    bulk: (statement, rows) => tx.bulk(statement, rows),
    transaction: (work) => work(tx),
  };
}

/** Cuts a new copy loose from the original's workers and blob store. A place left undefined takes its default. */
export async function detach(copy: Database, delayMs: number, places: Partial<Settings>): Promise<void> {
  for (const { id } of await listWorkers(copy)) {
    await removeWorker(copy, id, { onlyIfExpired: false, crashed: false, delayMs });
  }
  await copy.transaction(async (tx) => {
    await tx.run('DELETE FROM revoked_workers');
    await tx.run('DELETE FROM media_workers');
    await writeStoredSettings(tx, { ...(await readStoredSettings(tx)), ...places });
  });
}

/** The tables are made and filled in one transaction, so a copy that is killed leaves the schema empty. */
export async function copyStore(plan: CopyPlan): Promise<Copied> {
  const { source, target, signal } = plan;
  // Every read from here on sees one moment, and holds up no writer. Closing the connection ends it.
  await source.run('BEGIN');
  return target.transaction(async (tx) => {
    await tx.script('SET LOCAL idle_in_transaction_session_timeout = 0');
    await tx.lock('migrate', 'exclusive');
    if ((await formatOf(tx, target.label)) !== 0) {
      throw new TreadlightError(
        'invalid-usage',
        `${target.label} already holds a crawl. Name a new one with --schema.`,
      );
    }
    const copy = within(target, tx);
    await migrate(copy);
    await copyTables(source, tx, signal);
    await detach(copy, plan.delayMs, plan.places);
    const blobs = await plan.openTargetBlobs(tx);
    try {
      return await copyBodies(tx, plan.sourceBlobs, blobs, signal);
    } finally {
      await blobs.close();
    }
  });
}
