import type { Mark } from '../../core/marks.ts';

export interface SearchResult {
  url: string;
  /** For a media file, its alt text or else its caption. */
  title: string | null;
  /** One line of plain text around the best match. */
  snippet: string;
  /** With the option `marks`: where the title and the snippet match the query. */
  marks?: { title: Mark[]; snippet: Mark[] };
}

export interface SearchOptions {
  /** Only this host, or these. `name:port` selects one port. */
  host?: string | readonly string[];
  /** `pages` (the default), or `media`, which goes by alt text, captions and file names. */
  in?: 'pages' | 'media';
  /** 10 by default. */
  limit?: number;
  /** How many results to skip. */
  offset?: number;
  /** Give each result its `marks`. */
  marks?: boolean;
  /** Stops the wait for the index. What was indexed until then is kept. */
  signal?: AbortSignal;
}

/** The part of a crawl that finds pages by their words. */
export interface SearchApi {
  /**
   * The best matches first. Any text is a valid query: a page must hold every word, and double quotes make a phrase.
   * It first brings the index up to date.
   */
  search(query: string, options?: SearchOptions): Promise<SearchResult[]>;
}
