import type { CycleMode } from '../../policy/admission.ts';
import { betweenCommits } from '../control/control.ts';
import type { Database, Sql, Transaction } from '../database.ts';
import { readPendingWork } from '../frontier/claim.ts';
import { admitInboxLinks, REQUEUE_BATCH, type UrlKey } from '../frontier/requeue.ts';
import { urlUpdate } from '../frontier/update-urls.ts';

export interface LatestCycle {
  id: number;
  label: string;
  mode: CycleMode;
  takesSeeds: number;
  takesSitemaps: number;
  status: 'queued' | 'running' | 'completed' | 'failed';
  accepting: number;
  /** 1 when a schedule opened it. */
  scheduled: number;
  pastDeadline: number;
  ageMs: number;
}

/** The cycle that was opened last. Cycles that wait to open come after it. */
export function readLatestCycle(sql: Sql): Promise<LatestCycle | undefined> {
  return sql.get(
    `SELECT c.id, label, mode, takes_seeds AS "takesSeeds", takes_sitemaps AS "takesSitemaps", status,
       is_accepting AS accepting, CASE WHEN c.settings IS NULL THEN 0 ELSE 1 END AS scheduled,
       CASE WHEN deadline_at <= NOW_MS THEN 1 ELSE 0 END AS "pastDeadline",
       NOW_MS - coalesce(started_at, created_at) AS "ageMs"
     FROM crawl JOIN cycles c ON c.id = crawl.cycle`,
  );
}

export const isOpen = (cycle: LatestCycle | undefined): boolean =>
  cycle?.status === 'queued' || cycle?.status === 'running';

// What was never reached stays due, so that a cycle over due URLs takes it up.
const close = urlUpdate<UrlKey & { now: number }>({
  columns: { now: 'bigint' },
  set: `place = NULL,
    outcome = CASE WHEN outcome = 'queued' THEN 'skipped' ELSE outcome END,
    reason = CASE WHEN outcome = 'queued' THEN 'cycle-closed' ELSE reason END,
    detail = CASE WHEN outcome = 'queued' THEN 'its cycle ended before its turn came' ELSE detail END,
    next_visit_at = CASE WHEN outcome = 'queued' THEN LEAST(coalesce(next_visit_at, r.now), r.now) ELSE next_visit_at END`,
});

/** Ends one batch of what is still queued, the inbox included. No cycle may be accepting. False when nothing is left. */
export async function closeLeftovers(tx: Transaction, time: number): Promise<boolean> {
  const now = Math.floor(time);
  // They are all of one cycle, since the next does not open before they are gone.
  const inboxRow = await tx.get<{ cycle: number }>('SELECT cycle FROM inbox WHERE links IS NOT NULL LIMIT 1');
  if (inboxRow) return admitInboxLinks(tx, { cycle: { id: inboxRow.cycle, mode: 'due' }, now, depthMatters: false });
  const left = await tx.all<UrlKey>(
    `SELECT host, key FROM urls WHERE place IS NOT NULL ORDER BY host, QUEUE_ORDER(place) LIMIT ${REQUEUE_BATCH}`,
  );
  await close(
    tx,
    left.map((url) => ({ ...url, now })),
  );
  if (left.length > 0) return true;
  await tx.run(
    `UPDATE urls SET next_visit_at = ? WHERE host IN (SELECT host FROM hosts WHERE retry_at IS NOT NULL)
     AND outcome = 'deferred' AND (next_visit_at IS NULL OR next_visit_at > ?)`,
    [now, now],
  );
  await tx.run('UPDATE hosts SET due_at = NULL WHERE due_at IS NOT NULL');
  return false;
}

/**
 * Ends the running cycle, if only deferred URLs are left and no seeds are still to come. It still takes more work.
 * A running cycle has a reason only when some of its seeds could not be read.
 */
export async function completeCycle(db: Database): Promise<void> {
  const isDone = async (sql: Sql): Promise<boolean> => {
    const cycle = await readLatestCycle(sql);
    if (cycle?.status !== 'running' || !cycle.accepting) return false;
    if (await sql.get('SELECT 1 FROM firings WHERE cycle = ?', [cycle.id])) return false;
    const { busy, nextDueInMs } = await readPendingWork(sql);
    return !busy && nextDueInMs === null;
  };
  if (!(await isDone(db))) return;
  await betweenCommits(db, async (tx) => {
    if (!(await isDone(tx))) return;
    await tx.run(
      `UPDATE cycles SET status = CASE WHEN reason IS NULL THEN 'completed' ELSE 'failed' END, ended_at = NOW_MS
       WHERE id = (SELECT cycle FROM crawl)`,
    );
  });
}
