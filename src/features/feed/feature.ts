import type { Feature } from '../../feature-support/feature.ts';
import type { FeedApi } from './types.ts';

export type * from './types.ts';

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends FeedApi {}
}

export const feed: Feature<FeedApi> = {
  api: (context) => ({
    async *feed(options = {}) {
      yield* (await import('./reader.ts')).readFeed(context, options);
    },
    changes: async (options = {}) => (await import('./reader.ts')).readPage(context, options),
    seekFeed: async (consumer, cursor) => (await import('./reader.ts')).seek(context, consumer, cursor),
    relayFeed: async (options) => (await import('./relay.ts')).relay(context, options),
  }),
  commands: { feed: () => import('./command.ts') },
  routes: () => import('./routes.ts'),
};
