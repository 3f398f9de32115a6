import type { Sql, SqlValue, Transaction } from '../core/sql.ts';

export type * from '../core/sql.ts';

/** Failures are TreadlightErrors. `store-unavailable` is worth trying again, and a commit may or may not have happened. */
export interface Database extends Sql {
  /** Where it is, without a password. */
  readonly label: string;
  /**
   * `work` runs again after a deadlock, so it must change nothing outside the transaction.
   * It must use only `tx`, and wait for nothing else: other writers are waiting for it.
   */
  transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T>;
  /** Tells idle workers to look for work now. It is a hint, and never fails. */
  wake(): void;
  /** The result stops listening. */
  onWake(listener: () => void): () => void;
  close(): Promise<void>;
}

/** Temporary SQLite tables on disk, for a job that must look up more than fits in memory. Nothing outlasts `close`. */
export interface Scratch {
  /** Gives the number of rows changed. */
  run(sql: string, ...parameters: SqlValue[]): number;
  all<Row>(sql: string, ...parameters: SqlValue[]): Row[];
  close(): void;
}
