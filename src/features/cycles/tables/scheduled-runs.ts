// A scheduled run is a row of `firings`, leased by one worker at a time. If that worker dies, another repeats the run.
import { randomUUID } from 'node:crypto';
import type { Settings } from '../../../core/settings/settings.ts';
import { storableText } from '../../../core/text.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import { isOpen, readLatestCycle } from '../../../store/cycles/close-cycle.ts';
import { takeTurn } from '../../../store/cycles/open-cycle.ts';
import { failCycle, setWaitingReason } from '../../../store/cycles/scheduled-cycles.ts';
import type { Database, Sql } from '../../../store/database.ts';
import type { ScheduledTask } from './schedules.ts';

export const RUN_LEASE_MS = 15_000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

export type ScheduledRunKind = 'cycle' | 'archive';

export interface ScheduledRun<Task extends ScheduledTask = ScheduledTask> {
  id: string;
  owner: string;
  schedule: string;
  cycle: number | null;
  label: string | null;
  task: Task;
  settings: Partial<Settings>;
}

const LEASED = 'owner IS NOT NULL AND free_at > NOW_MS';

/** A condition on a row `f` of `firings`. A cycle may begin when none is open, and no other is about to begin. */
const MAY_START: Record<ScheduledRunKind, string> = {
  archive: `f.cycle IS NULL AND NOT EXISTS (SELECT 1 FROM firings WHERE cycle IS NULL AND ${LEASED})`,
  cycle: `f.cycle IS NOT NULL AND (f.cycle = (SELECT cycle FROM crawl) OR (
    NOT EXISTS (SELECT 1 FROM crawl JOIN cycles c ON c.id = crawl.cycle WHERE c.status IN ('queued', 'running'))
    AND NOT EXISTS (SELECT 1 FROM firings WHERE cycle IS NOT NULL AND ${LEASED})))`,
};

/** What a worker has to watch. Each wait is null when there is nothing to wait for. */
interface DueTimes extends Record<ScheduledRunKind, number | null> {
  nextRunAt: number | null;
  deadlineInMs: number | null;
}

/** One statement, since idle workers ask again and again. `cycle` and `archive` are waits for a run to be free. */
export async function readDueTimes(sql: Sql): Promise<DueTimes> {
  const freeIn = (kind: ScheduledRunKind): string =>
    `(SELECT min(free_at) FROM firings f WHERE ${MAY_START[kind]}) - NOW_MS AS ${kind}`;
  return (await sql.get<DueTimes>(
    `SELECT (SELECT min(next_at) FROM schedules) AS "nextRunAt", ${freeIn('cycle')}, ${freeIn('archive')},
       (SELECT deadline_at FROM crawl JOIN cycles c ON c.id = crawl.cycle WHERE status = 'running') - NOW_MS AS "deadlineInMs"`,
  )) as DueTimes;
}

/** Whether a fired cycle has yet to get its seeds, leaving out those whose late file may be waited for past `withinMs`. */
export async function expectsCycle(sql: Sql, withinMs: number): Promise<boolean> {
  const runs = await sql.all<{ task: string; failedForMs: number | null; freeInMs: number }>(
    `SELECT task, NOW_MS - failing_since AS "failedForMs", CASE WHEN owner IS NULL THEN free_at - NOW_MS ELSE 0 END AS "freeInMs"
     FROM firings WHERE cycle IS NOT NULL`,
  );
  return runs.some(
    ({ task, failedForMs, freeInMs }) => freeInMs <= 0 || JSON.parse(task).seedWaitMs - (failedForMs ?? 0) <= withinMs,
  );
}

/** Leases the oldest run that may start. */
export function claimScheduledRun(db: Database, kind: ScheduledRunKind): Promise<ScheduledRun | null> {
  const owner = randomUUID();
  return betweenCommits(db, async (tx) => {
    const row = await tx.get<
      Omit<ScheduledRun, 'task' | 'settings' | 'owner'> & { task: string; settings: string | null }
    >(
      `SELECT f.id, f.schedule, f.cycle, f.task, own.label, own.settings FROM firings f LEFT JOIN cycles own ON own.id = f.cycle
       WHERE f.free_at <= NOW_MS AND ${MAY_START[kind]} ORDER BY f.fired_at, f.cycle LIMIT 1`,
    );
    if (!row) return null;
    await tx.run(`UPDATE firings SET owner = ?, free_at = NOW_MS + ${RUN_LEASE_MS} WHERE id = ?`, [owner, row.id]);
    return { ...row, owner, task: JSON.parse(row.task), settings: JSON.parse(row.settings ?? '{}') };
  });
}

/** False when the run is no longer this owner's. */
export async function renewScheduledRun(sql: Sql, { id, owner }: ScheduledRun): Promise<boolean> {
  const renewal = `UPDATE firings SET free_at = NOW_MS + ${RUN_LEASE_MS} WHERE id = ? AND owner = ?`;
  return (await sql.run(renewal, [id, owner])) > 0;
}

/** Leaves the run to any worker, unless it has been ended or postponed. */
export async function releaseScheduledRun(sql: Sql, { id, owner }: ScheduledRun): Promise<void> {
  await sql.run('UPDATE firings SET owner = NULL, free_at = 0 WHERE id = ? AND owner = ?', [id, owner]);
}

/** Makes the run's cycle the latest. False when another has opened since it was claimed. */
export function beginScheduledCycle(db: Database, run: ScheduledRun): Promise<boolean> {
  return betweenCommits(db, async (tx) => {
    if (!(await renewScheduledRun(tx, run))) return false;
    const latest = await readLatestCycle(tx);
    if (latest?.id === run.cycle) return true;
    if (isOpen(latest)) return false;
    await takeTurn(tx, run.cycle as number);
    return true;
  });
}

async function end(sql: Sql, { id, owner, schedule, cycle }: ScheduledRun, failure: string | null): Promise<void> {
  if ((await sql.run('DELETE FROM firings WHERE id = ? AND owner = ?', [id, owner])) === 0) return;
  await sql.run('UPDATE schedules SET last_error = ? WHERE name = ?', [failure, schedule]);
  if (failure !== null && cycle !== null) await failCycle(sql, cycle, failure);
}

export const endScheduledRun = (db: Database, run: ScheduledRun): Promise<void> =>
  betweenCommits(db, (tx) => end(tx, run, null));

/** Tries again later, at growing intervals, until it has failed for `retryForMs`. Null when it was no longer leased. */
export function failScheduledRun(
  db: Database,
  run: ScheduledRun,
  cause: string,
  retryForMs: number,
): Promise<'first-retry' | 'retry' | 'given-up' | null> {
  const failure = storableText(cause, 1000);
  return betweenCommits(db, async (tx) => {
    const leased = await tx.get<{ failedForMs: number | null }>(
      'SELECT NOW_MS - failing_since AS "failedForMs" FROM firings WHERE id = ? AND owner = ?',
      [run.id, run.owner],
    );
    if (!leased) return null;
    const failedForMs = leased.failedForMs ?? 0;
    if (failedForMs >= retryForMs) return end(tx, run, failure).then(() => 'given-up' as const);
    const waitMs = Math.min(retryForMs - failedForMs, LONGEST_RETRY_MS, FIRST_RETRY_MS + Math.floor(failedForMs / 10));
    await tx.run(
      `UPDATE firings SET owner = NULL, free_at = NOW_MS + CAST(? AS BIGINT), failing_since = coalesce(failing_since, NOW_MS)
       WHERE id = ?`,
      [waitMs, run.id],
    );
    await tx.run('UPDATE schedules SET last_error = ? WHERE name = ?', [failure, run.schedule]);
    if (run.cycle !== null) await setWaitingReason(tx, run.cycle, `waiting for its seeds: ${failure}`);
    return leased.failedForMs === null ? 'first-retry' : 'retry';
  });
}
