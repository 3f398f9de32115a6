import { waitForDataNodes } from '../citus.ts';
import type { BulkStatement, Database, Sql } from '../database.ts';
import type { NewChange } from './announce.ts';

export interface ChangeRow extends NewChange {
  /** Its position in the feed, from 1. Cursors go up, and may have gaps. */
  cursor: number;
}

const NUMBERED_AT_ONCE = 5000;

const NUMBER: BulkStatement<{ host: string; id: number; position: number }> = {
  columns: { host: 'text', id: 'bigint', position: 'bigint' },
  sql: 'UPDATE changes SET feed_position = r.position FROM rows r WHERE changes.host = r.host AND changes.id = r.id',
};

const readHead = async (sql: Sql): Promise<number> =>
  (await sql.get<{ position: number }>('SELECT position FROM feed_head'))?.position ?? 0;

/** The column of `changes` that holds cursors. */
export const cursorColumn = (sql: Sql): string => (sql.dialect === 'postgres' ? 'feed_position' : 'id');

/**
 * On PostgreSQL a lower id may commit later, and a reader that went by ids would skip it. So changes get their cursors
 * once they are committed, from one reader at a time. Resolves to whether any were waiting.
 */
async function numberSome(db: Database): Promise<boolean> {
  if (db.dialect !== 'postgres') return false;
  if (!(await db.get('SELECT id FROM changes WHERE feed_position IS NULL ORDER BY id LIMIT 1'))) return false;
  await db.transaction(async (tx) => {
    await tx.lock('feed', 'exclusive');
    // Or the changes that the last reader has numbered could still seem to wait.
    await waitForDataNodes(tx);
    const head = await readHead(tx);
    const waiting = await tx.all<{ host: string; id: number }>(
      `SELECT host, id FROM changes WHERE feed_position IS NULL ORDER BY id LIMIT ${NUMBERED_AT_ONCE}`,
    );
    await tx.bulk(
      NUMBER,
      waiting.map((change, i) => ({ ...change, position: head + i + 1 })),
    );
    await tx.run('UPDATE feed_head SET position = ?', [head + waiting.length]);
  });
  return true;
}

/** Gives a cursor to every change that was committed before the call. */
async function numberChanges(db: Database): Promise<void> {
  await waitForDataNodes(db);
  const newest = await db.get<{ id: number }>(
    'SELECT id FROM changes WHERE feed_position IS NULL ORDER BY id DESC LIMIT 1',
  );
  if (!newest) return;
  const waiting = 'SELECT id FROM changes WHERE feed_position IS NULL AND id <= ? ORDER BY id LIMIT 1';
  while (await db.get(waiting, [newest.id])) await numberSome(db);
}

/** For each store, the highest position that is known to be readable with all before it. */
const readableHeads = new WeakMap<Database, number>();

/** On Citus positions become visible node by node, and a reader that saw a later one first would skip the others. */
async function readableHead(db: Database): Promise<number> {
  const head = await readHead(db);
  if (head !== readableHeads.get(db)) await waitForDataNodes(db);
  readableHeads.set(db, head);
  return head;
}

/** The next changes after a cursor; 0 is the start. Fewer than `limit` means that there are no more for now. */
export async function readChanges(db: Database, after: number, limit: number): Promise<ChangeRow[]> {
  const cursor = cursorColumn(db);
  const query = `SELECT ${cursor} AS "cursor", host, key, change, version, cycle, at, outcome, reason, status, attempts,
      fetched_at AS "fetchedAt", redirect_to AS "redirectTo", duplicate_of AS "duplicateOf",
      refused_before AS "refusedBefore"
    FROM changes WHERE ${cursor} > ? AND ${cursor} <= ? ORDER BY ${cursor} LIMIT ?`;
  if (db.dialect !== 'postgres') return db.all(query, [after, Number.MAX_SAFE_INTEGER, limit]);
  async function read(): Promise<ChangeRow[]> {
    const head = await readableHead(db);
    // Gaps are rare, and on Citus a wider range makes every shard send `limit` rows.
    const rows = await db.all<ChangeRow>(query, [after, Math.min(head, after + limit), limit]);
    return rows.length === limit || head <= after + limit ? rows : db.all(query, [after, head, limit]);
  }
  for (;;) {
    const rows = await read();
    if (rows.length === limit) return rows;
    // Another reader may have numbered the last ones since they were read.
    if (!(await numberSome(db))) return read();
  }
}

/** The cursor of the last change committed so far, or 0. */
export async function latestCursor(db: Database): Promise<number> {
  if (db.dialect !== 'postgres') return (await db.get<{ id: number }>('SELECT max(id) AS id FROM changes'))?.id ?? 0;
  await numberChanges(db);
  return readableHead(db);
}
