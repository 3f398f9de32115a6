import pg from 'pg';
import { shardsOf } from '../../citus.ts';
import type { BulkStatement, ColumnType, Sql, SqlValue } from '../../database.ts';
import { arraysOf, NOW_MS, sqlTypeOf, toPostgres, unnestOf } from './translate.ts';
import { asParameter } from './values.ts';

/**
 * How our SQL is sent to a Citus coordinator. Citus does the routing; this only puts a statement in the form in which
 * it can tell that one shard will do. Otherwise every shard would get every row, and try each against its index.
 */

type Send = (query: pg.QueryConfig) => Promise<pg.QueryResult>;

/** Citus refuses a clock function in a write, and leases need one clock. So the coordinator's is read beforehand. */
async function nowFor(send: Send, sql: string): Promise<string> {
  if (!sql.includes('NOW_MS')) return '';
  return `${(await send({ name: 'now', text: `SELECT ${NOW_MS} AS now` })).rows[0].now}::bigint`;
}

export const toCitus = async (send: Send, sql: string): Promise<string> =>
  toPostgres(sql.replaceAll('(SELECT NOW_MS)', 'NOW_MS'), { now: await nowFor(send, sql) });

function shardFieldOf<Row>({ sql, shardBy }: BulkStatement<Row>): (keyof Row & string) | null {
  if (shardBy !== undefined) return shardBy;
  return /\bhost = r\.host\b/.test(sql) ? ('host' as keyof Row & string) : null;
}

/** Citus picks shards by a literal list, and not by a parameter. */
function listOf(type: ColumnType, values: readonly SqlValue[]): string {
  const items = values.map((value) => (type === 'hash' ? `\\x${value}` : String(value)));
  const array = `{${items.map((item) => `"${item.replace(/["\\]/g, '\\$&').replaceAll('\0', '\uFFFD')}"`)}}`;
  // No index has this collation. With one that has, the planner might read all the rows of the listed hosts.
  return `${pg.escapeLiteral(array)}::${sqlTypeOf(type)}[]${type === 'text' ? ' COLLATE "POSIX"' : ''}`;
}

/** An INSERT of the rows alone, with ON CONFLICT or RETURNING. */
const UPSERT =
  /^(\s*INSERT INTO \S+ \([^)]*\))\s+SELECT\s(.*?)\sFROM rows r(?: WHERE true)?\s+((?:ON CONFLICT|RETURNING)\b.*)$/s;
/** The protocol counts parameters in 16 bits. */
const MOST_PARAMETERS = 60_000;

/** For an upsert from a SELECT, Citus opens a connection for each shard. One from VALUES uses those that it has. */
function asValues<Row>(bulk: BulkStatement<Row>, rows: readonly Row[], now: string): pg.QueryConfig[] | null {
  const [, head, list, tail] = UPSERT.exec(bulk.sql)?.map((part) => toPostgres(part, { now })) ?? [];
  if (!list) return null;
  // Fields stand at the odd places.
  const pieces = list.split(/\br\.(\w+)/);
  const rowsAtOnce = Math.floor(MOST_PARAMETERS / pieces.length);
  const queries: pg.QueryConfig[] = [];
  for (let start = 0; start < rows.length; start += rowsAtOnce) {
    const values: SqlValue[] = [];
    const parameter = (row: Row, field: keyof Row): string => {
      const type = bulk.columns[field] as ColumnType;
      return `$${values.push(asParameter(type, row[field] as SqlValue))}::${sqlTypeOf(type)}`;
    };
    const tuples = rows
      .slice(start, start + rowsAtOnce)
      .map((row) => `(${pieces.map((piece, i) => (i % 2 ? parameter(row, piece as keyof Row) : piece)).join('')})`);
    queries.push({ text: `${head} VALUES ${tuples} ${tail}`, values });
  }
  return queries;
}

/** One query for the rows of each shard, in the order of the shards, so that transactions take locks in one order. */
export async function bulkOnCitus<Row>(
  send: Send,
  sql: Sql,
  bulk: BulkStatement<Row>,
  rows: readonly Row[],
): Promise<pg.QueryConfig[]> {
  const now = await nowFor(send, bulk.sql);
  const upserts = asValues(bulk, rows, now);
  if (upserts) return upserts;
  const text = toPostgres(bulk.sql, { rows: unnestOf(bulk, 'r'), now });
  const field = shardFieldOf(bulk);
  if (field === null) return [{ text, values: arraysOf(bulk, rows) }];
  const type = bulk.columns[field] as ColumnType;
  const valueIn = (row: Row): SqlValue => row[field] as SqlValue;
  const shards = await shardsOf(sql, type, rows.map(valueIn));
  const groups: Row[][] = [];
  for (const row of rows) {
    const shard = shards.get(valueIn(row)) as number;
    groups[shard] ??= [];
    groups[shard].push(row);
  }
  const restriction = new RegExp(`(\\w+\\.\\w+) = r\\.${field}\\b`, 'g');
  return Object.values(groups).map((group) => {
    const list = listOf(type, [...new Set(group.map(valueIn))]);
    return {
      text: text.replace(restriction, (equality, column) => `${equality} AND ${column} = ANY (${list})`),
      values: arraysOf(bulk, group),
    };
  });
}
