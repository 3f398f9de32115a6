import { type Crawl, crawlOf } from './library/crawl.ts';
import { openContext } from './library/open-context.ts';
import type { CrawlOptions } from './library/options.ts';

export type { Audit, Block } from './library/complaints/complaints.ts';
export type { RunOptions, Seed, SeedOptions, SeedSummary, WorkOptions, WorkSummary } from './library/crawling/types.ts';
export type { CycleStatus, Schedule, ScheduleOptions } from './library/cycling/types.ts';
export type { ExportOptions, ExportSummary } from './library/exporting/types.ts';
export type { Change, FeedChange, FeedOptions } from './library/feeding/feeding.ts';
export type { ArchiveOptions, PageVersion } from './library/keeping/keeping.ts';
export type { MediaItem, PageLink } from './library/media/media.ts';
export type { Explanation, RecordFilter, Status } from './library/reporting/reporting.ts';
export type { SearchOptions, SearchResult } from './library/searching/types.ts';
export { type ErrorCode, TreadlightError } from './model/errors.ts';
export type { FetchedPage, Hooks, Link } from './model/hooks.ts';
export type { Notice } from './model/notice.ts';
export type { CrawlRecord, Outcome, Page } from './model/record.ts';
export type { Crawl, CrawlOptions };

/** Opens a crawl. A store that does not exist yet is made by the first call that writes to it. */
export async function openCrawl(options: CrawlOptions = {}): Promise<Crawl> {
  const context = openContext(options);
  await (options.create === false ? context.database() : context.exists());
  return crawlOf(context);
}
