import type { Page } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { ArchiveSummary } from './archive/plan.ts';
import type { ArchiveOptions } from './archive.ts';
import type { PageDiff } from './history.ts';
import type { PageVersion, VersionChoice } from './versions.ts';

export type { ArchiveOptions, ArchiveSummary, PageDiff, PageVersion, VersionChoice };

/** The part of a crawl that keeps the past. A URL or version that the store lacks is `not-found`. */
export interface HistoryApi {
  /** A URL's versions, oldest first. */
  history(url: string): Promise<PageVersion[]>;
  /** A page as it was at a time, or in the version with this number. */
  pageAt(url: string, at: VersionChoice): Promise<Page & { version: number }>;
  /** How the visible text changed. `to` is by default the newest version, and `from` the one before `to`. */
  diff(url: string, options?: { from?: VersionChoice; to?: VersionChoice }): Promise<PageDiff>;
  /** Moves old versions' bodies to cold storage, deletes older history, and frees the space. Workers may be running. */
  archive(options: ArchiveOptions): Promise<ArchiveSummary>;
}

function api(context: CrawlContext): HistoryApi {
  return {
    history: async (url) => (await import('./history.ts')).history(context, url),
    pageAt: async (url, at) => (await import('./history.ts')).pageAt(context, url, at),
    diff: async (url, options = {}) => (await import('./history.ts')).diff(context, url, options),
    archive: async (options) => (await import('./archive.ts')).runArchive(context, options),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends HistoryApi {}
}

export const history: Feature<HistoryApi> = {
  api,
  commands: {
    history: () => import('./commands/history.ts'),
    diff: () => import('./commands/diff.ts'),
    archive: () => import('./commands/archive.ts'),
  },
  routes: () => import('./routes.ts'),
};
