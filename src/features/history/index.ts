import type { MaintenanceDeps } from '../../store/maintenance/batches.ts';

export { runArchive } from './archive/archive.ts';
export { checkArchiveOptions } from './archive/options.ts';
export { deleteBodies, reclaimFiles } from './archive/reclaim.ts';
export { type ArchiveDeps, archiveDepsOf, inRun } from './archive/run.ts';
/** @internal */
export { archiveOptions } from './commands.ts';
export type { ArchiveOptions } from './types.ts';

declare module '../../feature-support/context.ts' {
  interface Contributions {
    /** Deletes its rows of history that ended by `before`, for `archive --keep`, and resolves to their number. */
    deleteOldRows?(deps: MaintenanceDeps, before: number): Promise<number>;
    /** Its tables that archiving must respect. */
    bodyTables?: {
      /** Has a row for each body (`content_hash`) that was made from another (`hash`), and is kept while that one is. */
      derived: string;
      /** Has a row (`id`) for each of its workers, whose latest blob file may still grow. */
      writers: string;
    };
  }
}
