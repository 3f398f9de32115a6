import type { BulkStatement } from '../../database.ts';

const FIELD = /\br\.(\w+)/g;

export function toSqlite(sql: string): string {
  return sql
    .replaceAll('NOW_MS', 'now_ms()')
    .replaceAll('GREATEST(', 'max(')
    .replaceAll('LEAST(', 'min(')
    .replaceAll('LATERAL ', '')
    .replace(/\b(HASH|QUEUE_ORDER)\(/g, '(')
    .replace(/FOR (UPDATE|KEY SHARE)( SKIP LOCKED)?/g, '');
}

/** The statement for one row, and the field that each of its parameters takes. */
export function toSingleRow<Row>({ sql }: BulkStatement<Row>): { sql: string; fields: (keyof Row & string)[] } {
  const fields: (keyof Row & string)[] = [];
  const single = sql
    .replace(/FROM rows r,/g, 'FROM')
    .replace(/(FROM|USING) rows r\b/g, '')
    .replace(FIELD, (_, field: keyof Row & string) => {
      fields.push(field);
      return '?';
    });
  return { sql: single, fields };
}

/** Whether it only inserts its rows, and neither reads a table nor handles conflicts. */
export const isPlainInsert = <Row>({ sql }: BulkStatement<Row>): boolean =>
  /^INSERT INTO \w+ \([^)]*\)\s+SELECT (?:(?!FROM).)*FROM rows r\s*$/s.test(sql);

/** A plain insert for `count` rows. Its parameters are the `shared` fields once, then each row's `differing` fields. */
export function toGroupOfRows<Row>(
  { sql }: BulkStatement<Row>,
  differing: readonly string[],
  count: number,
): { sql: string; shared: (keyof Row & string)[] } {
  const shared: (keyof Row & string)[] = [];
  const select = sql.replace(FIELD, (_, field: keyof Row & string) => {
    if (differing.includes(field)) return `r.column${differing.indexOf(field) + 1}`;
    shared.push(field);
    return '?';
  });
  const row = `(${differing.map(() => '?').join() || 'NULL'})`;
  return { sql: select.replace('FROM rows r', `FROM (VALUES ${new Array(count).fill(row)}) r`), shared };
}
