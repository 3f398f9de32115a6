import { type BulkStatement, type ColumnType, QUEUE_RUN, type SqlValue } from '../../../core/sql.ts';
import { binaryArray } from './values.ts';

export const NOW_MS = "(date_part('epoch', clock_timestamp()) * 1000)::bigint";

/** Literals, quoted names and comments come first, so that what is inside them is left alone. */
const WORDS =
  /'[^']*'|"[^"]*"|--.*|\?|\b(?:NOW_MS\b|HASH\(|QUEUE_ORDER\(|rows r\b|IN(?<!(?:\)|NOT)\s*IN) \(\s*SELECT\b)|[()]/g;
const WRITES = /^\s*(UPDATE|DELETE)\b/;

/** What an opening word becomes, and what its closing bracket does. */
const BRACKETS: Record<string, [string, string]> = {
  'HASH(': ['decode(', ", 'hex')"],
  'QUEUE_ORDER(': ['(', ` / ${QUEUE_RUN})`],
};

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/**
 * In a write, `IN (SELECT …)` becomes `= ANY (ARRAY(SELECT …))`, which is run once. As a join it may be run again
 * for every row of the table, and then a LIMIT with SKIP LOCKED takes more rows than it says.
 */
export function toPostgres(sql: string, { rows = 'rows r', now = NOW_MS } = {}): string {
  const writes = WRITES.test(sql);
  const closers: string[] = [];
  let parameters = 0;
  return sql.replace(WORDS, (word) => {
    if (word === '?') return `$${++parameters}`;
    if (word === 'NOW_MS') return now;
    if (word === 'rows r') return rows;
    if (word === ')') return closers.pop() ?? word;
    const isSubquery = word.startsWith('IN (');
    if (!isSubquery && !word.endsWith('(')) return word;
    const [opener, closer] = isSubquery && writes ? ['= ANY (ARRAY(SELECT', '))'] : (BRACKETS[word] ?? [word, ')']);
    closers.push(closer as string);
    return opener as string;
  });
}

export const columnsOf = <Row>(bulk: BulkStatement<Row>): [name: string, type: ColumnType][] =>
  Object.entries(bulk.columns) as [string, ColumnType][];

export const sqlTypeOf = (type: ColumnType): string => (type === 'hash' ? 'bytea' : type);

/** The rows of a bulk statement as the table `alias`. It takes one array for each column. */
export function unnestOf<Row>(bulk: BulkStatement<Row>, alias: string): string {
  const arrays = columnsOf(bulk).map(([, type], i) => `$${i + 1}::${sqlTypeOf(type)}[]`);
  // Unquoted, `r.foundOn` means r.foundon.
  const names = columnsOf(bulk).map(([name]) => quoteName(name.toLowerCase()));
  return `unnest(${arrays}) AS ${alias} (${names})`;
}

/** Takes one array for each column, then the number of rows. */
export function toArrayStatement<Row>(bulk: BulkStatement<Row>): string {
  // The LIMIT drops no row. It makes the planner expect one row, and so look each up by index, however small
  // it believes the table to be.
  const rows = `(SELECT * FROM ${unnestOf(bulk, 'given')} LIMIT $${columnsOf(bulk).length + 1}) r`;
  return toPostgres(bulk.sql, { rows });
}

export const arraysOf = <Row>(bulk: BulkStatement<Row>, rows: readonly Row[]): Buffer[] =>
  columnsOf(bulk).map(([name, type]) =>
    binaryArray(
      type,
      rows.map((row) => row[name as keyof Row] as SqlValue),
    ),
  );
