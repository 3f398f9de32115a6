import type { CrawlContext } from './context.ts';

export type Cycling = object;

export function cycling(_context: CrawlContext): Cycling {
  return {};
}
