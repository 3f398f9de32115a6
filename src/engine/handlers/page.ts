import { hash as digest } from 'node:crypto';
import { bodyToStore } from '../../blobs/warc/body-to-store.ts';
import { mediaTypeOf } from '../../core/content-type.ts';
import { MAX_LINKS_PER_PAGE, MAX_URL_LENGTH } from '../../core/limits.ts';
import { type HeaderList, headerValue, headerValues, type ResponseHead } from '../../core/response.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { storableText } from '../../core/text.ts';
import type { DecodedBody } from '../../http/codecs/decode-body.ts';
import { decodeText } from '../../parse/charset.ts';
import { type DocumentReader, htmlReader, readerFor, textReader } from '../../parse/document-readers.ts';
import { robotsDirectives } from '../../parse/html/robots-rules.ts';
import type { ParsedDocument } from '../../parse/read-page.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import { parseUrl } from '../../url/parse-url.ts';
import {
  type Content,
  type HandlerResult,
  type PageStep,
  TRY_AGAIN,
  type VisitContext,
  type VisitOutcome,
} from '../handler.ts';
import type { Task } from '../host/host-queue.ts';
import { skip } from '../rules/crawl-rules.ts';
import { hookFailure } from '../rules/link-hooks.ts';
import { fetchedPage, runExtractHook } from '../visit/extract.ts';
import { badResponse } from '../visit/failures.ts';
import { hasNoNewText } from '../visit/traps.ts';
import { withBinaryParsed, withProblem } from './binary-body.ts';
import { hasSameContent, textHashOf } from './compare-versions.ts';
import { baseOf, enqueuePageLinks } from './page-links.ts';

const SENDABLE = /^[ -~]{1,500}$/;
export const CUT_SHORT = 'the body was cut short';

/** A body after sniffing and parsing. */
export interface Page {
  reader: DocumentReader | undefined;
  /** As its header gives it. */
  type: string | null;
  body: Buffer;
  headers: HeaderList;
  /** Null if no reader accepts it, or if it is binary and has not been through `withBinaryParsed`. */
  parsed: ParsedDocument | null;
  directives: ReturnType<typeof robotsDirectives>;
  /** The hash of the reply that it was rendered from, if it was. */
  replyHash?: string;
}

export type PageReply = Pick<Content, 'response' | 'truncated' | 'fetchedAt' | 'address'>;

type Findings = ReturnType<PageStep>[];

/** Reads a body that has just been parsed: look for a trap, run the extensions' steps, decide what to store, enqueue its links. */
export async function readParsedPage(
  visit: VisitContext,
  content: PageReply,
  decoded: DecodedBody,
  page: Page,
): Promise<HandlerResult> {
  const { task, host } = visit;
  const { parsed } = page;
  if (!isWanted(visit.rules.settings, page)) {
    return decoded.damaged
      ? unreadable(task, content.response)
      : unwanted(page.reader?.mediaType(page.type) ?? page.type);
  }
  if (page.reader?.isBinary && !parsed) {
    const read = await withBinaryParsed(visit, page);
    return read ? withProblem(await readParsedPage(visit, content, decoded, read), read) : TRY_AGAIN;
  }
  const isWeak = hasWeakLinks(visit, page);
  const onLimit = (loss: string): void =>
    visit.notify({ level: 'warning', code: 'page-limit', message: `${task.url}: ${loss}.` });
  if (parsed?.hasMoreLinks) onLimit(`only its first ${MAX_LINKS_PER_PAGE.toLocaleString('en')} links are followed`);
  if (parsed?.needsScript && !visit.renderer) host.counts.shells++;
  const findings = runPageSteps(visit, page, onLimit);
  const optOut = visit.skipIfOptedOut(parsed?.signals ?? []);
  const result = skipIfNoindex(page) ?? optOut ?? (await storeIfChanged(visit, content, decoded, page, findings));
  if (result.outcome === 'try-again') return result;
  if (mayFollow(page)) enqueuePageLinks(visit, page.parsed, page.headers, isWeak);
  if (result.version !== 'remove') for (const found of findings) await found.apply();
  return result;
}

/** Enqueues what the stored version of a page leads to. False when its body cannot be read. */
export async function enqueueStoredLinks(visit: VisitContext): Promise<boolean> {
  const stored = await visit.readStored();
  if (!stored) return false;
  await enqueueLinksOf(visit, await parseAnyPage(stored.body, stored.headers));
  return true;
}

export async function enqueueLinksOf(visit: VisitContext, page: Page): Promise<void> {
  if (mayFollow(page)) enqueuePageLinks(visit, page.parsed, page.headers, hasWeakLinks(visit, page));
  for (const found of runPageSteps(visit, page)) await found.apply();
}

export function parsePage(body: Buffer, headers: HeaderList): Page {
  const typeHeader = headerValue(headers, 'content-type');
  const type = mediaTypeOf(typeHeader);
  const reader = readerFor(type, body);
  const parsed = reader && !reader.isBinary ? reader.parse(body, typeHeader) : null;
  return { reader, type, body, headers, parsed, directives: robotsDirectives(headerValues(headers, 'x-robots-tag')) };
}

/** Like `parsePage`, but it also waits for a binary body to be parsed. It rejects only if `signal` aborts. */
export async function parseAnyPage(body: Buffer, headers: HeaderList, signal?: AbortSignal): Promise<Page> {
  const page = parsePage(body, headers);
  return page.reader?.isBinary ? { ...page, parsed: await page.reader.parse(body, null, { signal }) } : page;
}

/** HTML and text always are. Any other body needs `--accept` for its stated type, or for the type that it turns out to have. */
function isWanted(settings: Settings, { reader, type }: Page): boolean {
  if (reader === htmlReader || reader === textReader || isAccepted(settings, type)) return true;
  return reader !== undefined && isAccepted(settings, reader.mediaType(type));
}

const hasWeakLinks = ({ host, task }: VisitContext, { reader, parsed }: Page): boolean =>
  reader === htmlReader && hasNoNewText(host, task, parsed as ParsedDocument);

const mayFollow = (page: Page): page is Page & { parsed: ParsedDocument } =>
  page.parsed !== null && !page.parsed.nofollow && !page.directives.nofollow;

function runPageSteps(visit: VisitContext, { reader, body, parsed }: Page, onLimit?: (loss: string) => void): Findings {
  if (reader !== htmlReader || !parsed || visit.pageSteps.length === 0) return [];
  const html = decodeText(body, parsed.charset);
  return visit.pageSteps.map((step) => step(visit, html, onLimit));
}

function skipIfNoindex({ parsed, directives }: Page): VisitOutcome | null {
  if (!parsed?.noindex && !directives.noindex) return null;
  const source = directives.noindex ? 'X-Robots-Tag header' : 'robots meta tag';
  return { ...skip('noindex', `its ${source} says noindex`), version: 'remove' };
}

async function storeIfChanged(
  visit: VisitContext,
  content: PageReply,
  decoded: DecodedBody,
  page: Page,
  findings: Findings,
): Promise<HandlerResult> {
  const { task, clock } = visit;
  const { response, truncated, fetchedAt, address } = content;
  const { reader, body, parsed } = page;
  const hash = digest('sha256', body, 'hex');
  // Drop the validators of a truncated body, or a 304 would prevent a full download.
  const validators = truncated ? { etag: null, lastModified: null } : validatorsOf(response);
  const hasSameBytes = hash === task.contentHash;
  const textHash = parsed && textHashOf(parsed, hasSameBytes, truncated);
  const unchanged: VisitOutcome = { outcome: 'unchanged', textHash, ...validators };
  const isAsRendered = (page.replyHash === undefined) === (task.replyHash === null);
  if (hasSameBytes && isAsRendered) return unchanged;
  if (truncated && task.contentHash !== null) return { outcome: 'dead', reason: 'reset', detail: CUT_SHORT };
  const isWhollyRead = reader === htmlReader || (reader?.isBinary === true && !parsed?.problem);
  const isComparable = task.contentHash !== null && isWhollyRead && visit.rules.settings.changes === 'content';
  const isSame = isComparable && isAsRendered && (await hasSameContent(visit, parsed as ParsedDocument, findings));
  const { hooks } = visit.rules;
  if (isSame && !hooks.extract) return unchanged;

  const version = versionOf(visit, page, hash, truncated);
  if (hooks.extract) {
    try {
      const fetched = fetchedPage(visit, response, version, body);
      const data = await runExtractHook(hooks, fetched, clock, visit.signal);
      if (data === undefined) return TRY_AGAIN;
      version.data = data;
    } catch (error) {
      return hookFailure('extract', error);
    }
    if (isSame && version.data === (await visit.readStoredData())) return unchanged;
  }
  const record = { url: visit.target.url, fetchedAt, address, hash, head: response, truncated };
  const stored = { ...record, body: bodyToStore(response, decoded, truncated) };
  return { outcome: 'stored', reason: truncated ? 'truncated' : null, version, body: stored, ...validators };
}

function versionOf(
  visit: VisitContext,
  { reader, type, body, parsed, replyHash }: Page,
  hash: string,
  truncated: boolean,
): NewVersion {
  const contentType = reader ? reader.mediaType(type) : type;
  const canonical = parsed?.canonical
    ? parseUrl(parsed.canonical, baseOf(visit, parsed).url, parsed.charset)?.url
    : null;
  return {
    hash,
    textHash: parsed && textHashOf(parsed, true, truncated),
    contentType: contentType && storableText(contentType, 200),
    charset: reader?.isBinary ? null : (parsed?.charset ?? null),
    size: body.length,
    title: parsed?.title ?? null,
    description: parsed?.description ?? null,
    language: parsed?.language ?? null,
    canonical: canonical && canonical.length <= MAX_URL_LENGTH ? canonical : null,
    data: null,
    near: parsed?.fingerprint.near ?? null,
    location: null,
    ...(replyHash !== undefined && { reply: { hash: replyHash, location: null } }),
  };
}

export function isAccepted({ accept }: Settings, type: string | null): boolean {
  const family = `${type?.split('/')[0]}/*`;
  return accept.some((each) => each === type || each === family || each === '*/*');
}

export function validatorsOf({ headers }: ResponseHead): { etag: string | null; lastModified: string | null } {
  const sendable = (value: string | null): string | null => (value !== null && SENDABLE.test(value) ? value : null);
  return {
    etag: sendable(headerValue(headers, 'etag')),
    lastModified: sendable(headerValue(headers, 'last-modified')),
  };
}

export function unwanted(type: string | null): VisitOutcome {
  const name = storableText(type ?? 'application/octet-stream', 200);
  const detail = `its body is neither HTML nor text; --accept ${name} keeps it`;
  return { ...skip('content-type', detail), version: 'remove', isBodyUnread: true };
}

export function unreadable(task: Task, { headers }: ResponseHead): VisitOutcome {
  const label = storableText(headerValues(headers, 'content-encoding').join(', '), 100);
  return badResponse(task, `its compression${label && ` (${label})`} is damaged or not supported`);
}
