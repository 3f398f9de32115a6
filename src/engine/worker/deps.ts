import type { BlobStore } from '../../blobs/contract.ts';
import type { Clock } from '../../core/clock.ts';
import type { Notify } from '../../core/notice.ts';
import type { Transport, TransportOptions } from '../../http/transport.ts';
import type { Sql } from '../../store/database.ts';
import type { Frontier } from '../../store/frontier/frontier.ts';
import type { UrlKey } from '../../store/frontier/requeue.ts';
import type { Attempt, VisitResult } from '../../store/frontier/visit-result.ts';
import type { SharedCache } from '../../store/shared-cache.ts';
import type { Extension } from '../extension.ts';
import type { ReplyCache } from '../load/reply-cache.ts';
import type { CrawlRules } from '../rules/crawl-rules.ts';

export interface Committed {
  results: readonly VisitResult[];
  /** Links that a rule rejected, and that got a row. */
  rejected: readonly UrlKey[];
  /** How long the commit took. */
  ms: number;
}

/** Watches a worker. No method may throw. */
export interface WorkerObserver {
  requested?(attempt: Attempt): void;
  committed?(commit: Committed): void;
  leaseLost?(): void;
  /** While this is true, no request starts. Call `caughtUp` when it no longer is. */
  isBehind?(caughtUp: () => void): boolean;
}

/**
 * A guest leases hosts as any worker does, and so keeps their delays, but takes no share of the crawl's queue.
 * It leaves when the crawl is paused. Its row in `workers` has a concurrency of 0.
 */
export type Guest =
  /** It sends only its own loads, and reads no inbox, so its settings never apply to another's request. */
  | { fetches: 'loads'; replyCache: ReplyCache }
  /** It visits only URLs that have the flag `alone`, on these hosts and those that they redirect to. */
  | { fetches: 'lone-urls'; hosts: Set<string> };

/** What a worker is given. */
export interface WorkerDeps {
  readonly frontier: Frontier;
  readonly extensions: readonly Extension[];
  /** Only passed on to extensions, to read their own tables. */
  readonly sql: Sql;
  /** The crawl's own blob store, or the one at an archive tier. */
  blobs(tier?: string | null): Promise<BlobStore>;
  readonly cache: SharedCache;
  readonly clock: Clock;
  readonly notify: Notify;
  createTransport(options: TransportOptions): Transport;
  loadRules(): Promise<CrawlRules>;
  readonly observers: readonly WorkerObserver[];
  /** Names this run's --max-pages budget, which its worker processes share. */
  readonly runId: string;
  readonly guest?: Guest | undefined;
}
