import { isAbsolute } from 'node:path';
import { TreadlightError } from '../../../core/errors.ts';
import { isKnownDead, newIdentity } from '../../../engine/worker/identity.ts';
import type { Contributions, CrawlContext } from '../../../feature-support/context.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import type { Transaction } from '../../../store/database.ts';
import { committedLength, type WorkerIdentity } from '../../../store/frontier/workers.ts';
import type { MaintenanceDeps } from '../../../store/maintenance/batches.ts';
import type { DerivedTables } from '../../../store/maintenance/bodies.ts';

/** A run on another machine is taken for dead when it has written nothing for this long. */
const SILENCE_MS = 3_600_000;
/** With less than this to spare, a disk counts as full. */
export const SCARCE_BYTES = 128 * 1024 * 1024;

export interface ArchiveDeps extends MaintenanceDeps, Pick<CrawlContext, 'blobs' | 'clock' | 'notify'> {
  /** Those that features name in `bodyTables`. */
  derivedTables: DerivedTables;
  writerTables: readonly string[];
  /** Each feature's `deleteOldRows`. */
  oldRowDeleters: readonly NonNullable<Contributions['deleteOldRows']>[];
  /** The free space where the crawl's own bodies are, if that is a folder. */
  roomForBodies?: (() => number) | undefined;
}

export async function archiveDepsOf(context: CrawlContext, signal?: AbortSignal): Promise<ArchiveDeps> {
  const { folder, features, drivers } = context;
  const db = await context.database();
  const bodies = drivers.blobLocation(await context.settings());
  const { freeBytes } = await drivers.folderStores();
  return {
    db,
    derivedTables: features.flatMap(({ bodyTables }) => bodyTables?.derived ?? []),
    writerTables: features.flatMap(({ bodyTables }) => bodyTables?.writers ?? []),
    oldRowDeleters: features.flatMap(({ deleteOldRows }) => deleteOldRows ?? []),
    roomForBodies: isAbsolute(bodies) ? () => freeBytes(bodies) : undefined,
    roomForDatabase: folder === null ? undefined : () => freeBytes(folder),
    blobs: (tier) => context.blobs(tier),
    clock: context.clock,
    notify: context.notify,
    signal: signal ? AbortSignal.any([signal, context.closing]) : context.closing,
  };
}

/** The owner of the files that archiving writes. Any number may run at once. */
export interface ArchiveRun extends ArchiveDeps {
  readonly id: string;
  /** Notes that the run is about to write to this tier, so that its leftovers there can be found. */
  willWriteTo(tier: string | null): Promise<void>;
  /** Runs `work` between the workers' commits, unless the run was taken for dead. */
  commit<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
}

type RunRow = Pick<WorkerIdentity, 'id' | 'machine' | 'pid' | 'processStart'> & { store: string; ended: number };

const RUNS = `SELECT id, store, machine, pid, process_start AS "processStart",
  CASE WHEN revoked = 1 OR active_at < NOW_MS - ${SILENCE_MS} THEN 1 ELSE 0 END AS ended FROM archive_runs`;

/** Stops a run from committing, and then truncates its files to what it committed. */
async function endRun({ db, blobs }: ArchiveDeps, { id, store }: Pick<RunRow, 'id' | 'store'>): Promise<void> {
  const row = await betweenCommits(db, (tx) =>
    tx.get<{ tiers: string }>('UPDATE archive_runs SET revoked = 1 WHERE id = ? RETURNING tiers', [id]),
  );
  // A backup may hold the row of a run that went on in the original. It must not truncate that run's files.
  const tiers: (string | null)[] = row && store === db.label ? JSON.parse(row.tiers) : [];
  for (const tier of tiers) {
    const blobStore = await blobs(tier);
    for await (const file of blobStore.list(`${id}-`)) {
      const length = await committedLength(db, file.name);
      if (length === 0 || file.length > length) await blobStore.truncate(file.name, length);
    }
  }
  await db.run('DELETE FROM archive_runs WHERE id = ?', [id]);
}

/** What cannot be removed now is harmless, and the next run tries again. */
function leaveForLater(error: unknown): void {
  if (!(error instanceof TreadlightError)) throw error;
}

/** Clears up after runs that were killed, does `work`, and clears up after it. */
export async function inRun<T>(deps: ArchiveDeps, work: (run: ArchiveRun) => Promise<T>): Promise<T> {
  const { db } = deps;
  const self = newIdentity(0);
  for (const run of await db.all<RunRow>(RUNS)) {
    if (run.ended || isKnownDead({ ...self, ...run }, self)) await endRun(deps, run).catch(leaveForLater);
  }
  const id = `archive_${self.id}`;
  const tiers = new Set<string | null>();
  await db.run(
    'INSERT INTO archive_runs (id, store, machine, pid, process_start, active_at) VALUES (?, ?, ?, ?, ?, NOW_MS)',
    [id, db.label, self.machine, self.pid, self.processStart],
  );
  const commit: ArchiveRun['commit'] = (change) =>
    betweenCommits(db, async (tx) => {
      if (await tx.run('UPDATE archive_runs SET active_at = NOW_MS WHERE id = ? AND revoked = 0', [id]))
        return change(tx);
      throw new TreadlightError('store-unavailable', 'This archive run stalled, and another took over. Run it again.');
    });
  async function willWriteTo(tier: string | null): Promise<void> {
    if (tiers.has(tier)) return;
    tiers.add(tier);
    await commit((tx) => tx.run('UPDATE archive_runs SET tiers = ? WHERE id = ?', [JSON.stringify([...tiers]), id]));
  }
  try {
    return await work({ ...deps, id, commit, willWriteTo });
  } finally {
    await endRun(deps, { id, store: db.label }).catch(leaveForLater);
  }
}
