import type { CrawlContext } from './context.ts';

export type Complaints = object;

export function complaints(_context: CrawlContext): Complaints {
  return {};
}
