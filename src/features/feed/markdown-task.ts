import { mediaTypeOf } from '../../core/content-type.ts';
import { readerFor } from '../../parse/document-readers.ts';
import type { MarkdownOptions } from '../../parse/markdown/markdown.ts';
import { type Chunk, type ChunkSource, chunksOf } from '../documents/index.ts';

export interface MarkdownJob {
  source: ChunkSource;
  /** If it is given, the result has chunks instead of Markdown. */
  chunkSize?: number;
  options?: MarkdownOptions;
}

/** The server runs this in the page process, since converting a large page can take seconds. */
export async function run({
  source,
  chunkSize,
  options = {},
}: MarkdownJob): Promise<{ markdown?: string; chunks?: Chunk[] }> {
  if (chunkSize !== undefined) return { chunks: (await chunksOf(source, chunkSize, options)) ?? [] };
  const { url, bytes, contentType, charset } = source;
  const reader = readerFor(mediaTypeOf(contentType), bytes);
  return { markdown: await reader?.markdown({ bytes, charset: charset ?? 'utf-8' }, url, options) };
}
