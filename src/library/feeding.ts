import type { CrawlContext } from './context.ts';
import type { Feeding } from './feeding-types.ts';

export type * from './feeding-types.ts';

export function feeding(context: CrawlContext): Feeding {
  return {
    async *feed(options = {}) {
      yield* (await import('./feeding-reader.ts')).readFeed(context, options);
    },
    changes: async (options = {}) => (await import('./feeding-reader.ts')).readPage(context, options),
    seekFeed: async (consumer, cursor) => (await import('./feeding-reader.ts')).seek(context, consumer, cursor),
    relayFeed: async (options) => (await import('./feeding-relay.ts')).relay(context, options),
  };
}
