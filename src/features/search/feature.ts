import { orWithTemporaryIndex } from '../../app/temporary-index.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { SearchApi, SearchOptions, SearchResult } from './types.ts';

export type { SearchApi, SearchOptions, SearchResult };

export function searching(context: CrawlContext): SearchApi {
  const search = async (query: string, options: SearchOptions): Promise<SearchResult[]> =>
    orWithTemporaryIndex(context, async (each) => (await import('./query.ts')).runSearch(each, query, options));
  return { search: (query, options = {}) => context.finishBeforeClose(search(query, options)) };
}
