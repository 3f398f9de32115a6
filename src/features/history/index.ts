export { type ArchiveOptions, checkArchiveOptions, runArchive } from './archive.ts';
export { archiveOptions } from './commands/archive.ts';
