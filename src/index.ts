// This brings each feature's methods into the type `Crawl`.
import './app/features.ts';
import { crawlOf } from './app/crawl.ts';
import { openContext } from './app/open-context.ts';
import type { CrawlWith, DataOf } from './app/typed-data.ts';
import type { FetchedPage } from './core/hooks.ts';
import type { Crawl } from './feature-support/crawl.ts';
import type { CrawlOptions } from './feature-support/options.ts';

export { type ErrorCode, TreadlightError } from './core/errors.ts';
export type { FetchedPage, Hooks, Link } from './core/hooks.ts';
export type { Notice } from './core/notice.ts';
export type { PageElement } from './core/page-content.ts';
export type { Purpose } from './core/purposes.ts';
export type { CrawlRecord, Outcome, Page } from './core/record.ts';
export type { Audit, Block } from './features/complaints/feature.ts';
export type { RunOptions, Seed, SeedOptions, SeedSummary, WorkOptions, WorkSummary } from './features/crawl/types.ts';
export type { CycleStatus, Schedule, ScheduleOptions } from './features/cycles/types.ts';
export type { Chunk } from './features/documents/feature.ts';
export type { ExportOptions, ExportSummary } from './features/export/types.ts';
export type { Change, FeedChange, FeedOptions } from './features/feed/feature.ts';
export type { GetOptions, GotPage } from './features/get/feature.ts';
export type { ArchiveOptions, PageVersion } from './features/history/feature.ts';
export type { Explanation, RecordFilter, Status } from './features/inspect/feature.ts';
export type { PageLink } from './features/links/links.ts';
export type { MediaItem } from './features/media/feature.ts';
export type { SearchOptions, SearchResult } from './features/search/types.ts';
export type { Crawl, CrawlOptions, CrawlWith };

/** Opens a crawl whose pages have, as their `data`, what `extract` returns. */
export function openCrawl<Result>(
  options: Omit<CrawlOptions, 'extract'> & { extract(page: FetchedPage): Result },
): Promise<CrawlWith<DataOf<Result>>>;
/** Opens a crawl. A store that does not exist yet is made by the first call that writes to it. */
export function openCrawl(options?: CrawlOptions): Promise<Crawl>;
export async function openCrawl(options: CrawlOptions = {}): Promise<Crawl> {
  const context = openContext(options);
  await (options.create === false ? context.database() : context.exists());
  return crawlOf(context);
}
