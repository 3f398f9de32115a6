import type { Sql } from '../../store/database.ts';
import type { UrlKey } from '../../store/read/url-keys.ts';
import type { Texts } from './tables/word-index.ts';

/** What `search --in media` knows of files. Without it, that search finds nothing. */
export interface SearchableMedia {
  /** By `key`: the title to show, and the texts to index. A URL that has no file is left out. */
  describe(sql: Sql, urls: readonly UrlKey[]): Promise<Map<string, { title: string | null; texts: Texts }>>;
  /** The URLs whose descriptions have changed. Each change is given again until it is forgotten. */
  readChanges(sql: Sql, limit: number): Promise<(UrlKey & { id: number })[]>;
  forgetChanges(tx: Sql, changes: readonly (UrlKey & { id: number })[]): Promise<unknown>;
}

declare module '../../feature-support/context.ts' {
  interface Contributions {
    searchableMedia?(): Promise<SearchableMedia>;
  }
}
