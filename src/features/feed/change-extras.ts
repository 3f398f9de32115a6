// Adds to a change what `with` and `field` ask for.
import { codeOf, invalidUsage, messageOf } from '../../core/errors.ts';
import { markdownShapeOf } from '../../core/page-content.ts';
import type { CrawlRecord } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { inPageProcess } from '../../feature-support/page-process.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { itemsOf } from '../../store/read/selection.ts';
import { versionsByNumber } from '../../store/read/versions.ts';
import { type Chunk, chunkSizeOf } from '../documents/index.ts';
import { type ExtraOptions, extrasReader } from '../export/index.ts';
import type { ChangeRecord } from './change-records.ts';
import { run } from './markdown-task.ts';
import type { Change, ChangeExtraOptions } from './types.ts';

export async function extrasAdder(
  context: CrawlContext,
  options: ChangeExtraOptions,
): Promise<(record: ChangeRecord) => Promise<Change>> {
  const { pageProcessSignal } = options;
  const bodies = await bodySourceOf(context);
  const names = itemsOf(options.with).map((name) => name.toLowerCase());
  const chunkSize = names.includes('chunks') ? chunkSizeOf(options) : undefined;
  if (chunkSize === undefined && options.chunkSize !== undefined)
    throw invalidUsage('--chunk-size needs --with chunks.');
  const convertsMarkdown = pageProcessSignal !== undefined && names.includes('markdown');
  const others = names.filter((name) => name !== 'chunks' && !(convertsMarkdown && name === 'markdown'));
  const extras = extrasReader(
    bodies,
    { ...options, with: others as ExtraOptions['with'] },
    convertsMarkdown || chunkSize !== undefined,
  );

  async function convert(record: CrawlRecord, size?: number): ReturnType<typeof run> {
    const { bytes, reading } = await extras.open(record);
    if (bytes === null) return {};
    const { url, title, contentType, charset } = record;
    const job = { source: { url, title, contentType, charset, bytes }, chunkSize: size };
    return pageProcessSignal
      ? inPageProcess<typeof run>(
          'feed/markdown-task',
          { ...job, options: markdownShapeOf(options) },
          pageProcessSignal,
        )
      : run({ ...job, options: reading });
  }

  /** Null if that version has been deleted from the history, or its body is out of reach. */
  async function chunksOfVersion(record: ChangeRecord, version: number): Promise<Chunk[] | null> {
    if (version === 0) return [];
    const row = await rowByUrl(bodies.sql, record.url);
    const wanted = row && { host: row.host, key: row.key, version };
    const found = wanted && (await versionsByNumber(bodies.sql, [wanted]))(wanted);
    if (!found) return null;
    const { content_hash: contentHash, content_type: contentType, charset } = found;
    try {
      return (await convert({ ...record, contentHash, contentType, charset }, chunkSize)).chunks ?? [];
    } catch (error) {
      if (codeOf(error) === 'body-unreadable') return null;
      throw error;
    }
  }

  async function chunkFields(record: ChangeRecord): Promise<Pick<Change, 'chunks' | 'removedChunkIds'>> {
    const hasChunks = record.change !== 'removed' && record.duplicateOf === null;
    const chunks = (hasChunks && (await convert(record, chunkSize)).chunks) || [];
    // A page can lose its chunks without getting a new version, so the consumer may hold those of either.
    const lost = hasChunks || record.change === 'added' ? [] : await chunksOfVersion(record, record.version);
    const earlier = await chunksOfVersion(record, record.version - 1);
    if (!lost || !earlier) return { chunks, removedChunkIds: null };
    const removed = new Set([...earlier, ...lost].map(({ id }) => id));
    for (const { id } of chunks) removed.delete(id);
    return { chunks, removedChunkIds: [...removed] };
  }

  /** The body of a past version may be out of reach in cold storage. A later change supersedes it, so the feed goes on. */
  return async (record) => {
    try {
      return {
        ...(await extras.add(record)),
        ...(convertsMarkdown && { markdown: (await convert(record)).markdown ?? null }),
        ...(chunkSize !== undefined && (await chunkFields(record))),
      };
    } catch (error) {
      if (codeOf(error) !== 'body-unreadable') throw error;
      if ((await rowByUrl(bodies.sql, record.url))?.content_hash === record.contentHash) throw error;
      const message = `Version ${record.version} of ${record.url} comes without its body. ${messageOf(error)}`;
      context.notify({ level: 'warning', code: 'feed-body-unreadable', message });
      return {
        ...(await extras.add({ ...record, contentHash: null })),
        contentHash: record.contentHash,
        ...(convertsMarkdown && { markdown: null }),
        ...(chunkSize !== undefined && { chunks: null, removedChunkIds: [] }),
      };
    }
  };
}
