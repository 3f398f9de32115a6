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
  rebuildableTables: /^search_/,
  async job(context, run) {
    const { index, role } = await context.settings();
    // A worker with every role indexes if `--index` is set. One that was given the role by name always does.
    if (!(role.length === 0 ? index : role.includes('index'))) return null;
    const { keepIndexCurrent } = await import('./indexing.ts');
    return { run: () => keepIndexCurrent(context, run) };
  },
};
