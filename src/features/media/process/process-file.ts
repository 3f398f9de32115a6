import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { BlobStore, BlobWriter, BodyRecord } from '../../../blobs/contract.ts';
import type { Clock } from '../../../core/clock.ts';
import { TreadlightError } from '../../../core/errors.ts';
import type { Sql } from '../../../store/database.ts';
import { type BodyLocation, locateBody } from '../../../store/frontier/contents.ts';
import { scratchError } from '../download/spool.ts';
import type { JobEnd, MediaJob } from '../tables/queue.ts';
import type { Rendered } from './renderer.ts';
import type { Rendition } from './rendition.ts';

export interface ProcessDeps {
  db: Sql;
  blobs(tier?: string | null): Promise<BlobStore>;
  clock: Clock;
  signal: AbortSignal;
}

/** Copies the job's file from the blob store into `folder`. */
export async function fetchOriginal(
  { db, blobs, signal }: ProcessDeps,
  job: MediaJob,
  folder: string,
): Promise<string> {
  const place = await locateBody(db, job.hash);
  if (!place) throw new TreadlightError('body-unreadable', 'The store no longer has the file.');
  const path = join(folder, 'original');
  const { body } = await (await blobs(place.tier)).openBody(place);
  await pipeline(body, createWriteStream(path), { signal }).catch((error: unknown) => {
    throw error instanceof TreadlightError || signal.aborted ? error : scratchError(error);
  });
  return path;
}

async function recordOf(
  original: string,
  { name, path, type }: Rendition,
  now: number,
): Promise<BodyRecord & { size: number }> {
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
    ...(locations[i] as BodyLocation),
    contentHash: hash,
    size,
  }));
  return { state: 'done', measures, renditions: stored, files };
}
