import type { Clock } from '../../core/clock.ts';
import { DEADLINE_PASSED } from '../../core/cycle.ts';
import { betweenCommits } from '../control/control.ts';
import type { Database, Sql, Transaction } from '../database.ts';
import { closeLeftovers, readLatestCycle } from './close-cycle.ts';

/** Gives the open cycle another deadline. A first one counts from now, and a changed one from where the old one did. */
export async function setDeadline(sql: Sql, deadlineMs: number | null): Promise<void> {
  await sql.run(
    `UPDATE cycles SET deadline_at = coalesce(deadline_at - time_limit_ms, NOW_MS) + CAST(? AS BIGINT), time_limit_ms = ?
     WHERE id = (SELECT cycle FROM crawl WHERE is_accepting = 1) AND status = 'running' AND coalesce(time_limit_ms, 0) <> ?`,
    [deadlineMs, deadlineMs, deadlineMs ?? 0],
  );
}

async function isOverdue(sql: Sql): Promise<boolean> {
  const cycle = await readLatestCycle(sql);
  return cycle?.status === 'running' && cycle.pastDeadline === 1;
}

/**
 * Closes the running cycle if its deadline has passed.
 * The cycle stays `running` until the last batch, so any process takes this up after a crash.
 */
export async function enforceDeadline(db: Database, clock: Clock, signal?: AbortSignal): Promise<void> {
  if (!(await isOverdue(db))) return;
  async function step(tx: Transaction): Promise<boolean> {
    if (!(await isOverdue(tx))) return false;
    await tx.run('UPDATE crawl SET is_accepting = 0 WHERE is_accepting = 1');
    if (await closeLeftovers(tx, clock.now())) return true;
    const scheduledRun = 'FROM firings WHERE cycle = (SELECT cycle FROM crawl)';
    // A worker that is adding a schedule's seeds must notice first, or its next batch would reopen the cycle.
    if (await tx.get(`SELECT 1 ${scheduledRun} AND owner IS NOT NULL AND free_at > NOW_MS`)) return false;
    await tx.run(`DELETE ${scheduledRun}`);
    await tx.run(
      `UPDATE cycles SET status = CASE WHEN reason IS NULL THEN 'completed' ELSE 'failed' END,
         reason = coalesce(reason, ?), ended_at = deadline_at WHERE id = (SELECT cycle FROM crawl)`,
      [DEADLINE_PASSED],
    );
    return false;
  }
  while (!signal?.aborted && (await betweenCommits(db, step))) await new Promise(setImmediate);
  if (!(await isOverdue(db))) db.wake();
}
