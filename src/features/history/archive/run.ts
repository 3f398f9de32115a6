import { TreadlightError } from '../../../core/errors.ts';
import { isKnownDead, newIdentity } from '../../../engine/worker/identity.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import type { Transaction } from '../../../store/database.ts';
import { committedLength, type WorkerIdentity } from '../../../store/frontier/workers.ts';
import type { ArchiveDeps } from './plan.ts';

/** A run on another machine is taken for dead when it has written nothing for this long. */
const SILENCE_MS = 3_600_000;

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

/** Stops a run from committing, and then cuts its files back to what it committed. */
async function endRun({ db, blobs }: ArchiveDeps, { id, store }: Pick<RunRow, 'id' | 'store'>): Promise<void> {
  const row = await betweenCommits(db, (tx) =>
    tx.get<{ tiers: string }>('UPDATE archive_runs SET revoked = 1 WHERE id = ? RETURNING tiers', [id]),
  );
  // A backup holds the row of a run that went on in the original, and knows only the start of what it committed.
  const tiers: (string | null)[] = row && store === db.label ? JSON.parse(row.tiers) : [];
  for (const tier of tiers) {
    const storageTier = await blobs(tier);
    for await (const file of storageTier.list(`${id}-`)) {
      const length = await committedLength(db, file.name);
      if (length === 0 || file.length > length) await storageTier.truncate(file.name, length);
    }
  }
  await db.run('DELETE FROM archive_runs WHERE id = ?', [id]);
}

/** What cannot be removed now is harmless, and the next run tries again. */
const tryToEnd = (deps: ArchiveDeps, run: Pick<RunRow, 'id' | 'store'>): Promise<void> =>
  endRun(deps, run).catch((error: unknown) => {
    if (!(error instanceof TreadlightError)) throw error;
  });

/** Clears up after runs that were killed, does `work`, and clears up after it. */
export async function inRun<T>(deps: ArchiveDeps, work: (run: ArchiveRun) => Promise<T>): Promise<T> {
  const { db } = deps;
  const self = newIdentity(0);
  for (const run of await db.all<RunRow>(RUNS)) {
    if (run.ended || isKnownDead({ ...self, ...run }, self)) await tryToEnd(deps, run);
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
    await tryToEnd(deps, { id, store: db.label });
  }
}
