import { orWithTemporaryIndex } from '../../app/temporary-index.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { SearchApi, SearchOptions, SearchResult } from './types.ts';

export type { SearchApi, SearchOptions, SearchResult };

function api(context: CrawlContext): SearchApi {
  const search = async (query: string, options: SearchOptions): Promise<SearchResult[]> =>
    orWithTemporaryIndex(context, async (each) => (await import('./query.ts')).runSearch(each, query, options));
  return { search: (query, options = {}) => context.finishBeforeClose(search(query, options)) };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends SearchApi {}
}

export const search: Feature<SearchApi> = {
  api,
  commands: {
    search: () => import('./command.ts'),
  },
  extension: async () => ({ purge: (await import('./tables/entries.ts')).removeEntries }),
  rebuildableTables: /^search_/,
  job: async (context, run) => (await import('./job.ts')).startJob(context, run),
};
