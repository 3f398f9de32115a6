import { waitForDataNodes } from '../../../store/citus.ts';
import type { BulkStatement, Database, Sql, Transaction } from '../../../store/database.ts';
import { byKey } from '../../../store/maintenance/batches.ts';
import type { UrlKey } from '../../../store/read/url-keys.ts';

export interface IndexTask extends UrlKey {
  id: number;
  renewals: number;
}

/** A claim only keeps workers from doing the same work, so one that outlives its worker does no harm. */
const CLAIM_MS = 30_000;
const TASK_COLUMNS = 'id, host, key, renewals';

const ENQUEUE = byKey(`INSERT INTO search_queue (host, key, since) SELECT r.host, r.key, NOW_MS FROM rows r WHERE true
  ON CONFLICT (host, key) DO UPDATE SET renewals = search_queue.renewals + 1, claimed_until = 0 RETURNING renewals`);

const IS_TASK = 'search_queue.host = r.host AND search_queue.key = r.key AND search_queue.id = r.id';

const CLAIM: BulkStatement<IndexTask> = {
  columns: { host: 'text', key: 'text', id: 'bigint' },
  sql: `UPDATE search_queue SET claimed_until = NOW_MS + ${CLAIM_MS} FROM rows r WHERE ${IS_TASK}`,
};

const DEQUEUE: BulkStatement<IndexTask> = {
  columns: { host: 'text', key: 'text', id: 'bigint', renewals: 'bigint' },
  sql: `DELETE FROM search_queue USING rows r WHERE ${IS_TASK} AND search_queue.renewals = r.renewals
        RETURNING search_queue.id AS id`,
};

/**
 * The index has one writer at a time, who sees all that the last one wrote.
 * On PostgreSQL the crawl's commits do not wait for them.
 */
export async function lockIndex(tx: Transaction): Promise<void> {
  await tx.lock('search-index', 'exclusive');
  await waitForDataNodes(tx);
}

export function changeIndex<T>(db: Database, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return db.transaction(async (tx) => {
    await lockIndex(tx);
    return work(tx);
  });
}

export async function enqueue(tx: Transaction, urls: readonly UrlKey[]): Promise<void> {
  if (urls.length === 0) return;
  const distinct = new Map(urls.map((url) => [`${url.host} ${url.key}`, url]));
  const rows = await tx.bulk<UrlKey, { renewals: number }>(ENQUEUE, [...distinct.values()]);
  await tx.run('UPDATE search_state SET queued = queued + ?', [rows.filter(({ renewals }) => renewals === 0).length]);
}

/** Takes tasks off the queue, and gives those still valid: nobody else has done them, and their URL has not changed again. */
export async function dequeue<T extends IndexTask>(tx: Transaction, tasks: readonly T[]): Promise<T[]> {
  const removed = new Set((await tx.bulk<IndexTask, { id: number }>(DEQUEUE, tasks)).map(({ id }) => id));
  await tx.run('UPDATE search_state SET queued = queued - ?', [removed.size]);
  return tasks.filter(({ id }) => removed.has(id));
}

/** 0 when the queue is empty. */
export async function lastIndexTask(sql: Sql): Promise<number> {
  return (await sql.get<{ id: number }>('SELECT id FROM search_queue ORDER BY id DESC LIMIT 1'))?.id ?? 0;
}

/** The oldest tasks up to `last`, whether or not they are claimed. */
export const oldestIndexTasks = (sql: Sql, last: number, limit: number): Promise<IndexTask[]> =>
  sql.all(`SELECT ${TASK_COLUMNS} FROM search_queue WHERE id <= ? ORDER BY id LIMIT ?`, [last, limit]);

/**
 * The oldest tasks up to `last` that nobody else is working on.
 * It takes the index's lock, since Citus cannot skip locked rows across shards.
 */
export const claimIndexTasks = (db: Database, last: number, limit: number): Promise<IndexTask[]> =>
  changeIndex(db, async (tx) => {
    const tasks = await tx.all<IndexTask>(
      `SELECT ${TASK_COLUMNS} FROM search_queue WHERE id <= ? AND claimed_until < NOW_MS ORDER BY id LIMIT ?`,
      [last, limit],
    );
    await tx.bulk(CLAIM, tasks);
    return tasks;
  });
