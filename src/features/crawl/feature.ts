import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { CrawlApi } from './types.ts';

export type { RunOptions } from './types.ts';

/** The engine is loaded only by the calls that need it, so that reports start quickly. */
function api(context: CrawlContext): CrawlApi {
  const { finishBeforeClose } = context;
  return {
    seed: (seeds, options) =>
      finishBeforeClose(import('./seeds/seeding.ts').then(({ seed }) => seed(context, seeds, options))),
    seedFromText: (text) =>
      finishBeforeClose(import('./seeds/seed-report.ts').then(({ seedFromText }) => seedFromText(context, text))),
    removeSeeds: (seeds, options) =>
      finishBeforeClose(import('./seeds/seeding.ts').then(({ removeSeeds }) => removeSeeds(context, seeds, options))),
    enqueue: async (urls, options = {}) => (await import('./enqueue.ts')).enqueue(context, urls, options),
    fetchNow: async (url, options = {}) => (await import('./fetch-now.ts')).fetchNow(context, url, options),
    fetchSite: (url, options = {}) =>
      finishBeforeClose(import('./fetch-site.ts').then(({ fetchSite }) => fetchSite(context, url, options))),
    work: (options) => finishBeforeClose(import('./working.ts').then(({ work }) => work(context, options))),
    async *run(options) {
      yield* (await import('./run-pages.ts')).runPages(context, options);
    },
    reextract: (options = {}) =>
      finishBeforeClose(import('./reextract.ts').then(({ reextract }) => reextract(context, options))),
    settings: async () => (await import('./stored-settings.ts')).listSettings(context),
    unsetSettings: async (names) => (await import('./stored-settings.ts')).unsetSettings(context, names),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends CrawlApi {}
}

export const crawl: Feature<CrawlApi> = {
  api,
  async checkWorker({ proxy, proxyFromEnv }) {
    if (proxy === null && !proxyFromEnv) return;
    const { ProxyChoice } = await import('../../http/proxies/proxy-choice.ts');
    new ProxyChoice(proxy, proxyFromEnv ? process.env : {});
  },
  commands: {
    crawl: () => import('./commands/crawl.ts'),
    seed: () => import('./commands/seed.ts'),
    work: () => import('./commands/work-and-report.ts'),
    reextract: () => import('./commands/reextract.ts'),
    settings: () => import('./commands/settings.ts'),
    demo: () => import('./commands/demo.ts'),
  },
  routes: () => import('./routes.ts'),
};
