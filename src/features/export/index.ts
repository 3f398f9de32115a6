export type { Column, Extra } from './columns.ts';
export { type ExtraOptions, type Extras, extrasReader, NO_TEXT } from './extras.ts';
export { type Findings, type MarkdownChoices, startReading } from './extras-task.ts';
export type { Folder } from './folder.ts';
export { destinationOf, streamDestination, writeFolder } from './output.ts';
export { recordsFor, writeRecords } from './records.ts';
export type * from './types.ts';
export { cdxjLine } from './warc/cdxj.ts';
export {
  type Entry,
  type EntryOptions,
  fullRecord,
  heldRecord,
  MAX_HELD_BYTES,
  REVISIT_PROFILES,
  UNPLACED,
} from './warc/entry.ts';
export { inChunks, LineSorter } from './warc/line-sorter.ts';
export { capturedAt, versionEntry } from './warc/version-entries.ts';
export { digestOf, readForDigests } from './warc/warc-body.ts';
export { warcEncoder, warcEntries } from './warc/warc-export.ts';
export { type Emit, writeParts } from './write-parts.ts';
