export { type ArchiveOptions, checkArchiveOptions, runArchive } from './archive.ts';
export { archiveOptions } from './commands/archive.ts';

declare module '../../feature-support/context.ts' {
  interface Contributions {
    /** Its tables that archiving must respect. */
    bodyTables?: {
      /** Has a row for each body (`content_hash`) that was made from another (`hash`), and is kept while that one is. */
      derived: string;
      /** Has a row (`id`) for each of its workers, whose latest blob file may still grow. */
      writers: string;
    };
  }
}
