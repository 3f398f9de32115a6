import type { CycleStatus } from '../reports/status.ts';

export type { CycleStatus };

export interface RecrawlOptions {
  /** Take only URLs that are due a revisit, and read the sitemaps again for newer dates. */
  due?: boolean;
  /** The new cycle's label. The default is the crawl's `cycle` option, or else the next number. */
  cycle?: string;
  signal?: AbortSignal;
}

export interface RecrawlSummary {
  /** The cycle to work on. Null when nothing is due, or the named cycle is over. */
  cycle: string | null;
  /** Whether that cycle was there before. */
  resumed: boolean;
  /** When nothing is due: the time of the next revisit, if there is one. */
  nextDueAt: string | null;
}

/** The part of a crawl that fetches pages again. */
export interface Cycling {
  /** Opens a cycle over the known URLs, or resumes an unfinished one. `work()` or `run()` then fetches them. */
  recrawl(options?: RecrawlOptions): Promise<RecrawlSummary>;
  /** The newest first, and 100 unless `limit` says otherwise. */
  cycles(options?: { limit?: number }): Promise<CycleStatus[]>;
}
