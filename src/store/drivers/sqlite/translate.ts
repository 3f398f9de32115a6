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
    // SQLite plans for the value of a bare parameter in LIMIT, and so compiles the statement again for each call.
    .replace(/LIMIT r\./g, 'LIMIT 0 + r.')
    .replace(/FROM rows r,/g, 'FROM')
    .replace(/(FROM|USING) rows r\b/g, '')
    .replace(FIELD, (_, field: keyof Row & string) => {
      fields.push(field);
      return '?';
    });
  return { sql: single, fields };
}

/** Statements whose rows need no subquery of their own, so that they can be joined as one table. */
const GROUPABLE = [
  /^INSERT INTO \w+ \([^)]*\)\s+SELECT .* FROM rows r\s*(?:$|WHERE true\s+ON CONFLICT)/s,
  /^SELECT .*\sFROM rows r, \w+ \w+\s+WHERE /s,
  /^UPDATE .*\sFROM rows r WHERE urls\.host = r\.host AND urls\.key = r\.key\b/s,
];
const SUBQUERY = /\(\s*SELECT/;
/** SQLite lets these clauses see only the table that is written. */
const ROW_IN_LAST_CLAUSES = /(?:ON CONFLICT|RETURNING).*\br\./s;

export const canGroup = <Row>({ sql }: BulkStatement<Row>): boolean =>
  GROUPABLE.some((shape) => shape.test(sql)) && !SUBQUERY.test(sql) && !ROW_IN_LAST_CLAUSES.test(sql);

/** Whether all its fields come before its rows, so that a value that all rows share can be a parameter of its own. */
export const canShareValues = <Row>({ sql }: BulkStatement<Row>): boolean => sql.startsWith('INSERT');

/** The statement for `count` rows. Its parameters are the `shared` fields once, then each row's `differing` fields. */
export function toGroupOfRows<Row>(
  { sql }: BulkStatement<Row>,
  differing: readonly string[],
  count: number,
): { sql: string; shared: (keyof Row & string)[] } {
  const shared: (keyof Row & string)[] = [];
  const statement = sql
    .replace(FIELD, (_, field: keyof Row & string) => {
      if (differing.includes(field)) return `r.column${differing.indexOf(field) + 1}`;
      shared.push(field);
      return '?';
    })
    // OR FAIL spares SQLite a statement journal. None is needed, since a failure rolls the whole transaction back.
    .replace(/^(INSERT|UPDATE) /, '$1 OR FAIL ')
    // A cross join keeps the rows in the outer loop.
    .replace('FROM rows r,', 'FROM rows r CROSS JOIN');
  const row = `(${differing.map(() => '?').join() || 'NULL'})`;
  return { sql: statement.replace('FROM rows r', `FROM (VALUES ${new Array(count).fill(row)}) r`), shared };
}
