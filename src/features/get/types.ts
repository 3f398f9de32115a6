import type { PageContent } from '../../core/page-content.ts';
import type { CrawlRecord } from '../../core/record.ts';

export interface GetOptions {
  /** Replaces the crawl's setting, for this page. */
  render?: 'off' | 'auto' | 'always' | undefined;
  /**
   * Whether the `header` values go to this URL's site. By default they do, unless the store has headers of its own:
   * those are for the sites of its seeds. Pass false for a URL that somebody else has chosen.
   */
  sendHeaders?: boolean | undefined;
  /** Rejects the call with its reason. */
  signal?: AbortSignal | undefined;
}

// biome-ignore format: a list
type AsInRecords =
  | 'url' | 'finalUrl' | 'status' | 'fetchedAt' | 'hasContent' | 'contentType' | 'charset' | 'size' | 'title'
  | 'description' | 'language' | 'canonical' | 'rendered' | 'optOuts';

export interface GotFields extends Pick<CrawlRecord, AsInRecords> {
  /** Why it has no content, or not all of it: a reason as in records, or `paused` or `busy`. */
  reason: string | null;
  detail: string | null;
  /** Whether it is an empty shell that rendering would fill. */
  needsScript: boolean;
}

/** A page that is in memory only. Its methods reject when it has no content. It prints as its fields. */
export interface GotPage extends GotFields, PageContent {
  /** By their names in lower case. */
  readonly headers: Record<string, string>;
}

/** The part of a crawl that fetches a page and stores nothing. */
export interface GetApi {
  /**
   * Fetches one page and follows its redirects, with or without a running worker. The store's delays, robots.txt,
   * blocks and pause hold. If no store was named and none exists, a small cache for the user takes its place.
   */
  get(url: string, options?: GetOptions): Promise<GotPage>;
}
