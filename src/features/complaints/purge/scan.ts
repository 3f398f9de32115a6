import type { Sql, SqlValue } from '../../../store/database.ts';

const BATCH_ROWS = 1000;

export interface Scan {
  table: string;
  columns: string;
  /** The columns of an index, which need not be unique. */
  order: string[];
  /** Only this host's rows. The index then starts with `host`, before `order`. */
  host?: string | undefined;
}

/** Every row of a table, in batches along an index. The rows of a batch may be deleted before the next is read. */
export async function* scan<Row>(sql: Sql, { table, columns, order, host }: Scan): AsyncGenerator<Row[]> {
  const compared = (operator: string): string => `AND (${order}) ${operator} (${order.map(() => '?')})`;
  const [among, fixed] = host === undefined ? ['true', []] : ['host = ?', [host]];
  for (let after: SqlValue[] = []; ; ) {
    const rest = `FROM ${table} WHERE ${among} ${after.length > 0 ? compared('>') : ''}`;
    const edge = await sql.get<Record<string, SqlValue>>(
      `SELECT ${order} ${rest} ORDER BY ${order} LIMIT 1 OFFSET ${BATCH_ROWS}`,
      [...fixed, ...after],
    );
    const last = edge ? order.map((column) => edge[column] ?? null) : [];
    yield await sql.all<Row>(`SELECT ${columns} ${rest} ${edge ? compared('<=') : ''}`, [...fixed, ...after, ...last]);
    if (!edge) return;
    after = last;
    await new Promise(setImmediate);
  }
}
