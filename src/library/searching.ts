import type { CrawlContext } from './context.ts';

export type Searching = object;

export function searching(_context: CrawlContext): Searching {
  return {};
}
