import type { CycleMode } from '../../frontier/admission.ts';
import type { Clock } from '../../model/clock.ts';
import { announceRuleChange, betweenCommits } from '../../store/control/control.ts';
import type { Database, Transaction } from '../../store/database.ts';
import { REQUEUE_BATCH, requeue, type UrlKey } from '../../store/frontier/requeue.ts';
import { closeLeftovers, type LatestCycle, readLatestCycle } from './close-cycle.ts';

export interface CyclePlan {
  /** Null takes the next free number. */
  label: string | null;
  mode: CycleMode;
  /** Whether it starts from every known seed, and not only from those that are added to it. */
  takesSeeds: boolean;
  deadlineMs: number | null;
}

export interface CycleParts {
  db: Database;
  clock: Clock;
  weightOf(host: string): number;
  signal?: AbortSignal | undefined;
}

async function freeNumber(tx: Transaction): Promise<string> {
  let number = ((await tx.get<{ cycles: number }>('SELECT count(*) AS cycles FROM cycles'))?.cycles ?? 0) + 1;
  while (await tx.get('SELECT 1 FROM cycles WHERE label = ?', [String(number)])) number++;
  return String(number);
}

/** Ends the latest cycle, and puts a new one in its place, to be prepared. A label that is taken changes nothing. */
export async function beginCycle(tx: Transaction, plan: CyclePlan): Promise<void> {
  const label = plan.label ?? (await freeNumber(tx));
  if (await tx.get('SELECT 1 FROM cycles WHERE label = ?', [label])) return;
  await tx.run(
    `UPDATE cycles SET status = 'completed', reason = 'the next cycle opened', ended_at = NOW_MS
     WHERE id = (SELECT cycle FROM crawl) AND status IN ('queued', 'running')`,
  );
  await tx.run(
    `INSERT INTO cycles (label, mode, takes_seeds, status, created_at, deadline_at)
     VALUES (?, ?, ?, 'queued', NOW_MS, NOW_MS + CAST(? AS BIGINT))`,
    [label, plan.mode, Number(plan.takesSeeds), plan.deadlineMs],
  );
  await tx.run('UPDATE crawl SET accepting = 0, cycle = (SELECT id FROM cycles WHERE label = ?)', [label]);
  await announceRuleChange(tx);
}

/** Links that a rule rejected are left to be judged again when they are found again. */
const WAS_TRIED =
  "(outcome <> 'skipped' OR fetched_at IS NOT NULL OR seed = 1 OR reason IN ('robots', 'budget', 'cycle-closed'))";

/** Each call queues one batch of the known URLs that the cycle starts with. False when it is the last. */
function starterOf(
  { id, mode, takesSeeds }: LatestCycle,
  { clock, weightOf }: CycleParts,
): (tx: Transaction) => Promise<boolean> {
  const wanted = { all: WAS_TRIED, seeds: 'seed = 1', due: `next_visit_at <= ${Math.floor(clock.now())}` }[mode];
  let after = ['', ''];
  return async (tx) => {
    if (mode === 'seeds' && !takesSeeds) return false;
    const rows = await tx.all<UrlKey & { wanted: number }>(
      `SELECT host, key, CASE WHEN cycle <> ${id} AND ${wanted} THEN 1 ELSE 0 END AS wanted FROM urls
       WHERE (host, key) > (?, ?) ORDER BY host, key LIMIT ${REQUEUE_BATCH}`,
      after,
    );
    await requeue(
      tx,
      id,
      rows.filter((row) => row.wanted === 1),
      weightOf,
    );
    const last = rows[REQUEUE_BATCH - 1];
    if (last) after = [last.host, last.key];
    return last !== undefined;
  };
}

/**
 * Closes what earlier cycles left, fills the latest cycle's queue, and lets workers at it.
 * Any process may do this, at the same time or after a crash. False when there was nothing to prepare.
 */
export async function prepareCycle(parts: CycleParts): Promise<boolean> {
  const { db, clock, signal } = parts;
  const cycle = await readLatestCycle(db);
  if (cycle?.status !== 'queued') return false;
  const queueSome = starterOf(cycle, parts);
  async function step(tx: Transaction, { id }: LatestCycle): Promise<boolean> {
    const latest = await readLatestCycle(tx);
    if (latest?.id !== id || latest.status !== 'queued') return false;
    const started = await tx.get('SELECT 1 FROM cycles WHERE id = ? AND started_at IS NOT NULL', [id]);
    if (!started) {
      const left = await tx.get<{ cycle: number }>(
        'SELECT cycle FROM inbox WHERE links IS NOT NULL ORDER BY id DESC LIMIT 1',
      );
      if (await closeLeftovers(tx, left?.cycle ?? 0, clock.now())) return true;
      await tx.run('UPDATE cycles SET started_at = NOW_MS WHERE id = ?', [id]);
    }
    if (await queueSome(tx)) return true;
    await tx.run("UPDATE cycles SET status = 'running' WHERE id = ?", [id]);
    await tx.run('UPDATE crawl SET accepting = 1');
    return false;
  }
  while (!signal?.aborted && (await betweenCommits(db, (tx) => step(tx, cycle)))) await new Promise(setImmediate);
  db.wake();
  return true;
}
