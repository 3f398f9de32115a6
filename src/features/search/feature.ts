import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { SearchApi } from './types.ts';

const api = (context: CrawlContext): SearchApi => ({
  search: (query, options = {}) =>
    context.finishBeforeClose(import('./query.ts').then((module) => module.search(context, query, options))),
});

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends SearchApi {}
}

export const search: Feature<SearchApi> = {
  api,
  commands: {
    search: () => import('./command.ts'),
  },
  routes: () => import('./routes.ts'),
  extension: async () => ({ purge: (await import('./tables/entries.ts')).removeEntries }),
  gauges: {
    help: {
      index_backlog: 'Changes that the search index lacks.',
      index_lag_seconds: 'The age of the oldest change that the search index lacks.',
    },
    async read(sql, now) {
      const lag = await (await import('./tables/lag.ts')).indexLag(sql);
      return { index_backlog: lag?.changes ?? 0, index_lag_seconds: Math.max(0, now - (lag?.oldestAt ?? now)) / 1000 };
    },
  },
  rebuildableTables: /^search_/,
  async job(context, run) {
    const { index, role } = await context.settings();
    // A worker with every role indexes if `--index` is set. One that was given the role by name always does.
    if (!(role.length === 0 ? index : role.includes('index'))) return null;
    const { keepIndexCurrent } = await import('./indexing.ts');
    return { run: () => keepIndexCurrent(context, run) };
  },
};
