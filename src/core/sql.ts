export type SqlValue = string | number | Buffer | null;
export type ColumnType = 'text' | 'bigint' | 'double precision' | 'bytea';

/**
 * A statement over many rows. The SQL names them as `FROM rows r` (first in its FROM list) and their fields as `r.name`.
 * PostgreSQL runs it once over arrays. SQLite, where a call costs no round trip, runs it once a row.
 * `FROM rows r, LATERAL (…) x` gives each row its own subquery.
 * It must not aggregate or limit across rows, and no two rows may write the same row of a table.
 */
export interface BulkStatement<Row> {
  columns: { readonly [Name in keyof Row]?: ColumnType };
  sql: string;
}

/**
 * Runs SQL that both dialects accept, with `?` for parameters. Integers come back as numbers, and flags are 0 or 1.
 * Quote a column alias that has capitals. These words are rewritten for the dialect:
 * `NOW_MS` (the database's clock), `GREATEST(` and `LEAST(` (never pass them NULL), `FOR UPDATE` and `FOR UPDATE SKIP LOCKED`.
 */
export interface Sql {
  readonly dialect: 'sqlite' | 'postgres';
  all<Result>(sql: string, parameters?: readonly SqlValue[]): Promise<Result[]>;
  get<Result>(sql: string, parameters?: readonly SqlValue[]): Promise<Result | undefined>;
  /** Resolves to the number of rows changed. */
  run(sql: string, parameters?: readonly SqlValue[]): Promise<number>;
  bulk<Row, Result = never>(statement: BulkStatement<Row>, rows: readonly Row[]): Promise<Result[]>;
}

export interface Transaction extends Sql {
  /** Holds a named lock until the transaction ends. SQLite has one writer, which holds them all. */
  lock(name: string, mode: 'shared' | 'exclusive'): Promise<void>;
  /** Several statements without parameters, run as they are. */
  script(sql: string): Promise<void>;
}
