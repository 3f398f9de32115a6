import { type Complaints, complaints } from './complaints/complaints.ts';
import type { CrawlContext } from './context.ts';
import { crawling } from './crawling/crawling.ts';
import type { Crawling } from './crawling/types.ts';
import { type Cycling, cycling } from './cycling/cycling.ts';
import { type Exporting, exporting } from './exporting/exporting.ts';
import { type Feeding, feeding } from './feeding/feeding.ts';
import { type Keeping, keeping } from './keeping/keeping.ts';
import { type Media, media } from './media/media.ts';
import { type Moving, moving } from './moving.ts';
import { type Reporting, reporting } from './reporting/reporting.ts';
import { type Searching, searching } from './searching/searching.ts';
import { type Serving, serving } from './serving/serving.ts';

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
