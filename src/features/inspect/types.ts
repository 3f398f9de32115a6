import type { CrawlRecord, Outcome } from '../../core/record.ts';
import type { Listing } from '../../store/read/listing.ts';
import type { HostQuery, HostSummary } from './hosts.ts';
import type { RecordQuery } from './record-listing.ts';

export type { HostQuery, HostSummary, Listing, RecordQuery };

export interface UrlStanding {
  /** As it was given. */
  url: string;
  /** Whether it has ever been fetched to an end, whatever the answer was. */
  crawled: boolean;
  /** Null for a URL that the store does not know. */
  outcome: Outcome | null;
  reason: string | null;
  fetchedAt: string | null;
  hasContent: boolean;
}

export interface UrlVerdict {
  /** As it was given. */
  url: string;
  allowed: boolean;
  reason: string | null;
  /** The rule that rejects it, in words. */
  detail: string | null;
  /** False when the store has no robots.txt of its origin yet. A worker reads that before it fetches. */
  robotsKnown: boolean;
}

export interface EnqueueOptions {
  /** Make them seeds, which brings their sites into scope. Otherwise they are judged as links are. */
  seed?: boolean | undefined;
  /** Above 1 is sooner, and below 1 later. */
  priority?: number | undefined;
}

export interface Enqueued {
  url: string;
  /** `queued`, `skipped`, or what became of it if this cycle has already fetched it. */
  outcome: Outcome;
  reason: string | null;
  detail: string | null;
}

export interface FetchNowOptions extends Pick<EnqueueOptions, 'seed'> {
  /** How long to wait for the result. The default is 30 seconds. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export type FetchNowResult =
  /** Nothing was queued. */
  | { state: 'no-worker' | 'paused' }
  | { state: 'rejected'; reason: string; detail: string }
  /** `waiting` stays queued. `record` is of the URL where its redirects end, as far as they have been followed. */
  | { state: 'done' | 'waiting'; record: CrawlRecord; detail: string | null };

export interface ParsedPage {
  title: string | null;
  description: string | null;
  language: string | null;
  canonical: string | null;
  noindex: boolean;
  nofollow: boolean;
  links: { url: string; text: string }[];
  text: string;
  markdown: string;
  jsonld: object[];
  /** What limits left out, in clauses such as "links past the first 50,000 are left out". */
  warnings: string[];
}

/** The part of a crawl that a service built on it needs: answers about lists of URLs, and lists in pages. */
export interface Serving {
  /** Which of these URLs are already crawled, in their order. */
  checkUrls(urls: readonly string[]): Promise<UrlStanding[]>;
  /** What the rules, and the robots.txt last fetched, say of links to these URLs. It makes no request. */
  filterUrls(urls: readonly string[]): Promise<UrlVerdict[]>;
  /** Adds URLs to the frontier, and says what became of each. If one is no URL, none is added. */
  enqueue(urls: readonly string[], options?: EnqueueOptions): Promise<Enqueued[]>;
  /** Puts a URL at the front of its host's queue, fetched before or not, and waits for a running worker's result. */
  fetchNow(url: string, options?: FetchNowOptions): Promise<FetchNowResult>;
  /** Whether a worker is running, here or elsewhere, as `fetchNow` needs. */
  hasWorkers(): Promise<boolean>;
  /** Reads HTML as if it had come from `url`. Nothing is fetched or stored. */
  parseHtml(html: string, url: string): Promise<ParsedPage>;
  /** One page of `records()`. Its time does not grow with the crawl. */
  listRecords(query?: RecordQuery): Promise<Listing<CrawlRecord>>;
  /** The URLs whose content was added, changed or removed last, the newest first. */
  latestRecords(options?: { limit?: number }): Promise<CrawlRecord[]>;
  /** One page of the hosts, with why each is waiting. */
  listHosts(query?: HostQuery): Promise<Listing<HostSummary>>;
}
