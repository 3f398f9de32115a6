import { betweenCommits } from '../../../store/control/control.ts';
import type { SqlValue } from '../../../store/database.ts';
import { type ArchiveDeps, batchRows } from './plan.ts';

const BATCH_ROWS = 2000;

export interface Sweep {
  table: string;
  /** The columns of an index, which need not be unique. */
  order: string[];
  /** SQL without parameters. */
  condition: string;
}

/** Deletes the matching rows a few at a time, in one pass along an index. Resolves to their number. */
export async function sweep(deps: ArchiveDeps, { table, order, condition }: Sweep): Promise<number> {
  const { db, signal } = deps;
  const compared = (operator: string): string => `(${order}) ${operator} (${order.map(() => '?')})`;
  let deleted = 0;
  for (let after: SqlValue[] = []; ; ) {
    signal.throwIfAborted();
    const rest = after.length > 0 ? `${condition} AND ${compared('>')}` : condition;
    const rows = await db.all<Record<string, SqlValue>>(
      `SELECT ${order} FROM ${table} WHERE ${rest} ORDER BY ${order} LIMIT ?`,
      [...after, batchRows(deps, BATCH_ROWS)],
    );
    const [first, last] = [rows[0], rows.at(-1)].map((row) => order.map((column) => row?.[column] ?? null));
    if (rows.length === 0 || !first || !last) return deleted;
    const batch = `${condition} AND ${compared('>=')} AND ${compared('<=')}`;
    deleted += await betweenCommits(db, (tx) => tx.run(`DELETE FROM ${table} WHERE ${batch}`, [...first, ...last]));
    after = last;
  }
}

export async function countMatching({ db }: ArchiveDeps, { table, condition }: Sweep): Promise<number> {
  return (await db.get<{ n: number }>(`SELECT count(*) AS n FROM ${table} WHERE ${condition}`))?.n ?? 0;
}
