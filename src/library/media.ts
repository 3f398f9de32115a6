import type { CrawlContext } from './context.ts';

export type Media = object;

export function media(_context: CrawlContext): Media {
  return {};
}
