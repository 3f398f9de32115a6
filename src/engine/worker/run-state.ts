import type { LoadedSteps } from '../extension.ts';
import type { CrawlRules } from '../rules/crawl-rules.ts';
import type { ScopeCache } from '../rules/scope-cache.ts';
import type { LinkMemory } from '../visit/link-memory.ts';

/** One revision of the crawl's rules, with all that is derived from it. A new revision replaces the whole. */
export interface Revision {
  readonly number: number;
  readonly rules: CrawlRules;
  readonly steps: LoadedSteps;
  readonly scope: ScopeCache;
  readonly seenLinks: LinkMemory;
}

/** All that changes about a worker as a whole. Others hold it as `Readonly`, so only these methods change it. */
export class RunState {
  revision: Revision;
  paused = false;
  /** No request starts any more. */
  stopping = false;
  /** A write has failed, and is being tried again. */
  isStoreUnavailable = false;
  /** The event loop has no time to spare. */
  saturated = false;
  fetched = 0;

  constructor(revision: Revision) {
    this.revision = revision;
  }

  adopt(revision: Revision): void {
    this.revision = revision;
  }

  followPause(paused: boolean): void {
    this.paused = paused;
  }

  stop(): void {
    this.stopping = true;
  }

  storeFailed(): void {
    this.isStoreUnavailable = true;
  }

  storeRecovered(): void {
    this.isStoreUnavailable = false;
  }

  loadMeasured(saturated: boolean): void {
    this.saturated = saturated;
  }

  countFetch(): void {
    this.fetched++;
  }
}
