export type SqlValue = string | number | Buffer | null;
/** A `hash` is a SHA-256 in hex, which PostgreSQL stores as bytes. */
export type ColumnType = 'text' | 'bigint' | 'double precision' | 'bytea' | 'hash';

/**
 * PostgreSQL stores equal index entries once, so it indexes the queue by runs of this many positions.
 * `QUEUE_ORDER(place)` is the indexed value: the run there, and the position itself on SQLite.
 */
export const QUEUE_RUN = 32;

/**
 * A statement over many rows. The SQL names them as `FROM rows r` (first in its FROM list), or in a DELETE as
 * `USING rows r`, and their fields as `r.name`.
 * PostgreSQL runs it once over arrays. SQLite, where a call costs no round trip, runs it once a row, or for a
 * group of rows at a time if it has no subquery.
 * `FROM rows r, LATERAL (…) x` gives each row its own subquery.
 * It must not aggregate or limit across rows, and no two rows may write the same row of a table.
 */
export interface BulkStatement<Row> {
  columns: { readonly [Name in keyof Row]?: ColumnType };
  sql: string;
  /**
   * The field that holds the distribution column's value; by default `host`, if the SQL has `host = r.host`.
   * On Citus the rows are then sent a shard at a time, so the statement may use any SQL, provided that it restricts
   * each of its tables with `alias.column = r.field`. With null, or no such field, every shard gets all the rows,
   * and the SQL must be a plain join. An INSERT of the rows alone needs none: Citus sorts them itself.
   */
  shardBy?: (keyof Row & string) | null;
}

/**
 * Runs SQL that both dialects accept, with `?` for parameters. Integers come back as numbers, and flags are 0 or 1.
 * Quote a column alias that has capitals. These words are rewritten for the dialect:
 * `NOW_MS` (the database's clock), `GREATEST(` and `LEAST(` (never pass them NULL), `FOR UPDATE`,
 * `FOR UPDATE SKIP LOCKED`, `FOR KEY SHARE`, `QUEUE_ORDER(…)`, and `HASH(?)` for a parameter that is a hash.
 * A hash comes back as hex if the result column's name ends in `hash` or `Hash`.
 */
export interface Sql {
  readonly dialect: 'sqlite' | 'postgres';
  /**
   * Whether the tables of store/schema/distribution.ts are spread over Citus nodes. A statement may then join them only
   * on their distribution columns, lock rows only within one shard, and have no correlated subquery on another table.
   */
  readonly isDistributed: boolean;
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
