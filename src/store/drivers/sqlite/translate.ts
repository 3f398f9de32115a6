import type { BulkStatement } from '../../database.ts';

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
export function toSingleRow<Row>({ sql }: BulkStatement<Row>): { sql: string; fields: (keyof Row)[] } {
  const fields: (keyof Row)[] = [];
  const single = sql
    .replace(/FROM rows r,/g, 'FROM')
    .replace(/(FROM|USING) rows r\b/g, '')
    .replace(/\br\.(\w+)/g, (_, field: string) => {
      fields.push(field as keyof Row);
      return '?';
    });
  return { sql: single, fields };
}
