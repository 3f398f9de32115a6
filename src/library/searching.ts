import type { CrawlContext } from './context.ts';
import type { Searching } from './searching-types.ts';

export type * from './searching-types.ts';

export function searching(_context: CrawlContext): Searching {
  return { search: async () => [] };
}
