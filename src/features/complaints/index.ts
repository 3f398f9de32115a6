import type { Sql } from '../../store/database.ts';
import type { UrlKey } from '../../store/frontier/requeue.ts';
import type { BlockRule } from '../../url/blocks.ts';

/** URLs that a feature stores only because pages use them. They are purged with the last such page, on any host. */
export interface DependentUrls {
  usedBy(sql: Sql, pages: readonly UrlKey[]): Promise<UrlKey[]>;
  /** Once `purged` have been purged: those of the URLs that they used which no page uses any more. */
  unused(sql: Sql, used: UrlKey[], purged: readonly UrlKey[]): Promise<UrlKey[]>;
  /** For a dry run: adds to `purged`, by key, the URLs that only those in it use. */
  addUnused(sql: Sql, purged: Map<string, UrlKey>): Promise<void>;
  /** Deletes its rows that name these URLs, in the transaction that deletes the URLs. */
  forget(tx: Sql, urls: readonly UrlKey[]): Promise<void>;
}

/** What a feature stores under URLs that may have no version, or no row at all. Its extension removes it. */
export interface RecordedUrls {
  /** Those that the block matches. */
  blocked: UrlKey[];
  /** Those elsewhere that only blocked URLs use. Each comes before those that use it. */
  unused: UrlKey[];
}

declare module '../../feature-support/context.ts' {
  interface Contributions {
    dependentUrls?(): Promise<DependentUrls>;
    recordedUrls?(sql: Sql, block: BlockRule): Promise<RecordedUrls>;
  }
}
