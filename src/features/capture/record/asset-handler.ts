import { hash as digest } from 'node:crypto';
import { bodyToStore } from '../../../blobs/warc/body-to-store.ts';
import { kindOf, mediaTypeOf } from '../../../core/content-type.ts';
import { headerValue } from '../../../core/response.ts';
import { formatSize } from '../../../core/settings/setting-values.ts';
import { storableText } from '../../../core/text.ts';
import type { Content, HandlerResult, ResourceHandler, VisitContext, VisitOutcome } from '../../../engine/handler.ts';
import { CUT_SHORT, isAccepted, unreadable, validatorsOf } from '../../../engine/handlers/page.ts';
import { retryOrGiveUp } from '../../../engine/visit/failures.ts';
import { chainOf } from '../../../engine/visit/redirect.ts';
import { type DecodedBody, decodeBody } from '../../../http/codecs/decode-body.ts';
import { detectCharset } from '../../../parse/charset.ts';
import { cssCharset } from '../../../parse/css/references.ts';
import { readerFor } from '../../../parse/document-readers.ts';

const HEADERS: [string, string][] = [['Accept', '*/*']];
const UNREAD = { textHash: null, title: null, description: null, language: null, canonical: null, data: null };

export const overMaxSize = ({ rules }: VisitContext): string =>
  `larger than --max-size ${formatSize(rules.settings.maxSize)}`;

/** A URL has one row, so a page of the crawl that is also named as an asset, as by a frame, must stay a page. */
function isPage({ task, rules }: VisitContext, type: string | null, body: Buffer): boolean {
  if (rules.rejectionOf(task.target, { ...task, kind: 'page' }, task.inScope)) return false;
  if (task.textHash !== null) return true;
  const isDocument =
    kindOf(type, body) === 'html' ||
    (isAccepted(rules.settings, type) && kindOf(type, body) === 'other' && readerFor(type, body) !== undefined);
  return isDocument && !rules.hooks.filter;
}

function charsetOf(header: string | null, body: Buffer): string | null {
  const type = mediaTypeOf(header);
  if (type === 'text/css') return cssCharset(body, header);
  return kindOf(type, body) === 'html' ? detectCharset(body, 'html', header) : null;
}

/** Stores a 2xx body as it is, whatever its type. */
export function storeAsset(
  visit: VisitContext,
  content: Content,
  decoded: DecodedBody = decodeBody(content.response, visit.rules.settings.maxSize),
): VisitOutcome {
  const { task, target } = visit;
  const { response, fetchedAt, address } = content;
  const { body } = decoded;
  if (decoded.tooLarge) return { outcome: 'failed', reason: 'too-large', detail: overMaxSize(visit) };
  if (decoded.unreadable && !content.truncated) return unreadable(task, response);
  if (content.truncated || decoded.damaged) return retryOrGiveUp(visit, task, 'reset', CUT_SHORT);
  const hash = digest('sha256', body, 'hex');
  if (hash === task.contentHash) return { outcome: 'unchanged', ...validatorsOf(response) };
  const header = headerValue(response.headers, 'content-type');
  const type = mediaTypeOf(header);
  const described = {
    contentType: type && storableText(type, 200),
    charset: charsetOf(header, body),
    size: body.length,
  };
  const stored = bodyToStore(response, decoded, false);
  return {
    outcome: 'stored',
    version: { ...UNREAD, ...described, hash, near: null, location: null },
    body: { url: target.url, fetchedAt, address, hash, head: response, truncated: false, body: stored },
    ...validatorsOf(response),
  };
}

export const assetHandler: ResourceHandler = {
  async visit(visit): Promise<HandlerResult> {
    const { task } = visit;
    const { maxSize } = visit.rules.settings;
    // It was stored as a page, and a 304 would not make it one again.
    if (task.textHash !== null) Object.assign(task, { etag: null, lastModified: null });
    const reply = await visit.fetch({ headers: HEADERS, plan: () => ({ maxBytes: maxSize }), reusesLoad: true });
    if (!reply.ok) {
      const { result } = reply;
      return result.outcome === 'failed' && result.reason === 'too-large'
        ? { ...result, detail: overMaxSize(visit) }
        : result;
    }
    const decoded = decodeBody(reply.response, maxSize);
    const type = mediaTypeOf(headerValue(reply.response.headers, 'content-type'));
    if (!isPage(visit, type, decoded.body)) return storeAsset(visit, reply, decoded);
    // It has passed no page budget, so the limit on nesting must go on to hold for the assets that it names.
    task.chain = JSON.stringify({ nesting: 0, ...chainOf(task) });
    return visit.readAsPage(reply);
  },
};
