// What a database says about its tables. With this, rows are moved by column name, whatever the columns are.
import type { Sql } from '../database.ts';
import { tablesScript } from '../schema/create-tables.ts';
import { SCHEMA_DIALECTS } from '../schema/dialect.ts';

export interface Column {
  name: string;
  /** In lower case. */
  type: string;
}

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export const namesFrom = async (sql: Sql, query: string, ...parameters: string[]): Promise<string[]> =>
  (await sql.all<{ name: string }>(query, parameters)).map(({ name }) => name);

const TABLE_NAMES = {
  sqlite: "SELECT name FROM sqlite_master WHERE type = 'table'",
  postgres: 'SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()',
};

/** Every table that is there, those of the user included. */
export const tablesIn = (sql: Sql): Promise<string[]> => namesFrom(sql, TABLE_NAMES[sql.dialect]);

/** The statements of a script of ours, without comments. */
export const statementsIn = (script: string): string[] =>
  (script.replace(/--.*/g, '').match(/(\$\$.*?\$\$|[^;])+/gs) ?? []).map((text) => text.trim()).filter(Boolean);

/** The statements that make the tables of the current format, each with the table that it is about. */
export const schemaStatements = ({ dialect }: Sql): { table: string | undefined; text: string }[] =>
  statementsIn(tablesScript(SCHEMA_DIALECTS[dialect])).map((text) => ({
    table: /\bPARTITION OF (\w+)/.exec(text)?.[1] ?? /\b(?:TABLE|INDEX \w+ ON|INTO) (\w+)/.exec(text)?.[1],
    text,
  }));

/** The tables of the current format, without partitions. Each comes after those that it refers to. */
export const storeTables = (sql: Sql): string[] => [
  ...new Set(
    schemaStatements(sql).flatMap(({ table, text }) => (/^CREATE (VIRTUAL )?TABLE/.test(text) && table) || []),
  ),
];

const COLUMNS = {
  sqlite: 'SELECT name, lower(type) AS type FROM pragma_table_info(?)',
  postgres: `SELECT attname AS name, atttypid::regtype::text AS type FROM pg_attribute
    WHERE attrelid = to_regclass(quote_ident(?)) AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`,
};

export const columnsOf = (sql: Sql, table: string): Promise<Column[]> => sql.all(COLUMNS[sql.dialect], [table]);

const SQLITE_KEY = `SELECT c.name FROM pragma_table_list(?) t, pragma_table_info(t.name) c
  WHERE t.wr AND c.pk > 0 ORDER BY c.pk`;

const POSTGRES_KEY = `SELECT pg_get_indexdef(conindid, n, true) AS name FROM (
    SELECT conindid, conkey FROM pg_constraint WHERE conrelid = to_regclass(quote_ident(?)) AND contype IN ('p', 'u')
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey) AND NOT attnotnull)
    ORDER BY contype, oid LIMIT 1
  ) c, generate_series(1, cardinality(conkey)) n ORDER BY n`;

/**
 * The columns of a table's key, which on PostgreSQL it may lack. No other index is taken: one that a user has made
 * may hold NULLs, which a cursor would skip, or may be dropped between two batches.
 */
export async function keyColumnsOf(sql: Sql, table: string): Promise<string[]> {
  if (sql.dialect === 'postgres') return namesFrom(sql, POSTGRES_KEY, table);
  const key = await namesFrom(sql, SQLITE_KEY, table);
  return key.length > 0 ? key.map(quoted) : ['rowid'];
}

const ESTIMATE = `SELECT sum(GREATEST(reltuples, 0))::bigint AS n FROM pg_class WHERE relkind = 'r'
  AND oid IN (SELECT to_regclass(quote_ident(?)) UNION SELECT relid FROM pg_partition_tree(quote_ident(?)::regclass))`;

/** PostgreSQL's statistics spare a count, where it has them. */
export async function estimateRows(sql: Sql, table: string): Promise<number> {
  const estimate = sql.dialect === 'postgres' ? await sql.get<{ n: number }>(ESTIMATE, [table, table]) : undefined;
  return estimate?.n || ((await sql.get<{ n: number }>(`SELECT count(*) AS n FROM ${quoted(table)}`))?.n ?? 0);
}

const SEQUENCE = `SELECT pg_get_serial_sequence(attrelid::regclass::text, attname) AS name FROM pg_attribute
  WHERE attrelid = to_regclass(quote_ident(?)) AND attidentity <> ''`;

async function lastIdOf(sql: Sql, table: string): Promise<number> {
  if (sql.dialect === 'sqlite') {
    return (await sql.get<{ seq: number }>('SELECT seq FROM sqlite_sequence WHERE name = ?', [table]))?.seq ?? 0;
  }
  const [sequence] = await namesFrom(sql, SEQUENCE, table);
  const row = sequence && (await sql.get<{ id: number }>(`SELECT last_value AS id FROM ${sequence} WHERE is_called`));
  return row ? row.id : 0;
}

/** Has the table `to` give out no `id` that the table `from` has given, even to a row that was since deleted. */
export async function carrySequence(source: Sql, from: string, target: Sql, to: string): Promise<void> {
  const last = await lastIdOf(source, from);
  if (target.dialect === 'postgres') {
    const next = `SELECT setval(?, GREATEST(coalesce(max(id), 0), ?) + 1, false) FROM ${quoted(to)}`;
    for (const sequence of await namesFrom(target, SEQUENCE, to)) await target.get(next, [sequence, last]);
  } else if (last > 0) {
    await target.run('DELETE FROM sqlite_sequence WHERE name = ?', [to]);
    await target.run('INSERT INTO sqlite_sequence (name, seq) VALUES (?, CAST(? AS INTEGER))', [to, last]);
  }
}
