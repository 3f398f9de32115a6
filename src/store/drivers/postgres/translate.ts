import type { BulkStatement, ColumnType } from '../../database.ts';

const NOW_MS = "(date_part('epoch', clock_timestamp()) * 1000)::bigint";

/** Literals, quoted names and comments come first, so that what is inside them is left alone. */
const WORDS = /'[^']*'|"[^"]*"|--.*|\?|\bNOW_MS\b|\bFROM rows r\b|\bIN(?<!(?:\)|NOT)\s*IN) \(\s*SELECT\b|[()]/g;
const WRITES = /^\s*(UPDATE|DELETE)\b/;

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/**
 * In a write, `IN (SELECT …)` becomes `= ANY (ARRAY(SELECT …))`, which is run once. As a join it may be run again
 * for every row of the table, and then a LIMIT with SKIP LOCKED takes more rows than it says.
 */
export function toPostgres(sql: string, rows = 'FROM rows r'): string {
  const writes = WRITES.test(sql);
  const closers: string[] = [];
  let parameters = 0;
  return sql.replace(WORDS, (word) => {
    if (word === '?') return `$${++parameters}`;
    if (word === 'NOW_MS') return NOW_MS;
    if (word === 'FROM rows r') return rows;
    if (word === ')') return closers.pop() ?? word;
    if (word !== '(' && !word.startsWith('IN (')) return word;
    const once = writes && word !== '(';
    closers.push(once ? '))' : ')');
    return once ? '= ANY (ARRAY(SELECT' : word;
  });
}

export interface ArrayStatement {
  /** Takes one array for each column, then the number of rows. */
  text: string;
  columns: [name: string, type: ColumnType][];
}

export function toArrayStatement<Row>(bulk: BulkStatement<Row>): ArrayStatement {
  const columns = Object.entries(bulk.columns) as ArrayStatement['columns'];
  const arrays = columns.map(([, type], i) => `$${i + 1}::${type}[]`);
  // Unquoted, `r.foundOn` means r.foundon.
  const names = columns.map(([name]) => quoteName(name.toLowerCase()));
  // The LIMIT drops no row. It makes the planner expect one row, and so look each up by index, however small
  // it believes the table to be.
  const rows = `FROM (SELECT * FROM unnest(${arrays}) AS given (${names}) LIMIT $${columns.length + 1}) r`;
  return { text: toPostgres(bulk.sql, rows), columns };
}
