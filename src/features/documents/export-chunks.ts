import { readAhead } from '../../core/read-ahead.ts';
import type { CrawlRecord } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import {
  destinationOf,
  type ExportRequest,
  extrasReader,
  NO_TEXT,
  recordsFor,
  type Written,
  writeRecords,
} from '../export/index.ts';
import { chunkSizeOf, chunksOf } from './chunks.ts';
import type { Chunk } from './types.ts';

export async function exportChunks(context: CrawlContext, options: ExportRequest): Promise<Written> {
  const size = chunkSizeOf(options);
  const destination = destinationOf(context, options, true);
  const extras = extrasReader(await bodySourceOf(context), options, true);
  const records = await recordsFor(context, { ...options, all: false, unique: true });

  async function read(record: CrawlRecord): Promise<Chunk[]> {
    const { bytes, reading } = await extras.open(record);
    if (bytes === null) return [];
    const chunks = await chunksOf({ ...record, bytes }, size, reading);
    if (!chunks) reading.onLimit(NO_TEXT);
    return chunks ?? [];
  }
  async function* all(): AsyncGenerator<Chunk> {
    for await (const chunks of readAhead(records, read)) yield* chunks;
  }
  const written = await writeRecords(all(), { format: 'jsonl', columns: [] }, destination);
  if (!written.cutShort) extras.warnOfUnmatched();
  return written;
}
