export { type ChunkSource, chunkSizeOf, chunksOf } from './chunks.ts';
export type * from './types.ts';
