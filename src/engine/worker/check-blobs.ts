import type { BlobStore } from '../../blobs/contract.ts';
import { TreadlightError } from '../../core/errors.ts';
import type { WorkerState } from './worker-state.ts';

/** Before a worker fetches what it could not keep: missing credentials, a wrong bucket, a folder that is not mounted. */
export async function checkBlobs({ db, rules }: WorkerState, blobs: BlobStore): Promise<void> {
  const place = rules.settings.blobs;
  if (place === null || place === 'db') return;
  const hasBodies = await db.get('SELECT 1 FROM files WHERE tier IS NULL LIMIT 1');
  for await (const _file of blobs.list()) return;
  if (!hasBodies) return;
  const remedy = place.startsWith('s3://') ? 'Check the S3 endpoint' : 'Mount that folder on this machine';
  const message = `This crawl keeps its bodies in ${place}, and none of them is there. ${remedy}, or restore them.`;
  throw new TreadlightError('missing-requirement', message);
}
