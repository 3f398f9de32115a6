import type { CrawlContext } from './context.ts';
import { crawling } from './crawling.ts';
import type { Crawling } from './crawling-types.ts';
import { type Exporting, exporting } from './exporting.ts';
import { type Moving, moving } from './moving.ts';
import { type Reporting, reporting } from './reporting.ts';

/** One crawl, in one store. */
// biome-ignore format: one part a line
export interface Crawl extends
  Crawling,
  Reporting,
  Exporting,
  Moving {
  /** Stops any work, waits for its last commit, and closes the store. */
  close(): Promise<void>;
}

export function crawlOf(context: CrawlContext): Crawl {
  return {
    ...crawling(context),
    ...reporting(context),
    ...exporting(context),
    ...moving(context),
    close: context.close,
  };
}
