import pg from 'pg';
import { shardsOf } from '../../citus.ts';
import type { BulkStatement, ColumnType, Sql, SqlValue } from '../../database.ts';
import { DISTRIBUTION } from '../../schema/distribution.ts';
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
  /^\s*INSERT INTO (\S+) \(([^)]*)\)\s+SELECT\s(.*?)\sFROM rows r(?: WHERE true)?\s+((?:ON CONFLICT|RETURNING)\b.*)$/s;
/** The protocol counts parameters in 16 bits. */
const MOST_PARAMETERS = 60_000;
/** The coordinator copies a whole INSERT for each shard that it writes, so shards share one only while it is short. */
const MOST_ROWS_OF_SEVERAL_SHARDS = 40;

/** In the order of the shards, so that transactions take locks in one order. */
async function groupByShard<Row>(sql: Sql, type: ColumnType, field: keyof Row, rows: readonly Row[]): Promise<Row[][]> {
  const valueIn = (row: Row): SqlValue => row[field] as SqlValue;
  const shards = await shardsOf(sql, type, rows.map(valueIn));
  const groups: Row[][] = [];
  for (const row of rows) {
    const shard = shards.get(valueIn(row)) as number;
    groups[shard] ??= [];
    groups[shard].push(row);
  }
  return Object.values(groups);
}

function joinShortGroups<Row>(groups: readonly Row[][]): Row[][] {
  const joined: Row[][] = [];
  for (const group of groups) {
    const last = joined.at(-1);
    if (last && last.length + group.length <= MOST_ROWS_OF_SEVERAL_SHARDS) last.push(...group);
    else joined.push(group);
  }
  return joined;
}

/** Whether the text of a select list, up to some field and after it, makes that field a whole column. */
const isWholeColumn = (before: string, after: string): boolean =>
  /(^|,)\s*$/.test(before) && /^\s*(,|$)/.test(after) && before.split('(').length === before.split(')').length;

/**
 * For an upsert from a SELECT, Citus opens a connection for each shard. One from VALUES uses those that it has.
 * The coordinator evaluates each parameter and each cast by itself, so all but binary values go as plain literals.
 */
async function asValues<Row>(
  sql: Sql,
  bulk: BulkStatement<Row>,
  rows: readonly Row[],
  now: string,
): Promise<pg.QueryConfig[] | null> {
  const [, table, columns, list, tail] = UPSERT.exec(bulk.sql)?.map((part) => toPostgres(part, { now })) ?? [];
  if (!table || !list) return null;
  // Fields stand at the odd places.
  const pieces = list.split(/\br\.(\w+)/);
  const writers = pieces.map((piece, i): ((row: Row, values: SqlValue[]) => string) => {
    if (i % 2 === 0) return () => piece;
    const type = bulk.columns[piece as keyof Row] as ColumnType;
    const isWhole = isWholeColumn(pieces.slice(0, i).join(''), pieces.slice(i + 1).join(''));
    const cast = isWhole ? '' : `::${sqlTypeOf(type)}`;
    return (row, values) => {
      const value = asParameter(type, row[piece as keyof Row] as SqlValue);
      if (Buffer.isBuffer(value)) return `$${values.push(value)}::bytea`;
      return `${value === null ? 'NULL' : pg.escapeLiteral(String(value))}${cast}`;
    };
  });
  const field = DISTRIBUTION[table] as keyof Row;
  const type = bulk.columns[field];
  const isLong = rows.length > MOST_ROWS_OF_SEVERAL_SHARDS;
  const groups = type && isLong ? joinShortGroups(await groupByShard(sql, type, field, rows)) : [rows];
  const rowsAtOnce = Math.floor(MOST_PARAMETERS / pieces.length);
  const queries: pg.QueryConfig[] = [];
  for (const group of groups) {
    for (let start = 0; start < group.length; start += rowsAtOnce) {
      const values: SqlValue[] = [];
      const tuples = group
        .slice(start, start + rowsAtOnce)
        .map((row) => `(${writers.map((write) => write(row, values)).join('')})`);
      queries.push({ text: `INSERT INTO ${table} (${columns}) VALUES ${tuples} ${tail}`, values });
    }
  }
  return queries;
}

/** One query for the rows of each shard. */
export async function bulkOnCitus<Row>(
  send: Send,
  sql: Sql,
  bulk: BulkStatement<Row>,
  rows: readonly Row[],
): Promise<pg.QueryConfig[]> {
  const now = await nowFor(send, bulk.sql);
  const upserts = await asValues(sql, bulk, rows, now);
  if (upserts) return upserts;
  const text = toPostgres(bulk.sql, { rows: unnestOf(bulk, 'r'), now });
  const field = shardFieldOf(bulk);
  if (field === null) return [{ text, values: arraysOf(bulk, rows) }];
  const type = bulk.columns[field] as ColumnType;
  const restriction = new RegExp(`(\\w+\\.\\w+) = r\\.${field}\\b`, 'g');
  return (await groupByShard(sql, type, field, rows)).map((group) => {
    const list = listOf(type, [...new Set(group.map((row) => row[field] as SqlValue))]);
    return {
      text: text.replace(restriction, (equality, column) => `${equality} AND ${column} = ANY (${list})`),
      values: arraysOf(bulk, group),
    };
  });
}
