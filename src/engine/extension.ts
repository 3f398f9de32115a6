import type { Transaction } from '../store/database.ts';
import type { UrlKey } from '../store/frontier/requeue.ts';

/** How a feature joins the crawl. */
export interface Extension {
  /** Removes what the feature derived from these URLs, in the transaction that purges their content. */
  purge?(tx: Transaction, urls: readonly UrlKey[]): Promise<void>;
}
