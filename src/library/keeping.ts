import type { CrawlContext } from './context.ts';

export type Keeping = object;

export function keeping(_context: CrawlContext): Keeping {
  return {};
}
