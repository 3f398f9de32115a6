import type { CrawlContext } from './context.ts';

export type Feeding = object;

export function feeding(_context: CrawlContext): Feeding {
  return {};
}
