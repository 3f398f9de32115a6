import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import type { CopyOptions, CopySummary } from './types.ts';

export type * from './types.ts';

/** The part of a crawl that copies a store. Neither changes the original, and workers may go on meanwhile. */
export interface BackupApi {
  /** Makes a folder store, as of one moment and with bodies of its own, in a new or empty folder. */
  backup(to: string): Promise<CopySummary>;
  /** Copies everything, frontier included, into PostgreSQL or Citus. Called again, it finishes a copy that was stopped. */
  copyTo(url: string, options?: CopyOptions): Promise<CopySummary>;
}

function api(context: CrawlContext): BackupApi {
  const load = () => import('./copy-store.ts');
  return {
    backup: (to) => context.finishBeforeClose(load().then((work) => work.backup(context, to))),
    copyTo: (url, options) => context.finishBeforeClose(load().then((work) => work.copyTo(context, url, options))),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends BackupApi {}
}

export const backup: Feature<BackupApi> = {
  api,
  commands: {
    backup: async () => ({ register: (await import('./commands.ts')).registerBackup }),
    copy: async () => ({ register: (await import('./commands.ts')).registerCopy }),
  },
};
