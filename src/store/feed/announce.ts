import type { PurposeSet } from '../../core/purposes.ts';
import type { Outcome } from '../../core/record.ts';
import type { BulkStatement, Transaction } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';

export type ChangeKind = 'added' | 'changed' | 'removed';

/** The URL's latest visit, at the time of a change. */
export interface ChangeVisit {
  outcome: Outcome | null;
  reason: string | null;
  status: number | null;
  attempts: number | null;
  fetchedAt: number | null;
  redirectTo: string | null;
}

export interface NewChange extends ChangeVisit, UrlKey {
  change: ChangeKind;
  /** The version that the page now has, or the one that was removed. */
  version: number;
  cycle: number;
  at: number;
  duplicateOf: string | null;
  /** What the site refused until then, if it has added or lifted an opt-out. */
  refusedBefore?: PurposeSet | null;
}

// biome-ignore format: a table
const ANNOUNCE: BulkStatement<NewChange> = {
  columns: {
    host: 'text', key: 'text', change: 'text', version: 'bigint', cycle: 'bigint', at: 'bigint', outcome: 'text',
    reason: 'text', status: 'bigint', attempts: 'bigint', fetchedAt: 'bigint', redirectTo: 'text', duplicateOf: 'text',
    refusedBefore: 'bigint',
  },
  sql: `INSERT INTO changes (host, key, change, version, cycle, at, outcome, reason, status, attempts, fetched_at,
          redirect_to, duplicate_of, refused_before)
        SELECT r.host, r.key, r.change, r.version, r.cycle, r.at, r.outcome, r.reason, r.status, r.attempts,
          r.fetchedAt, r.redirectTo, r.duplicateOf, r.refusedBefore FROM rows r`,
};

/** Call it after the URLs' rows were written: their locks keep each URL's changes in order. */
export async function announce(tx: Transaction, changes: readonly NewChange[]): Promise<void> {
  await tx.bulk(ANNOUNCE, changes);
}
