export type { Extra } from './columns.ts';
export { type ExtraOptions, type Extras, extrasReader, NO_TEXT } from './extras.ts';
export type { Folder } from './folder.ts';
export { destinationOf, writeFolder } from './output.ts';
export { recordsFor, writeRecords } from './records.ts';
export type * from './types.ts';
