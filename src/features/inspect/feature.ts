import type { CrawlRecord, Page } from '../../core/record.ts';
import { type CrawlContext, contributionOf } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf, pageOf } from '../../feature-support/pages.ts';
import { type Progress, readProgress } from '../../store/read/counts.ts';
import { hostFilterOf } from '../../store/read/host-filter.ts';
import type { Listing } from '../../store/read/listing.ts';
import { signalsReader } from '../../store/read/opt-outs.ts';
import { recordsOf, rowByUrl } from '../../store/read/records.ts';
import { itemsOf, type RecordFilter, selectedRecords, selectionOf } from '../../store/read/selection.ts';
import type { DeadLetter, DeadLetterQuery, RetryOptions, RetryResult } from './dead-letters.ts';
import type { HostQuery, HostSummary } from './hosts.ts';
import type { RecordQuery } from './list-records.ts';
import type { ParsedPage } from './parse.ts';
import type { SeedOutcome } from './seed-outcomes.ts';
import type { RecordListing } from './sorted-records.ts';
import { readStatus, type Status } from './status.ts';
import type { UrlStanding, UrlVerdict } from './url-checks.ts';
import type { Verification } from './verify.ts';
import type { Explanation } from './why.ts';

export type { Explanation, RecordFilter, Status };

/** The part of a crawl that reports on it. None of it creates a store. */
export interface InspectApi {
  /** Its time does not grow with the crawl. With `cycle`, the counts are that cycle's. */
  status(options?: { cycle?: string }): Promise<Status>;
  /** Cheap enough to call several times a second. */
  progress(): Promise<Progress>;
  /** How a URL was found, every attempt, and the rule that decided. It works for unknown URLs too. */
  why(url: string): Promise<Explanation>;
  /** Null for a URL that has no record. */
  page(url: string): Promise<Page | null>;
  /** Streams records, grouped by host. */
  records(filter?: RecordFilter): AsyncGenerator<Page, void>;
  /** URLs whose retries ran out, and then media whose processing failed. */
  deadLetters(filter?: Pick<RecordFilter, 'host' | 'cycle'>): AsyncGenerator<DeadLetter, void>;
  /** Queues dead letters again: all of them, a host's, or one URL. Resolves to their number. */
  retryDead(which?: { host?: string; url?: string }): Promise<number>;
  /** As `retryDead`, but it also takes `once`, and then says which stay dead. */
  retryDeadLetters(which?: RetryOptions): Promise<RetryResult>;
  /** One page of the dead letters that a retry with the same `host` takes. */
  listDeadLetters(query?: DeadLetterQuery): Promise<Listing<DeadLetter>>;
  /** Checks that the body of every version, current or past, is there and matches its hash. */
  verify(options?: { signal?: AbortSignal }): Promise<Verification>;
  seedOutcomes(urls: readonly string[]): Promise<SeedOutcome[]>;
  /** Which of these URLs are already crawled, in their order. */
  checkUrls(urls: readonly string[]): Promise<UrlStanding[]>;
  /** What the rules, and the robots.txt last fetched, say of links to these URLs. It makes no request. */
  filterUrls(urls: readonly string[]): Promise<UrlVerdict[]>;
  /** Whether a worker is running, here or elsewhere, as `fetchNow` needs. */
  hasWorkers(): Promise<boolean>;
  /** Reads HTML as if it had come from `url`. Nothing is fetched or stored. */
  parseHtml(html: string, url: string): Promise<ParsedPage>;
  /** One page of `records()`. Its time does not grow with the crawl. */
  listRecords(query?: RecordQuery): Promise<RecordListing>;
  /** The URLs whose content was added, changed or removed last, the newest first. */
  latestRecords(options?: { limit?: number }): Promise<CrawlRecord[]>;
  /** One page of the hosts, with why each is waiting. */
  listHosts(query?: HostQuery): Promise<Listing<HostSummary>>;
}

function api(context: CrawlContext): InspectApi {
  async function* records(filter: RecordFilter = {}): AsyncGenerator<Page, void> {
    const db = await context.database();
    const selection = await selectionOf(
      db,
      { ...filter, readSignals: signalsReader(await bodySourceOf(context)) },
      context.clock.now(),
    );
    for await (const record of selectedRecords(db, selection)) yield pageOf(context, record);
  }
  const retryDeadLetters: InspectApi['retryDeadLetters'] = async (which = {}) =>
    (await import('./dead-letters.ts')).retryDeadLetters(context, which);
  return {
    status: async ({ cycle } = {}) => readStatus(context, cycle),
    progress: async () => readProgress(await context.database()),
    why: async (url) => (await import('./why.ts')).explain(context, url),
    async page(url) {
      const source = await bodySourceOf(context);
      const row = await rowByUrl(source.sql, url);
      const [record] = await recordsOf(source.sql, await signalsReader(source)(row ? [row] : []));
      return record ? pageOf(context, record) : null;
    },
    records,
    async *deadLetters({ host, cycle } = {}) {
      const { matches } = hostFilterOf(itemsOf(host));
      for await (const page of records({ host, cycle, all: true, outcome: 'dead' })) if (matches(page.url)) yield page;
      const queue = await contributionOf(context, 'processingQueue')?.();
      for await (const [letter] of queue?.deadLetters(await context.database(), matches) ?? [])
        if (cycle === undefined || cycle === letter.cycle) yield letter;
    },
    retryDead: async (which) => (await retryDeadLetters(which)).queued,
    retryDeadLetters,
    listDeadLetters: async (query = {}) => (await import('./dead-letters.ts')).listDeadLetters(context, query),
    verify: async ({ signal } = {}) => (await import('./verify.ts')).verifyBodies(await bodySourceOf(context), signal),
    seedOutcomes: async (urls) => (await import('./seed-outcomes.ts')).seedOutcomes(context, urls),
    checkUrls: async (urls) => (await import('./url-checks.ts')).checkUrls(context, urls),
    filterUrls: async (urls) => (await import('./url-checks.ts')).filterUrls(context, urls),
    hasWorkers: async () => (await import('./hosts.ts')).hasWorkers(await context.database()),
    parseHtml: async (html, url) => (await import('./parse.ts')).parseHtml(html, url),
    listRecords: async (query = {}) =>
      (await import('./list-records.ts')).listRecords(await context.database(), query, context.clock.now()),
    latestRecords: async (options = {}) =>
      (await import('./list-records.ts')).latestRecords(await context.database(), options),
    listHosts: async (query = {}) => (await import('./hosts.ts')).listHosts(context, query),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends InspectApi {}
}

export const inspect: Feature<InspectApi> = {
  api,
  commands: {
    status: () => import('./commands/status.ts'),
    why: () => import('./commands/why.ts'),
    show: () => import('./commands/show.ts'),
    dead: () => import('./commands/dead.ts'),
    verify: () => import('./commands/verify.ts'),
  },
  routes: () => import('./routes/crawl.ts'),
};
