import { codeOf } from '../../core/errors.ts';
import type { RawResponse } from '../../core/response.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import { locateBody } from '../../store/frontier/contents.ts';
import type { Task } from '../host/host-queue.ts';
import type { WorkerState } from '../worker/worker-state.ts';

const LARGEST_STORED_BODY = 2 ** 30;

/** A URL's current version, with its decoded body. Null when it has none that can be read. */
export async function readStored(worker: WorkerState, task: Task): Promise<(RawResponse & { body: Buffer }) | null> {
  const place = task.contentHash === null ? undefined : await locateBody(worker.db, task.contentHash);
  if (!place) return null;
  try {
    const response = await (await worker.deps.blobs(place.tier)).read(place);
    return { ...response, body: decodeBody(response, LARGEST_STORED_BODY).body };
  } catch (error) {
    if (codeOf(error) !== 'body-unreadable') throw error;
    return null;
  }
}
