import type { Page } from './record.ts';

export interface Link {
  url: string;
  foundOn: string | null;
  depth: number;
}

/** A page that has been fetched and read, and is not committed yet. */
export type FetchedPage = Pick<
  Page,
  | 'url'
  | 'host'
  | 'depth'
  | 'foundOn'
  | 'seed'
  | 'status'
  | 'contentType'
  | 'charset'
  | 'size'
  | 'title'
  | 'description'
  | 'language'
  | 'canonical'
  | 'contentHash'
  | 'body'
  | 'html'
  | 'text'
>;

/** A hook that throws fails that URL, not the crawl. */
export interface Hooks {
  /** Whether to follow a link. */
  filter?(link: Link): boolean;
  /** A higher number is fetched sooner. 1 is ordinary. */
  prioritize?(link: Link): number;
  /** JSON to keep as the record's `data`. It may be async. */
  extract?(page: FetchedPage): unknown;
}
