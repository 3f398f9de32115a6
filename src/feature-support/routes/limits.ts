import type { MiddlewareHandler } from 'hono';
import { Problem } from './problems.ts';

const MAX_BODY_MB = 5;
export const MAX_BATCH = 1000;
export const MAX_WAIT_SECONDS = 120;

const MAX_BODY_BYTES = MAX_BODY_MB * 2 ** 20;

const tooLarge = (): Problem =>
  new Problem(413, 'too-large', `A request may be ${MAX_BODY_MB} MB at most. Send it in parts.`);

/**
 * A body that does not declare its length is counted as it is read. Hono's `bodyLimit` fails on such a body
 * unless the server replaces the global `Request`, which users' hooks in this process would see.
 */
async function countedCopy({ url, method, headers, body, signal }: Request): Promise<Request> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return new Request(url, { method, headers, signal, body: body && Buffer.concat(chunks) });
}

/** Lets through no body but JSON of a bounded size. */
export const limitBody: MiddlewareHandler = async (c, next) => {
  const length = Number(c.req.header('content-length') ?? 0);
  const isChunked = c.req.header('transfer-encoding') !== undefined;
  if (length > MAX_BODY_BYTES) throw tooLarge();
  if ((length > 0 || isChunked) && !/^application\/json\s*(;|$)/i.test(c.req.header('content-type') ?? '')) {
    throw new Problem(415, 'not-json', 'The body must be JSON. Send the header "Content-Type: application/json".');
  }
  if (isChunked) c.req.raw = await countedCopy(c.req.raw);
  await next();
};
