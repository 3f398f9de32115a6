import type { CrawlContext } from '../feature-support/context.ts';
import { type BackupApi, moving } from '../features/backup/feature.ts';
import { type ComplaintsApi, complaints } from '../features/complaints/feature.ts';
import { crawling } from '../features/crawl/feature.ts';
import type { CrawlApi } from '../features/crawl/types.ts';
import { type CyclesApi, cycling } from '../features/cycles/feature.ts';
import { type ExportApi, exporting } from '../features/export/feature.ts';
import { type FeedApi, feeding } from '../features/feed/feature.ts';
import { type HistoryApi, keeping } from '../features/history/feature.ts';
import { type InspectApi, reporting } from '../features/inspect/feature.ts';
import { type Serving, serving } from '../features/inspect/serving.ts';
import { type MediaApi, media } from '../features/media/feature.ts';
import { type SearchApi, searching } from '../features/search/feature.ts';

/** One crawl, in one store. */
// biome-ignore format: one part a line
export interface Crawl extends
  CrawlApi,
  InspectApi,
  CyclesApi,
  FeedApi,
  HistoryApi,
  MediaApi,
  SearchApi,
  ComplaintsApi,
  Serving,
  ExportApi,
  BackupApi {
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
