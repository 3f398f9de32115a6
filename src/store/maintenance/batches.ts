import { betweenCommits } from '../control/control.ts';
import type { BulkStatement, Database, Sql, SqlValue } from '../database.ts';
import type { UrlKey } from '../frontier/requeue.ts';

const SCAN_ROWS = 1000;
export const DELETE_ROWS = 2000;
const LOOKUP_ROWS = 500;
/** Rows may lie far apart, and each then writes several pages of SQLite's log. */
const LOG_BYTES_PER_ROW = 32 * 1024;

export const byKey = (sql: string): BulkStatement<UrlKey> => ({ columns: { host: 'text', key: 'text' }, sql });
/** Pass null as `shardBy` unless the SQL compares `r.hash` with its table's distribution column. */
export const byHash = (sql: string, shardBy: 'hash' | null = 'hash'): BulkStatement<{ hash: string }> => ({
  columns: { hash: 'hash' },
  shardBy,
  sql,
});

/** The results of each statement for any number of rows. */
export async function readAll<Row, Result>(sql: Sql, statements: BulkStatement<Row>[], rows: Row[]): Promise<Result[]> {
  const found: Result[][] = [];
  for (let at = 0; at < rows.length; at += LOOKUP_ROWS) {
    const batch = rows.slice(at, at + LOOKUP_ROWS);
    for (const statement of statements) found.push(await sql.bulk<Row, Result>(statement, batch));
  }
  return found.flat();
}

export interface MaintenanceDeps {
  db: Database;
  signal: AbortSignal;
  /** The free space beside the database of a folder store. */
  roomForDatabase?: (() => number) | undefined;
}

/** How many rows one transaction may delete: `most`, or fewer on a full disk. */
export const batchRows = ({ roomForDatabase }: MaintenanceDeps, most: number): number =>
  roomForDatabase ? Math.max(1, Math.min(most, Math.floor(roomForDatabase() / LOG_BYTES_PER_ROW))) : most;

export interface RowSet {
  table: string;
  /** The columns of an index, which need not be unique. */
  order: string[];
  /** SQL without parameters. */
  condition: string;
}

const compare = (order: string[], operator: string): string => `(${order}) ${operator} (${order.map(() => '?')})`;

/** Every row of a table, in batches along an index. The rows of a batch may be deleted before the next is read. */
export async function* scan<Row>(
  sql: Sql,
  { table, columns, order }: Omit<RowSet, 'condition'> & { columns: string },
): AsyncGenerator<Row[]> {
  for (let after: SqlValue[] = []; ; ) {
    const rest = `FROM ${table} WHERE ${after.length > 0 ? compare(order, '>') : 'true'}`;
    const edge = await sql.get<Record<string, SqlValue>>(
      `SELECT ${order} ${rest} ORDER BY ${order} LIMIT 1 OFFSET ${SCAN_ROWS}`,
      after,
    );
    const last = edge ? order.map((column) => edge[column] ?? null) : [];
    const upToEdge = edge ? `AND ${compare(order, '<=')}` : '';
    yield await sql.all<Row>(`SELECT ${columns} ${rest} ${upToEdge}`, [...after, ...last]);
    if (!edge) return;
    after = last;
    await new Promise(setImmediate);
  }
}

/** Deletes the rows in short transactions, in one pass along an index. Resolves to their number. */
export async function deleteRows(deps: MaintenanceDeps, { table, order, condition }: RowSet): Promise<number> {
  const { db, signal } = deps;
  let deleted = 0;
  for (let after: SqlValue[] = []; ; ) {
    signal.throwIfAborted();
    const rest = after.length > 0 ? `${condition} AND ${compare(order, '>')}` : condition;
    const rows = await db.all<Record<string, SqlValue>>(
      `SELECT ${order} FROM ${table} WHERE ${rest} ORDER BY ${order} LIMIT ?`,
      [...after, batchRows(deps, DELETE_ROWS)],
    );
    const [first, last] = [rows[0], rows.at(-1)].map((row) => order.map((column) => row?.[column] ?? null));
    if (rows.length === 0 || !first || !last) return deleted;
    const batch = `${condition} AND ${compare(order, '>=')} AND ${compare(order, '<=')}`;
    deleted += await betweenCommits(db, (tx) => tx.run(`DELETE FROM ${table} WHERE ${batch}`, [...first, ...last]));
    after = last;
  }
}

export async function countRows({ db }: MaintenanceDeps, { table, condition }: Omit<RowSet, 'order'>): Promise<number> {
  return (await db.get<{ n: number }>(`SELECT count(*) AS n FROM ${table} WHERE ${condition}`))?.n ?? 0;
}
