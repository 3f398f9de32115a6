import type { Clock } from '../../core/clock.ts';
import { betweenCommits } from '../control/control.ts';
import type { BulkStatement, Database, Sql } from '../database.ts';
import { REQUEUE_BATCH, type UrlKey } from '../frontier/requeue.ts';

type Revisit = UrlKey & { dueAt: number };

const REPLAN: BulkStatement<Revisit> = {
  columns: { host: 'text', key: 'text', dueAt: 'bigint' },
  sql: 'UPDATE urls SET next_visit_at = r.dueAt FROM rows r WHERE urls.host = r.host AND urls.key = r.key',
};

/** Brings forward the revisits that a longer --max-revisit had planned. Usually that is one read of the index `urls_due`. */
export async function enforceMaxRevisit(db: Database, clock: Clock, maxRevisitMs: number): Promise<void> {
  async function tooLate(sql: Sql): Promise<Revisit[]> {
    const now = Math.ceil(clock.now());
    const rows = await sql.all<UrlKey & { fetchedAt: number | null }>(
      `SELECT host, key, fetched_at AS "fetchedAt" FROM urls WHERE next_visit_at > ?
       ORDER BY next_visit_at LIMIT ${REQUEUE_BATCH}`,
      [now + maxRevisitMs],
    );
    return rows.map(({ host, key, fetchedAt }) => ({
      host,
      key,
      dueAt: Math.min(fetchedAt ?? now, now) + maxRevisitMs,
    }));
  }
  while ((await tooLate(db)).length > 0) {
    await betweenCommits(db, async (tx) => tx.bulk(REPLAN, await tooLate(tx)));
    await new Promise(setImmediate);
  }
}
