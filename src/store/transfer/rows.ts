// Reads a table in batches of bounded size, and writes them to a table that has columns of the same names.
import { isDeepStrictEqual } from 'node:util';
import type { ColumnType, Sql, SqlValue } from '../database.ts';
import { type Column, columnsOf, keyColumnsOf, quoted } from './catalog.ts';

export type Row = Record<string, SqlValue>;

/** The values of a table's order at the last row that was read. Empty before the first. */
export type Cursor = SqlValue[];

const BATCH_ROWS = 5000;
const BATCH_BYTES = 8 * 1024 * 1024;

export interface Batch {
  rows: Row[];
  /** Null when the table has no more rows. */
  last: Cursor | null;
  /** The condition that selects these rows. */
  where: string;
  parameters: SqlValue[];
}

export interface ReadOptions {
  batchRows?: number | undefined;
  /** SQL for bytes that a row counts for in its batch, beside its own. */
  weight?: string | undefined;
  /** For a table without a key: the expressions of an index, never NULL. Without them it is read in one batch. */
  index?: readonly string[] | undefined;
}

/** Gives the batch that follows `after`, and does not go past `until`. */
export type ReadBatch = (sql: Sql, after: Cursor, until?: Cursor) => Promise<Batch>;

export async function readerOf(catalog: Sql, table: string, options: ReadOptions = {}): Promise<ReadBatch> {
  const { batchRows = BATCH_ROWS, weight = '0', index = [] } = options;
  const [columns, key] = [await columnsOf(catalog, table), await keyColumnsOf(catalog, table)];
  const order = key.length > 0 ? key : index;
  const sizes = columns
    .filter(({ type }) => /^(text|blob|bytea)$/.test(type))
    .map(({ name }) => `coalesce(octet_length(${quoted(name)}), 0)`);
  const keys = order.map((expression, i) => `${expression} AS k${i}`);
  const compare = (operator: string, cursor: Cursor): string =>
    cursor.length > 0 ? `(${order}) ${operator} (${order.map(() => '?')})` : 'true';
  const between = (after: Cursor, until: Cursor): string => `${compare('>', after)} AND ${compare('<=', until)}`;

  const cursorOf = (row: Row): Cursor => order.map((_, i) => row[`k${i}`] ?? null);
  const select = `SELECT ${columns.map(({ name }) => quoted(name))} FROM ${quoted(table)}`;

  /** Where the batch ends, and how many rows come before that. Sizes are read first, since a row may take megabytes. */
  async function edgeOf(sql: Sql, after: Cursor, until: Cursor): Promise<{ last: Cursor; before: number } | null> {
    if (order.length === 0) return null;
    const ahead = await sql.all<Row>(
      `SELECT ${keys}, ${[weight, ...sizes].join(' + ')} AS size FROM ${quoted(table)}
       WHERE ${between(after, until)} ORDER BY ${order} LIMIT ${batchRows}`,
      [...after, ...until],
    );
    let bytes = 0;
    const edge = ahead.find(({ size }, i) => {
      bytes += size as number;
      return bytes >= BATCH_BYTES || i === batchRows - 1;
    });
    if (!edge) return null;
    const last = cursorOf(edge);
    return { last, before: ahead.findIndex((row) => isDeepStrictEqual(cursorOf(row), last)) };
  }

  return async (sql, after, until = []) => {
    const edge = await edgeOf(sql, after, until);
    const end = edge?.last ?? until;
    const range = { where: between(after, end), parameters: [...after, ...end] };
    const sorted = order.length > 0 ? `ORDER BY ${order}` : '';
    if (!edge)
      return {
        ...range,
        last: null,
        rows: await sql.all(`${select} WHERE ${range.where} ${sorted}`, range.parameters),
      };
    // Not by the range, since PostgreSQL would read on to the end of the index's first column, such as a whole host.
    const rows = await sql.all<Row>(`${select} WHERE ${compare('>', after)} ${sorted} LIMIT ?`, [
      ...after,
      edge.before,
    ]);
    // Rows that are equal in the order go into one batch, so that a cursor can stand between any two batches.
    return { ...range, last: end, rows: rows.concat(await sql.all<Row>(`${select} WHERE ${compare('=', end)}`, end)) };
  };
}

export const encodeCursor = (cursor: Cursor): string => JSON.stringify(cursor);

export const decodeCursor = (text: string): Cursor =>
  JSON.parse(text, (_, value) => (value?.type === 'Buffer' ? Buffer.from(value.data) : value));

/** A hash is read as hex, whichever way its table stores it. */
function bulkTypeOf({ name, type }: Column): ColumnType {
  if (/^(smallint|integer|bigint)$/.test(type)) return 'bigint';
  if (/^(real|double precision)$/.test(type)) return 'double precision';
  if (type !== 'bytea' && type !== 'blob') return 'text';
  return /hash$/.test(name) ? 'hash' : 'bytea';
}

/** A column that the rows lack takes its default, and a field that the table lacks is left out. */
export async function insertRows(tx: Sql, table: string, rows: readonly Row[]): Promise<void> {
  const [first] = rows;
  if (!first) return;
  const columns = (await columnsOf(tx, table)).filter(({ name }) => name in first);
  await tx.bulk<Row>(
    {
      columns: Object.fromEntries(columns.map((column) => [column.name, bulkTypeOf(column)])),
      sql: `INSERT INTO ${quoted(table)} (${columns.map(({ name }) => quoted(name))})
            SELECT ${columns.map(({ name }) => `r.${name}`)} FROM rows r`,
    },
    rows,
  );
}
