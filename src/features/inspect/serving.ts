import type { CrawlContext } from '../../feature-support/context.ts';
import type { Serving } from './types.ts';

export type * from './types.ts';

export function serving(context: CrawlContext): Serving {
  const questions = () => import('./questions.ts');
  const queueing = () => import('../crawl/enqueue.ts');
  const listing = () => import('./record-listing.ts');
  return {
    checkUrls: async (urls) => (await questions()).checkUrls(context, urls),
    filterUrls: async (urls) => (await questions()).filterUrls(context, urls),
    listHosts: async (query = {}) => (await questions()).hostsOf(context, query),
    enqueue: async (urls, options = {}) => (await queueing()).enqueue(context, urls, options),
    fetchNow: async (url, options = {}) => (await queueing()).fetchNow(context, url, options),
    hasWorkers: async () => (await questions()).hasWorkers(await context.database()),
    parseHtml: async (html, url) => (await import('./parse.ts')).parseHtml(html, url),
    listRecords: async (query = {}) =>
      (await listing()).listRecords(await context.database(), query, context.clock.now()),
    latestRecords: async (options = {}) => (await listing()).latestRecords(await context.database(), options),
  };
}
