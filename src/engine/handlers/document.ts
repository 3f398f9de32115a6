// Pages and sitemaps are read alike at first, since a seed may turn out to be a sitemap, and a sitemap a page.

import { mayBePage, mayBePdf, mediaTypeOf } from '../../core/content-type.ts';
import { MAX_SITEMAP_BYTES } from '../../core/limits.ts';
import { headerValue, type RawResponse, type ResponseHead } from '../../core/response.ts';
import { formatSize } from '../../core/settings/setting-values.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import type { BodyPlan } from '../../http/transport.ts';
import { looksLikeSitemap } from '../../parse/sitemap/sitemap.ts';
import { FLAG } from '../../policy/candidate.ts';
import { type Content, type HandlerResult, type ResourceHandler, TRY_AGAIN, type VisitContext } from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import { hasSeedRights } from '../rules/crawl-rules.ts';
import { retryOrGiveUp } from '../visit/failures.ts';
import { binaryParsed, hasBinaryBacklog } from './binary-body.ts';
import { CUT_SHORT, isAccepted, unreadable, unwanted } from './page.ts';
import { readPageBody, readUnchangedPage } from './render.ts';
import { readSitemapBody } from './sitemap.ts';

const SITEMAP_TYPE = /^(text|application)\/((rss\+|atom\+)?xml|(x-)?gzip)$/;
const SITEMAP_PATH = /sitemap|\.xml(\.gz)?($|\?)/i;

/** Bodies are decompressed into this one buffer. It is undefined while a visit is using it. */
let spareBuffer: Buffer | undefined = Buffer.allocUnsafeSlow(4 * 2 ** 20);

export const pageHandler: ResourceHandler = {
  async visit(visit) {
    while (hasBinaryBacklog()) await binaryParsed.wait();
    const reply = await visit.fetch({ plan: (head) => planBody(visit, head), reusesBuffer: true });
    if (reply.ok) return readDocument(visit, reply);
    const result = reply.result.outcome === 'unchanged' ? await readUnchangedPage(visit, reply.result) : reply.result;
    if (result) return result;
    // The stored body cannot be read, or the 304 leaves an opt-out in doubt, so ask for the whole page.
    const { task } = visit;
    Object.assign(task, { etag: null, lastModified: null, requestUrl: task.requestUrl ?? { url: task.url, hops: 0 } });
    return TRY_AGAIN;
  },
};

export const sitemapHandler: ResourceHandler = {
  async visit(visit) {
    const reply = await visit.fetch({ plan: (head) => planBody(visit, head) });
    return reply.ok ? readDocument(visit, reply) : reply.result;
  },
};

const typeOf = ({ headers }: ResponseHead): string | null => mediaTypeOf(headerValue(headers, 'content-type'));

function mayBeSitemap(task: Task, type: string | null): boolean {
  if (task.kind === 'sitemap') return true;
  return (
    hasSeedRights(task) &&
    type !== 'text/html' &&
    (SITEMAP_TYPE.test(type ?? '') || SITEMAP_PATH.test(task.target.path))
  );
}

function planBody({ task, rules: { settings } }: VisitContext, head: ResponseHead): BodyPlan {
  const type = typeOf(head);
  if (mayBeSitemap(task, type)) return { maxBytes: Math.max(MAX_SITEMAP_BYTES, settings.maxSize) };
  const isWanted =
    mayBePage(type) || isAccepted(settings, type) || (mayBePdf(type) && isAccepted(settings, 'application/pdf'));
  return isWanted ? { maxBytes: settings.maxSize } : { skip: true };
}

export async function readDocument(visit: VisitContext, content: Content): Promise<HandlerResult> {
  if (content.skipped) return unwanted(typeOf(content.response));
  // A hook may keep its page for as long as it likes, so it cannot borrow the buffer.
  const buffer = visit.rules.hooks.extract ? undefined : spareBuffer;
  if (buffer) spareBuffer = undefined;
  try {
    return await decodeAndRead(visit, content, buffer);
  } finally {
    if (buffer) spareBuffer = buffer;
  }
}

/** Whether a body is a gzip file, such as sitemap.xml.gz, that breaks off. Such compression is not the reply's coding. */
function isTruncatedGzipFile(response: RawResponse, body: Buffer): boolean {
  const asCoding = { ...response, headers: ['Content-Encoding', 'gzip'], wire: body };
  return body[0] === 0x1f && decodeBody(asCoding, MAX_SITEMAP_BYTES).damaged;
}

async function decodeAndRead(visit: VisitContext, content: Content, buffer?: Buffer): Promise<HandlerResult> {
  const { task } = visit;
  const { response } = content;
  const type = typeOf(response);
  const { maxSize } = visit.rules.settings;
  const maxBytes = mayBeSitemap(task, type) ? Math.max(maxSize, MAX_SITEMAP_BYTES) : maxSize;
  const decoded = decodeBody(response, maxBytes, buffer);
  const { body } = decoded;
  if (decoded.unreadable && !content.truncated) return unreadable(task, response);
  const isSitemap = task.kind === 'sitemap' || (hasSeedRights(task) && looksLikeSitemap(body, task.url));
  // On a reply that ends with its connection, only the compression shows that a part is missing.
  const isDamaged = decoded.damaged || (isSitemap && isTruncatedGzipFile(response, body));
  const truncated = content.truncated || (isDamaged && !decoded.tooLarge);
  if (truncated) {
    // A guessed sitemap has no retries, but this one has been seen to exist.
    const flags = isSitemap && looksLikeSitemap(body, task.url) ? task.flags & ~FLAG.guess : task.flags;
    const detail = content.truncated ? CUT_SHORT : 'its compression was cut short or damaged';
    const retry = retryOrGiveUp(visit, { ...task, flags }, 'reset', detail);
    if (retry.outcome !== 'dead' || (body.length === 0 && !decoded.tooLarge)) return retry;
  }
  if (isSitemap) {
    const read = await readSitemapBody(visit, body);
    if (read.reason === 'sitemap') return truncated ? { ...read, detail: `${read.detail}; ${CUT_SHORT}` } : read;
    if (task.flags & FLAG.guess || (task.kind === 'sitemap' && (type !== 'text/html' || !task.inScope))) return read;
  }
  if (decoded.tooLarge || body.length > maxSize) {
    return { outcome: 'failed', reason: 'too-large', detail: `larger than --max-size ${formatSize(maxSize)}` };
  }
  if (decoded.unreadable) return unreadable(task, response);
  return readPageBody(visit, { ...content, truncated }, decoded);
}
