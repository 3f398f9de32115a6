import type { BulkStatement, ColumnType } from '../database.ts';

const NOW_MS = "(date_part('epoch', clock_timestamp()) * 1000)::bigint";

/** Literals, quoted names and comments come first, so that what is inside them is left alone. */
const WORDS = /'[^']*'|"[^"]*"|--.*|\?|\bNOW_MS\b|\bFROM rows r\b/g;

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export function toPostgres(sql: string, rows = 'FROM rows r'): string {
  let parameters = 0;
  return sql.replace(WORDS, (word) => {
    if (word === '?') return `$${++parameters}`;
    if (word === 'NOW_MS') return NOW_MS;
    return word === 'FROM rows r' ? rows : word;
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
  // The LIMIT cuts nothing. It makes the planner expect one row, and so look each up by index, however small
  // it believes the table to be.
  const rows = `FROM (SELECT * FROM unnest(${arrays}) AS given (${names}) LIMIT $${columns.length + 1}) r`;
  return { text: toPostgres(bulk.sql, rows), columns };
}
