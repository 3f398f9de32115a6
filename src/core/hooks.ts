import type { PageContent } from './page-content.ts';
import type { CrawlRecord } from './record.ts';

export interface Link {
  url: string;
  foundOn: string | null;
  depth: number;
}

// biome-ignore format: a list
type KnownOnFetching =
  | 'url' | 'host' | 'depth' | 'foundOn' | 'seed' | 'status' | 'contentType' | 'charset' | 'size' | 'title'
  | 'description' | 'language' | 'canonical' | 'contentHash';

/** A page that has been fetched and read, and is not committed yet. */
export interface FetchedPage extends Pick<CrawlRecord, KnownOnFetching>, PageContent {
  /** By their names in lower case. A hook gets them as they are. The promise lets a stored `Page` stand in. */
  readonly headers: Record<string, string> | Promise<Record<string, string>>;
}

/** A hook that throws fails that URL, not the crawl. */
export interface Hooks {
  /** Whether to follow a link. */
  filter?(link: Link): boolean;
  /** A higher number is fetched sooner. 1 is ordinary. */
  prioritize?(link: Link): number;
  /** JSON to keep as the record's `data`. It may be async. */
  extract?(page: FetchedPage): unknown;
}
