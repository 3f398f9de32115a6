import type { Transaction } from '../../database.ts';
import type { Step } from '../../transfer/steps.ts';

/** How one kind of database gives up the tables of format 1. */
export interface OldTables {
  /** Has the rest of the transaction make tables for the owner of the store, whoever is connected. */
  actAsOwner(tx: Transaction, label: string): Promise<void>;
  /** Those of `tables` that have the columns of the current format, and at least its indexes. */
  unchanged(tx: Transaction, tables: readonly string[]): Promise<string[]>;
  /** Sets `tables` aside, has `create` make the new ones and the views, and resolves to where the old rows are. */
  replace(
    tx: Transaction,
    tables: readonly string[],
    label: string,
    create: () => Promise<void>,
  ): Promise<Pick<Step, 'source' | 'target'>[]>;
}

export const asideName = (name: string): string => `format1_${name}`;

export const OLD_VIEWS = ['crawl_jobs', 'crawl_attempts', 'crawled_pages'];
