import type { CrawlContext } from './context.ts';

export type Serving = object;

export function serving(_context: CrawlContext): Serving {
  return {};
}
