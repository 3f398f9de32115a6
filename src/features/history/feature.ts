import type { Page } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { ArchiveOptions, ArchiveSummary, PageDiff, PageVersion, VersionChoice } from './types.ts';

export type * from './types.ts';

/** The part of a crawl that reads and archives past versions. A URL or version that the store lacks is `not-found`. */
export interface HistoryApi {
  /** A URL's versions, oldest first. */
  history(url: string): Promise<PageVersion[]>;
  /** A page as it was at a time, or in the version with this number. */
  pageAt(url: string, at: VersionChoice): Promise<Page & { version: number }>;
  /** How the visible text changed. `to` is by default the newest version, and `from` the one before `to`. */
  diff(url: string, options?: { from?: VersionChoice; to?: VersionChoice; marks?: boolean }): Promise<PageDiff>;
  /** Moves old versions' bodies to cold storage, deletes older history, and frees the space. Workers may be running. */
  archive(options: ArchiveOptions): Promise<ArchiveSummary>;
}

function api(context: CrawlContext): HistoryApi {
  return {
    history: async (url) => (await import('./versions.ts')).history(context, url),
    pageAt: async (url, at) => (await import('./versions.ts')).pageAt(context, url, at),
    diff: async (url, options = {}) => (await import('./versions.ts')).diff(context, url, options),
    archive: async (options) => (await import('./archive/archive.ts')).runArchive(context, options),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends HistoryApi {}
}

export const history: Feature<HistoryApi> = {
  api,
  commands: {
    history: async () => ({ register: (await import('./commands.ts')).registerHistory }),
    diff: async () => ({ register: (await import('./commands.ts')).registerDiff }),
    archive: async () => ({ register: (await import('./commands.ts')).registerArchive }),
  },
  routes: () => import('./routes.ts'),
};
