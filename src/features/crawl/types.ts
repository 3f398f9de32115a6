import type { CrawlRecord, Outcome, Page } from '../../core/record.ts';

export type Seed = string | { url: string; priority?: number };

export interface SeedOptions {
  /** Seed files: paths, `s3://` URLs, or streams of bytes such as standard input. */
  files?: readonly (string | AsyncIterable<Buffer>)[];
  /** Refuse seeds of new sites when the store holds pages of other sites only. */
  sameSitesOnly?: boolean;
  signal?: AbortSignal;
}

export interface SeedSummary {
  /** Usable seeds that were read, repeats included. */
  read: number;
  /** How many of them were not seeds before; for `removeSeeds`, how many were. */
  changed: number;
  /** The first 1,000 that were read. */
  sample: string[];
}

export interface SeedReport {
  /** How many lines have the result `added`. */
  added: number;
  /** An entry for each seed and each fault, in the order of the text. Blank lines, comments and a header have none. */
  lines: {
    line: number;
    /** Null for a fault. */
    url: string | null;
    /** `known` was a seed already, `repeat` stands earlier in the text, and `skipped` is a seed that a rule refuses. */
    result: 'added' | 'known' | 'repeat' | 'skipped' | 'fault';
    detail: string | null;
  }[];
  /** Doubts about the text as a whole. */
  notes: string[];
}

export interface WorkOptions {
  signal?: AbortSignal;
  /** With false, wait for more work instead of ending. The default is true. */
  untilDone?: boolean;
  /** Never end: follow each cycle with one over the URLs that are due a revisit. */
  continuous?: boolean;
}

export interface RunOptions extends WorkOptions {
  /** Yield every outcome, not only pages that have content. */
  all?: boolean;
}

export interface WorkSummary {
  ended: 'done' | 'max-pages' | 'max-time' | 'stopped';
  /** Requests for URLs in this run, retries included and robots.txt not. */
  fetched: number;
  seconds: number;
}

export interface ReextractOptions {
  /** Only this host, or these. */
  host?: string | readonly string[];
  signal?: AbortSignal;
}

export interface ReextractSummary {
  /** Pages that the hook was to be run on. */
  pages: number;
  /** Those whose `data` is now different. */
  changed: number;
  /** Those whose body could not be read, or on which the hook threw. They keep their `data`. */
  failed: number;
}

export interface EnqueueOptions {
  /** Make them seeds, which brings their sites into scope. Otherwise they are filtered as links are. */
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
  /** Fetch it even if it is out of scope, and leave the rest of its site out. */
  alone?: boolean | undefined;
  /** While its site has asked for a long pause, reject the URL. Otherwise it is deferred until the pause ends. */
  refuseDuringPause?: boolean | undefined;
  /** How long to wait for the result. The default is 30 seconds. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

interface FetchNowNotes {
  /** Present when the URL redirects, so that `record` may be of another. */
  redirected?: true;
  /** Present when it is waiting or deferred, and its host takes no request before this time. */
  notBefore?: string;
  /** Present when robots.txt refuses it: when the stored copy of that file was fetched. */
  robotsFetchedAt?: string;
}

export type FetchNowResult =
  /** Nothing was queued. */
  | { state: 'no-worker' | 'paused' }
  /** Nor here. `until` is present when the site has asked for a pause. */
  | { state: 'rejected'; reason: string; detail: string; until?: string }
  /** `waiting` stays queued. `record` is of the URL where its redirects end, as far as they have been followed. */
  | ({ state: 'done' | 'waiting'; record: CrawlRecord; detail: string | null } & FetchNowNotes);

export interface FetchSiteOptions {
  /** How many pages to fetch. The default is 25. */
  maxPages?: number | undefined;
  /** How many links to follow from the first page. By default any number. */
  maxDepth?: number | undefined;
  /** `site` is the default. `path` keeps to the first page's folder. */
  scope?: 'site' | 'path' | undefined;
  /** Fetch stored pages again. By default only their links are read, so that a second call goes on from the first. */
  refresh?: boolean | undefined;
  /** How long it may take. The default is a minute. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface SiteSummary {
  ended: 'done' | 'max-pages' | 'max-time' | 'stopped' | 'paused';
  /** The URLs that this call asked for, or where their redirects end. Those still `queued` stay for a later run. */
  pages: (Enqueued & { title: string | null })[];
  /** Pages that were in the store already, and were not asked for. */
  known: number;
  /** Links that were found and not reached. It stops at 100,000. */
  left: number;
}

export interface KeptSetting {
  name: string;
  /** As a user would write it, without secrets. */
  value: unknown;
  /** False when this is the default. */
  kept: boolean;
}

/** The part of a crawl that adds work and does it. */
export interface CrawlApi {
  /** Adds seeds, and stores the settings passed to `openCrawl`. It fetches nothing. */
  seed(seeds?: Iterable<Seed>, options?: SeedOptions): Promise<SeedSummary>;
  /** Reads a text of up to 1,000 seeds as a seed file, adds the usable ones, and says what became of each line. */
  seedFromText(text: string): Promise<SeedReport>;
  /** These URLs stop being seeds, and a site with no seed left goes out of scope. Stored pages stay. */
  removeSeeds(seeds?: Iterable<Seed>, options?: SeedOptions): Promise<SeedSummary>;
  /** Adds URLs to the frontier, and says what became of each. If one is no URL, none is added. */
  enqueue(urls: readonly string[], options?: EnqueueOptions): Promise<Enqueued[]>;
  /** Puts a URL at the front of its host's queue, fetched before or not, and waits for a running worker's result. */
  fetchNow(url: string, options?: FetchNowOptions): Promise<FetchNowResult>;
  /**
   * Fetches and stores part of a site, nearest pages first, without bringing the site into scope.
   * If no worker is running it does the work itself, and leaves the rest of the queue alone.
   */
  fetchSite(url: string, options?: FetchSiteOptions): Promise<SiteSummary>;
  /** Works, and yields each page once it is committed. A slow loop slows the crawl, and `break` stops it cleanly. */
  run(options?: RunOptions): AsyncGenerator<Page, void>;
  /** Works without yielding pages. With the `workers` option it starts that many processes. */
  work(options?: WorkOptions): Promise<WorkSummary>;
  /** Runs the `extract` hook again over the stored pages, with no request. The feed tells of each new result. */
  reextract(options?: ReextractOptions): Promise<ReextractSummary>;
  settings(): Promise<KeptSetting[]>;
  /** Returns stored settings to their defaults. */
  unsetSettings(names: readonly string[]): Promise<void>;
}
