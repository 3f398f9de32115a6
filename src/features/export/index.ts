export { type ExtraOptions, type Extras, extrasReader } from './extras.ts';
export type { Folder } from './folder.ts';
export { destinationOf, writeFolder } from './output.ts';
export type * from './types.ts';
