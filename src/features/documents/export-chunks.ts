import type { CrawlRecord } from '../../core/record.ts';
import { mapBodies } from '../../feature-support/body-tasks/map-bodies.ts';
import type { RunTask } from '../../feature-support/body-tasks/task.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import {
  destinationOf,
  type ExportRequest,
  extrasReader,
  recordsFor,
  type Written,
  writeRecords,
} from '../export/index.ts';
import { chunkSizeOf } from './chunks.ts';
import { task } from './chunks-task.ts';
import type { Chunk } from './types.ts';

export async function exportChunks(context: CrawlContext, options: ExportRequest): Promise<Written> {
  const size = chunkSizeOf(options);
  const destination = destinationOf(context, options, true);
  const extras = extrasReader(await bodySourceOf(context), options, true);
  const records = await recordsFor(context, { ...options, all: false, unique: true });

  function read(record: CrawlRecord, run: RunTask): Promise<Chunk[] | null> {
    const { url, title, contentType, charset } = record;
    const source = { url, title, contentType, charset };
    return extras.read(record, (body, choices, onLimit) => run(task, body, { source, size, choices }, onLimit));
  }
  async function* all(): AsyncGenerator<Chunk> {
    for await (const chunks of mapBodies(context, records, read, options)) yield* chunks ?? [];
  }
  const written = await writeRecords(all(), { format: 'jsonl', columns: [] }, destination);
  if (!written.cutShort) extras.warnOfUnmatched();
  return written;
}
