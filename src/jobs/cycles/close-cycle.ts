import type { CycleMode } from '../../frontier/admission.ts';
import { betweenCommits } from '../../store/control/control.ts';
import type { BulkStatement, Database, Sql, Transaction } from '../../store/database.ts';
import { readOutlook } from '../../store/frontier/claim.ts';
import { deliverMail, REQUEUE_BATCH, type UrlKey } from '../../store/frontier/requeue.ts';

export interface LatestCycle {
  id: number;
  label: string;
  mode: CycleMode;
  takesSeeds: number;
  status: 'queued' | 'running' | 'completed' | 'failed';
  accepting: number;
}

export function readLatestCycle(sql: Sql): Promise<LatestCycle | undefined> {
  return sql.get(
    'SELECT c.id, label, mode, takes_seeds AS "takesSeeds", status, accepting FROM crawl JOIN cycles c ON c.id = crawl.cycle',
  );
}

// What was never reached stays due, so that a cycle over due URLs takes it up.
const CLOSE: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: `UPDATE urls SET place = NULL,
          outcome = CASE WHEN outcome = 'queued' THEN 'skipped' ELSE outcome END,
          reason = CASE WHEN outcome = 'queued' THEN 'cycle-closed' ELSE reason END,
          detail = CASE WHEN outcome = 'queued' THEN 'its cycle ended before its turn came' ELSE detail END,
          next_visit_at = CASE WHEN outcome = 'queued' THEN LEAST(coalesce(next_visit_at, NOW_MS), NOW_MS) ELSE next_visit_at END
        FROM rows r WHERE urls.host = r.host AND urls.key = r.key`,
};

/** Ends one batch of what the cycle `id` left queued, its inbox included. False when nothing is left. */
export async function closeLeftovers(tx: Transaction, id: number, now: number): Promise<boolean> {
  if (await deliverMail(tx, { cycle: { id, mode: 'due' }, now, depthMatters: false })) return true;
  const left = await tx.all<UrlKey>(
    `SELECT host, key FROM urls WHERE place IS NOT NULL ORDER BY host, place LIMIT ${REQUEUE_BATCH}`,
  );
  await tx.bulk(CLOSE, left);
  if (left.length > 0) return true;
  await tx.run(
    `UPDATE urls SET next_visit_at = NOW_MS WHERE host IN (SELECT host FROM hosts WHERE retry_at IS NOT NULL)
     AND outcome = 'deferred' AND (next_visit_at IS NULL OR next_visit_at > NOW_MS)`,
  );
  await tx.run('UPDATE hosts SET due_at = NULL WHERE due_at IS NOT NULL');
  return false;
}

/** Marks the running cycle completed, if only deferred URLs are left. It still takes more work. */
export async function completeCycle(db: Database): Promise<void> {
  if ((await readLatestCycle(db))?.status !== 'running') return;
  await betweenCommits(db, async (tx) => {
    const { busy, nextDueInMs } = await readOutlook(tx);
    if (busy || nextDueInMs !== null) return;
    await tx.run(
      "UPDATE cycles SET status = 'completed', ended_at = NOW_MS WHERE status = 'running' AND id = (SELECT cycle FROM crawl)",
    );
  });
}
