import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { BlobLocation, BlobWriter } from '../../../blobs/contract.ts';
import { TreadlightError } from '../../../core/errors.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import type { Database } from '../../../store/database.ts';
import { withBody } from '../../../store/read/bodies.ts';
import { scratchError } from '../download/spool.ts';
import type { JobEnd, MediaJob } from '../tables/queue.ts';
import type { Rendered, Rendition } from './rendition.ts';

export interface MediaDeps extends Pick<CrawlContext, 'blobs' | 'clock' | 'notify'> {
  db: Database;
  signal: AbortSignal;
}

/** Copies a stored body to the file `path`. */
export function copyOriginal({ db, blobs, signal }: MediaDeps, hash: string, path: string): Promise<void> {
  return withBody({ sql: db, blobs }, hash, async (store, location) => {
    const { body } = await store.openBody(location);
    await pipeline(body, createWriteStream(path), { signal }).catch((error: unknown) => {
      throw error instanceof TreadlightError || signal.aborted ? error : scratchError(error);
    });
  });
}

async function recordOf(original: string, { name, path, type }: Rendition, now: number) {
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of createReadStream(path)) {
    hash.update(chunk);
    size += chunk.length;
  }
  return {
    url: `urn:treadlight:rendition:${original}:${name}`,
    fetchedAt: Math.floor(now),
    address: null,
    hash: hash.digest('hex'),
    head: { status: 200, statusText: 'OK', headers: ['Content-Type', type] },
    truncated: false,
    body: { path, size },
    size,
  };
}

/** Makes the renditions durable in the blob store. */
export async function storeRenditions(
  writer: BlobWriter,
  job: MediaJob,
  { measures, renditions }: Rendered,
  now: number,
): Promise<JobEnd> {
  const records = await Promise.all(renditions.map((rendition) => recordOf(job.hash, rendition, now)));
  const { locations, files } = await writer.append(records);
  const stored = records.map(({ hash, size }, i) => ({
    ...(renditions[i] as Rendition),
    ...(locations[i] as BlobLocation),
    contentHash: hash,
    size,
  }));
  return { state: 'done', measures, renditions: stored, files };
}
