import type { Sql } from '../database.ts';

/** The target of a copy has this table, of one row, until the copy is whole. */
export const COPY_TABLE = 'unfinished_copy';

export interface UnfinishedCopy {
  /** The id of the original, and where it is. */
  crawl: string;
  source: string;
  /** Where the bodies go, and the owner of their files. */
  blobs: string;
  owner: string;
  /** Names the latest run of the command, which alone may write. */
  run: string;
}

/** `tables` are those that the database has. */
export const readUnfinishedCopy = async (sql: Sql, tables: readonly string[]): Promise<UnfinishedCopy | undefined> =>
  tables.includes(COPY_TABLE) ? sql.get(`SELECT crawl, source, blobs, owner, run FROM ${COPY_TABLE}`) : undefined;
