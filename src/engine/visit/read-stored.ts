import { codeOf } from '../../core/errors.ts';
import type { RawResponse } from '../../core/response.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import { decodeBody, decodedHead } from '../../http/codecs/decode-body.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import type { RecordedReply } from '../recorder.ts';
import type { Worker } from '../worker/worker.ts';

const LARGEST_STORED_BODY = 2 ** 30;

/** A stored reply with its body decoded. Null if that cannot be read. */
export async function readBody({ deps }: Worker, hash: string): Promise<(RawResponse & { body: Buffer }) | null> {
  const location = await deps.frontier.contents.locate(hash);
  if (!location) return null;
  try {
    const response = await (await deps.blobs(location.tier)).read(location);
    return { ...response, body: decodeBody(response, LARGEST_STORED_BODY).body };
  } catch (error) {
    if (codeOf(error) !== 'body-unreadable') throw error;
    return null;
  }
}

/** A recorded answer with its body decoded, if `isWanted` accepts it and it can be read now. */
export async function recallReply(
  worker: Worker,
  host: string,
  target: ParsedUrl,
  isWanted: (known: RecordedReply) => boolean,
): Promise<(RecordedReply & { response: RawResponse }) | null> {
  try {
    const known = await worker.state.revision.steps.recorder?.recall(host, target);
    if (!known || !isWanted(known)) return null;
    const wire = known.hash === null ? Buffer.alloc(0) : (await readBody(worker, known.hash))?.body;
    return wire ? { ...known, response: { ...decodedHead(known.head), wire } } : null;
  } catch (error) {
    if (!isOutage(error)) throw error;
    return null;
  }
}
