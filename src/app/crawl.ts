import type { CrawlContext } from '../feature-support/context.ts';
import { type Moving, moving } from '../features/backup/feature.ts';
import { type Complaints, complaints } from '../features/complaints/feature.ts';
import { crawling } from '../features/crawl/feature.ts';
import type { Crawling } from '../features/crawl/types.ts';
import { type Cycling, cycling } from '../features/cycles/feature.ts';
import { type Exporting, exporting } from '../features/export/feature.ts';
import { type Feeding, feeding } from '../features/feed/feature.ts';
import { type Keeping, keeping } from '../features/history/feature.ts';
import { type Reporting, reporting } from '../features/inspect/feature.ts';
import { type Serving, serving } from '../features/inspect/serving.ts';
import { type Media, media } from '../features/media/feature.ts';
import { type Searching, searching } from '../features/search/feature.ts';

/** One crawl, in one store. */
// biome-ignore format: one part a line
export interface Crawl extends
  Crawling,
  Reporting,
  Cycling,
  Feeding,
  Keeping,
  Media,
  Searching,
  Complaints,
  Serving,
  Exporting,
  Moving {
  /** Stops any work, waits for its last commit, and closes the store. */
  close(): Promise<void>;
}

export function crawlOf(context: CrawlContext): Crawl {
  return {
    ...crawling(context),
    ...reporting(context),
    ...cycling(context),
    ...feeding(context),
    ...keeping(context),
    ...media(context),
    ...searching(context),
    ...complaints(context),
    ...serving(context),
    ...exporting(context),
    ...moving(context),
    close: context.close,
  };
}
