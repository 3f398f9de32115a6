import { randomUUID } from 'node:crypto';
import type { Settings } from '../../../core/settings/settings.ts';
import { storableText } from '../../../core/text.ts';
import { betweenCommits } from '../../../store/control/control.ts';
import { isOpen, readLatestCycle } from '../../../store/cycles/close-cycle.ts';
import { takeTurn } from '../../../store/cycles/open-cycle.ts';
import { failCycle, setWaitingReason } from '../../../store/cycles/scheduled-cycles.ts';
import type { Database, Sql } from '../../../store/database.ts';
import type { ScheduledTask } from './schedules.ts';

/** One worker at a time leases a firing. If it dies, another does the work again from the start, which is harmless. */

export const SCHEDULED_RUN_LEASE_MS = 15_000;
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

/** Of a firing `f`. A cycle may begin when none is open, and no other is about to begin. */
const HAS_ITS_TURN: Record<ScheduledRunKind, string> = {
  archive: `f.cycle IS NULL AND NOT EXISTS (SELECT 1 FROM firings WHERE cycle IS NULL AND ${LEASED})`,
  cycle: `f.cycle IS NOT NULL AND (f.cycle = (SELECT cycle FROM crawl) OR (
    NOT EXISTS (SELECT 1 FROM crawl JOIN cycles c ON c.id = crawl.cycle WHERE c.status IN ('queued', 'running'))
    AND NOT EXISTS (SELECT 1 FROM firings WHERE cycle IS NOT NULL AND ${LEASED})))`,
};

/** What a worker has to watch. Each wait is null when there is nothing to wait for. */
export interface DueTimes extends Record<ScheduledRunKind, number | null> {
  nextFiringAt: number | null;
  deadlineInMs: number | null;
}

/** One statement, since idle workers ask again and again. `cycle` and `archive` are waits for a firing to be free. */
export async function readDueTimes(sql: Sql): Promise<DueTimes> {
  const freeIn = (kind: ScheduledRunKind): string =>
    `(SELECT min(free_at) FROM firings f WHERE ${HAS_ITS_TURN[kind]}) - NOW_MS AS ${kind}`;
  return (await sql.get<DueTimes>(
    `SELECT (SELECT min(next_at) FROM schedules) AS "nextFiringAt", ${freeIn('cycle')}, ${freeIn('archive')},
       (SELECT deadline_at FROM crawl JOIN cycles c ON c.id = crawl.cycle WHERE status = 'running') - NOW_MS AS "deadlineInMs"`,
  )) as DueTimes;
}

/** Whether a fired cycle has yet to get its seeds, leaving out those whose late file may be waited for past `withinMs`. */
export async function expectsCycle(sql: Sql, withinMs: number): Promise<boolean> {
  const firings = await sql.all<{ task: string; failedForMs: number | null; freeInMs: number }>(
    `SELECT task, NOW_MS - failing_since AS "failedForMs", CASE WHEN owner IS NULL THEN free_at - NOW_MS ELSE 0 END AS "freeInMs"
     FROM firings WHERE cycle IS NOT NULL`,
  );
  return firings.some(
    ({ task, failedForMs, freeInMs }) => freeInMs <= 0 || JSON.parse(task).seedWaitMs - (failedForMs ?? 0) <= withinMs,
  );
}

/** Leases the oldest firing whose turn it is. */
export function claimScheduledRun(db: Database, kind: ScheduledRunKind): Promise<ScheduledRun | null> {
  const owner = randomUUID();
  return betweenCommits(db, async (tx) => {
    const row = await tx.get<
      Omit<ScheduledRun, 'task' | 'settings' | 'owner'> & { task: string; settings: string | null }
    >(
      `SELECT f.id, f.schedule, f.cycle, f.task, own.label, own.settings FROM firings f LEFT JOIN cycles own ON own.id = f.cycle
       WHERE f.free_at <= NOW_MS AND ${HAS_ITS_TURN[kind]} ORDER BY f.fired_at, f.cycle LIMIT 1`,
    );
    if (!row) return null;
    await tx.run(`UPDATE firings SET owner = ?, free_at = NOW_MS + ${SCHEDULED_RUN_LEASE_MS} WHERE id = ?`, [
      owner,
      row.id,
    ]);
    return { ...row, owner, task: JSON.parse(row.task), settings: JSON.parse(row.settings ?? '{}') };
  });
}

/** False when the firing is no longer this owner's. */
export async function renewScheduledRun(sql: Sql, { id, owner }: ScheduledRun): Promise<boolean> {
  const renewal = `UPDATE firings SET free_at = NOW_MS + ${SCHEDULED_RUN_LEASE_MS} WHERE id = ? AND owner = ?`;
  return (await sql.run(renewal, [id, owner])) > 0;
}

/** Leaves the firing to any worker, unless it has been ended or put off. */
export async function releaseScheduledRun(sql: Sql, { id, owner }: ScheduledRun): Promise<void> {
  await sql.run('UPDATE firings SET owner = NULL, free_at = 0 WHERE id = ? AND owner = ?', [id, owner]);
}

/** Makes the firing's cycle the latest. False when another has opened since it was claimed. */
export function beginFiredCycle(db: Database, scheduledRun: ScheduledRun): Promise<boolean> {
  return betweenCommits(db, async (tx) => {
    if (!(await renewScheduledRun(tx, scheduledRun))) return false;
    const latest = await readLatestCycle(tx);
    if (latest?.id === scheduledRun.cycle) return true;
    if (isOpen(latest)) return false;
    await takeTurn(tx, scheduledRun.cycle as number);
    return true;
  });
}

async function end(sql: Sql, { id, owner, schedule, cycle }: ScheduledRun, failure: string | null): Promise<void> {
  if ((await sql.run('DELETE FROM firings WHERE id = ? AND owner = ?', [id, owner])) === 0) return;
  await sql.run('UPDATE schedules SET last_error = ? WHERE name = ?', [failure, schedule]);
  if (failure !== null && cycle !== null) await failCycle(sql, cycle, failure);
}

export const endScheduledRun = (db: Database, scheduledRun: ScheduledRun): Promise<void> =>
  betweenCommits(db, (tx) => end(tx, scheduledRun, null));

/** Tries again later, at growing intervals, until it has failed for `retryForMs`. Null when it was no longer held. */
export function failScheduledRun(
  db: Database,
  scheduledRun: ScheduledRun,
  cause: string,
  retryForMs: number,
): Promise<'first-retry' | 'retry' | 'given-up' | null> {
  const failure = storableText(cause, 1000);
  return betweenCommits(db, async (tx) => {
    const held = await tx.get<{ failedForMs: number | null }>(
      'SELECT NOW_MS - failing_since AS "failedForMs" FROM firings WHERE id = ? AND owner = ?',
      [scheduledRun.id, scheduledRun.owner],
    );
    if (!held) return null;
    const failedForMs = held.failedForMs ?? 0;
    if (failedForMs >= retryForMs) return end(tx, scheduledRun, failure).then(() => 'given-up' as const);
    const waitMs = Math.min(retryForMs - failedForMs, LONGEST_RETRY_MS, FIRST_RETRY_MS + Math.floor(failedForMs / 10));
    await tx.run(
      `UPDATE firings SET owner = NULL, free_at = NOW_MS + CAST(? AS BIGINT), failing_since = coalesce(failing_since, NOW_MS)
       WHERE id = ?`,
      [waitMs, scheduledRun.id],
    );
    await tx.run('UPDATE schedules SET last_error = ? WHERE name = ?', [failure, scheduledRun.schedule]);
    if (scheduledRun.cycle !== null)
      await setWaitingReason(tx, scheduledRun.cycle, `waiting for its seeds: ${failure}`);
    return held.failedForMs === null ? 'first-retry' : 'retry';
  });
}
