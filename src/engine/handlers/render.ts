// Reads a page, after an extension's renderer has had the chance to replace its document.
import { hash as digest } from 'node:crypto';
import { bodyToStore } from '../../blobs/warc/body-to-store.ts';
import type { LoadNote } from '../../core/record.ts';
import { storableText } from '../../core/text.ts';
import { type DecodedBody, decodedHead } from '../../http/codecs/decode-body.ts';
import { htmlReader } from '../../parse/document-readers.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { hasRoute, parseWithRoute, withRouteOf } from '../../url/routes.ts';
import { type HandlerResult, TRY_AGAIN, type VisitContext, type VisitOutcome } from '../handler.ts';
import type { PageSource, RenderResult } from '../renderer.ts';
import { retryOrGiveUp } from '../visit/failures.ts';
import { followRedirect, outcomeOfNonHttpRedirect } from '../visit/redirect.ts';
import { withBinaryParsed, withProblem } from './binary-body.ts';
import { enqueueLinksOf, enqueueStoredLinks, type Page, type PageReply, parsePage, readParsedPage } from './page.ts';

const MAX_LOAD_NOTES = 500;
const MAX_NOTE_LENGTH = 500;

const plainBody = (body: Buffer): DecodedBody => ({
  body,
  tooLarge: false,
  damaged: false,
  unreadable: false,
  coded: false,
});

function sourceIfWanted(visit: VisitContext, { response, truncated }: PageReply, page: Page): PageSource | null {
  const { renderer, task, target, rules } = visit;
  if (!renderer || truncated || page.reader !== htmlReader || !page.parsed) return null;
  const source = {
    url: withRouteOf(target, task.url).url,
    head: decodedHead(response),
    body: page.body,
    charset: page.parsed.charset,
    isRoute: hasRoute(task.url),
    wasRendered: task.replyHash !== null,
    isLastTry: task.attempts >= rules.settings.retries,
  };
  return renderer.wants(source, page.parsed) ? source : null;
}

/** Reads a 2xx body. */
export function readPageBody(visit: VisitContext, reply: PageReply, decoded: DecodedBody): Promise<HandlerResult> {
  const page = parsePage(decoded.body, reply.response.headers);
  const source = sourceIfWanted(visit, reply, page);
  return source ? renderPage(visit, reply, decoded, source) : readParsedPage(visit, reply, decoded, page);
}

/** After a 304, the stored reply gives the links, or is rendered again. Null when the whole page is needed. */
export async function readUnchangedPage(visit: VisitContext, unchanged: VisitOutcome): Promise<HandlerResult | null> {
  const stored = visit.signalsAreInDoubt ? null : await visit.readStored('reply');
  if (!stored) return null;
  const response = { ...decodedHead(stored), wire: stored.body };
  const reply = { response, truncated: false, fetchedAt: Math.floor(visit.clock.now()), address: null };
  const page = parsePage(stored.body, stored.headers);
  if (page.reader?.isBinary) {
    const read = await withBinaryParsed(visit, page);
    return read ? enqueueLinksOf(visit, read).then(() => withProblem(unchanged, read)) : TRY_AGAIN;
  }
  const source = sourceIfWanted(visit, reply, page);
  if (!source && visit.task.replyHash === null)
    return enqueueLinksOf(visit, page).then(() => visit.skipIfOptedOut() ?? unchanged);
  const decoded = plainBody(stored.body);
  const result = await (source
    ? renderPage(visit, reply, decoded, source)
    : readParsedPage(visit, reply, decoded, page));
  const hasContent = result.outcome === 'stored' || result.outcome === 'unchanged';
  return hasContent
    ? { ...result, etag: unchanged.etag ?? null, lastModified: unchanged.lastModified ?? null }
    : result;
}

/** The last note counts those that are left out. */
function notesToJson(loads: readonly LoadNote[]): string {
  const rest = { url: '', detail: `${loads.length - MAX_LOAD_NOTES} more are not listed` };
  return JSON.stringify(
    loads.length > MAX_LOAD_NOTES ? [...loads.slice(0, MAX_LOAD_NOTES), rest] : loads,
    (_, value) => (typeof value === 'string' ? storableText(value, MAX_NOTE_LENGTH) : value),
  );
}

async function renderPage(
  visit: VisitContext,
  reply: PageReply,
  decoded: DecodedBody,
  source: PageSource,
): Promise<HandlerResult> {
  const render = visit.renderer?.render;
  if (!render) {
    const message = `${visit.host.name} has pages to render, so it is left to a worker with the role "render".`;
    visit.notify({ level: 'info', code: 'left-to-renderer', message });
    visit.host.leaveToRenderer();
    return TRY_AGAIN;
  }
  const { interrupted } = visit.loader;
  const rendered = await render(visit, source);
  // A page that was blocked meanwhile is dropped, or it could be stored after a purge.
  if (interrupted.aborted || visit.rules.blocked(visit.task.target)) return TRY_AGAIN;
  const result = await readRendered(visit, reply, decoded, rendered);
  return result.outcome === 'try-again' || !rendered.loads ? result : { ...result, loads: notesToJson(rendered.loads) };
}

async function readRendered(
  visit: VisitContext,
  reply: PageReply,
  decoded: DecodedBody,
  rendered: RenderResult,
): Promise<HandlerResult> {
  const { task } = visit;
  if (rendered.type === 'document') return readDocument(visit, reply, decoded, Buffer.from(rendered.html));
  if (rendered.type === 'redirect') {
    const next = (visit.renderer?.followsRoutes ? parseWithRoute : parseUrl)(rendered.url);
    return next ? followRedirect(visit, next, false) : outcomeOfNonHttpRedirect(task, rendered.url);
  }
  const detail = storableText(rendered.detail, MAX_NOTE_LENGTH);
  const retry = rendered.type === 'retry' ? retryOrGiveUp(visit, task, 'unrendered', detail) : null;
  if (retry?.outcome === 'queued') return retry;
  return keepUnrendered(visit, reply, decoded, detail, retry?.outcome ?? 'failed');
}

async function keepUnrendered(
  visit: VisitContext,
  reply: PageReply,
  decoded: DecodedBody,
  detail: string,
  failure: VisitOutcome['outcome'] = 'failed',
): Promise<HandlerResult> {
  const why = { reason: 'unrendered', detail };
  if (visit.task.replyHash !== null) return enqueueStoredLinks(visit).then(() => ({ outcome: failure, ...why }));
  // What was parsed before lay in memory that other pages have used since.
  const result = await readParsedPage(visit, reply, decoded, parsePage(decoded.body, reply.response.headers));
  return result.outcome === 'stored' || result.outcome === 'unchanged' ? { ...result, ...why } : result;
}

async function readDocument(
  visit: VisitContext,
  reply: PageReply,
  decoded: DecodedBody,
  html: Buffer,
): Promise<HandlerResult> {
  if (html.length > visit.rules.settings.maxSize)
    return keepUnrendered(visit, reply, decoded, 'its rendered document is larger than --max-size');
  const { response, fetchedAt, address } = reply;
  const head = decodedHead(response, 'text/html; charset=utf-8');
  const hash = digest('sha256', decoded.body, 'hex');
  const page = { ...parsePage(html, head.headers), replyHash: hash };
  if (page.parsed) page.parsed.needsScript = false;
  const result = await readParsedPage(visit, { ...reply, response: { ...head, wire: html } }, plainBody(html), page);
  // A 304 must stand for the stored reply, since that is what would be rendered.
  if (result.outcome === 'unchanged' && hash !== visit.task.replyHash)
    return { ...result, etag: null, lastModified: null };
  if (result.outcome !== 'stored') return result;
  const body = bodyToStore(response, decoded, false);
  return {
    ...result,
    reply: { url: visit.target.url, fetchedAt, address, hash, head: response, truncated: false, body },
  };
}
