import type { Database, Sql } from '../database.ts';
import type { NewChange } from './announce.ts';

export interface ChangeRow extends NewChange {
  /** Its position in the feed, from 1. Cursors go up, and may have gaps. */
  cursor: number;
}

const NUMBERED_AT_ONCE = 5000;

const NUMBER = `UPDATE changes SET position = numbered.position
  FROM (SELECT id, (SELECT coalesce(max(position), 0) FROM changes) + row_number() OVER (ORDER BY id) AS position
        FROM (SELECT id FROM changes WHERE position IS NULL ORDER BY id LIMIT ${NUMBERED_AT_ONCE}) waiting) numbered
  WHERE changes.id = numbered.id`;

/** The column of `changes` that holds cursors. */
export const cursorColumn = (sql: Sql): string => (sql.dialect === 'postgres' ? 'position' : 'id');

/**
 * On PostgreSQL a lower id may commit later, and a reader that went by ids would skip it. So changes get their cursors
 * once they are committed, from one reader at a time. Resolves to whether any were waiting.
 */
async function numberSome(db: Database): Promise<boolean> {
  if (db.dialect !== 'postgres') return false;
  if (!(await db.get('SELECT id FROM changes WHERE position IS NULL ORDER BY id LIMIT 1'))) return false;
  await db.transaction(async (tx) => {
    await tx.lock('feed', 'exclusive');
    await tx.run(NUMBER);
  });
  return true;
}

/** Gives a cursor to every change that was committed before the call. */
async function numberChanges(db: Database): Promise<void> {
  if (db.dialect !== 'postgres') return;
  const newest = await db.get<{ id: number }>('SELECT id FROM changes WHERE position IS NULL ORDER BY id DESC LIMIT 1');
  if (!newest) return;
  const waiting = 'SELECT id FROM changes WHERE position IS NULL AND id <= ? ORDER BY id LIMIT 1';
  while (await db.get(waiting, [newest.id])) await numberSome(db);
}

/** The next changes after a cursor; 0 is the start. Fewer than `limit` means that there are no more for now. */
export async function readChanges(db: Database, after: number, limit: number): Promise<ChangeRow[]> {
  const cursor = cursorColumn(db);
  const query = `SELECT ${cursor} AS "cursor", host, key, change, version, cycle, at, outcome, reason, status, attempts,
      fetched_at AS "fetchedAt", redirect_to AS "redirectTo", duplicate_of AS "duplicateOf"
    FROM changes WHERE ${cursor} > ? ORDER BY ${cursor} LIMIT ?`;
  const read = (): Promise<ChangeRow[]> => db.all(query, [after, limit]);
  if (db.dialect !== 'postgres') return read();
  for (;;) {
    const rows = await read();
    if (rows.length === limit) return rows;
    // Another reader may have numbered the last ones since they were read.
    if (!(await numberSome(db))) return read();
  }
}

/** The cursor of the last change committed so far, or 0. */
export async function latestCursor(db: Database): Promise<number> {
  await numberChanges(db);
  const row = await db.get<{ latest: number | null }>(`SELECT max(${cursorColumn(db)}) AS latest FROM changes`);
  return row?.latest ?? 0;
}
