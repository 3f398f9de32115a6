import { hash as digest } from 'node:crypto';
import { bodyToStore } from '../../blobs/warc/body-to-store.ts';
import { MAX_LINKS_PER_PAGE, MAX_SITEMAP_BYTES, MAX_URL_LENGTH } from '../../core/limits.ts';
import { headerValue, headerValues, type RawResponse, type ResponseHead } from '../../core/response.ts';
import { formatSize } from '../../core/settings/setting-values.ts';
import { storableText } from '../../core/text.ts';
import { fetchesAssets } from '../../features/media/download/kinds.ts';
import { type DecodedBody, decodeBody } from '../../http/codecs/decode-body.ts';
import type { FetchResult } from '../../http/transport.ts';
import { kindOf, mediaTypeOf } from '../../parse/content-type.ts';
import { type ParsedDocument, readPage, robotsDirectives } from '../../parse/read-page.ts';
import { looksLikeSitemap } from '../../parse/sitemap/sitemap.ts';
import { FLAG } from '../../policy/candidate.ts';
import { readData } from '../../store/frontier/read-data.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import { parseUrl } from '../../url/parse-url.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';
import { hookFailure } from '../rules/link-hooks.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { isAccepted, mayBeSitemap } from './body-plan.ts';
import { hasSameContent, textHashOf } from './compare-versions.ts';
import { extractData } from './extract.ts';
import { noSitemap, retryOrGiveUp } from './failures.ts';
import type { VisitOutcome } from './finish.ts';
import { baseOf, enqueuePageLinks } from './links.ts';
import { withRefreshLink } from './refresh-header.ts';
import { withScratch } from './scratch.ts';
import { visitSitemap } from './sitemaps.ts';
import { hasNoNewText } from './traps.ts';

type Fetched = FetchResult & { ok: true };

const SENDABLE = /^[ -~]{1,500}$/;
const CUT_SHORT = 'the body was cut short';

export function validatorsOf({ headers }: ResponseHead): { etag: string | null; lastModified: string | null } {
  const sendable = (value: string | null): string | null => (value !== null && SENDABLE.test(value) ? value : null);
  return {
    etag: sendable(headerValue(headers, 'etag')),
    lastModified: sendable(headerValue(headers, 'last-modified')),
  };
}

function unwanted(type: string | null): VisitOutcome {
  const name = storableText(type ?? 'application/octet-stream', 200);
  return { ...skip('content-type', `its body is neither HTML nor text; --accept ${name} keeps it`), version: 'remove' };
}

function unreadable(task: Task, { headers }: ResponseHead): VisitOutcome {
  const label = storableText(headerValues(headers, 'content-encoding').join(', '), 100);
  const detail = `its compression${label && ` (${label})`} is damaged or not supported`;
  return task.flags & FLAG.guess ? noSitemap(detail) : { outcome: 'failed', reason: 'bad-response', detail };
}

function versionOf(
  task: Task,
  hash: string,
  size: number,
  contentType: string | null,
  parsed: ParsedDocument | null,
  truncated: boolean,
): NewVersion {
  const canonical = parsed?.canonical
    ? parseUrl(parsed.canonical, baseOf(task, parsed).url, parsed.charset)?.url
    : null;
  return {
    hash,
    textHash: parsed && textHashOf(parsed, true, truncated),
    contentType: contentType && storableText(contentType, 200),
    charset: parsed?.charset ?? null,
    size,
    title: parsed?.title ?? null,
    description: parsed?.description ?? null,
    language: parsed?.language ?? null,
    canonical: canonical && canonical.length <= MAX_URL_LENGTH ? canonical : null,
    data: null,
    near: parsed?.fingerprint.near ?? null,
    place: null,
  };
}

async function readAsPage(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  fetched: Fetched,
  decoded: DecodedBody,
  fetchedAt: number,
): Promise<VisitOutcome | null> {
  const { response, truncated } = fetched;
  const { body } = decoded;
  const typeHeader = headerValue(response.headers, 'content-type');
  const type = mediaTypeOf(typeHeader);
  const kind = kindOf(type, body);
  const { settings } = worker.rules;
  if (kind === 'other' && !isAccepted(settings, type))
    return decoded.damaged ? unreadable(task, response) : unwanted(type);
  const parsed = kind === 'other' ? null : readPage(body, kind, typeHeader);
  const directives = robotsDirectives(headerValues(response.headers, 'x-robots-tag'));
  const hash = digest('sha256', body, 'hex');
  const isWeak = kind === 'html' && hasNoNewText(host, task, parsed as ParsedDocument);
  const embedding =
    kind === 'html' && fetchesAssets(settings) ? await import('../../features/media/download/embeds.ts') : null;
  const onLimit = (loss: string): void =>
    worker.notify({ level: 'warning', code: 'page-limit', message: `${task.url}: ${loss}.` });
  if (parsed?.hasMoreLinks) onLimit(`only its first ${MAX_LINKS_PER_PAGE.toLocaleString('en')} links are followed`);
  const embeds = parsed && embedding?.embedsOf(settings, task, body, parsed.charset, onLimit);
  if (parsed?.needsScript) host.counts.shells++;
  const withLinks = (verdict: VisitOutcome): VisitOutcome => {
    if (parsed && !parsed.nofollow && !directives.nofollow)
      enqueuePageLinks(worker, host, task, withRefreshLink(parsed, task, response.headers), isWeak);
    if (embeds && verdict.version !== 'remove') embedding?.enqueueEmbeds(worker, host, task, embeds);
    return verdict;
  };
  if (parsed?.noindex || directives.noindex) {
    return withLinks({
      ...skip(
        'noindex',
        directives.noindex ? 'its X-Robots-Tag header says noindex' : 'its robots meta tag says noindex',
      ),
      version: 'remove',
    });
  }
  // Validators of a part would keep the whole from ever being fetched.
  const validators = truncated ? { etag: null, lastModified: null } : validatorsOf(response);
  const hasSameBytes = hash === task.contentHash;
  const unchanged = (): VisitOutcome =>
    withLinks({ outcome: 'unchanged', textHash: parsed && textHashOf(parsed, hasSameBytes, truncated), ...validators });
  if (hasSameBytes) return unchanged();
  if (truncated && task.contentHash !== null) return withLinks({ outcome: 'dead', reason: 'reset', detail: CUT_SHORT });
  const isComparable = task.contentHash !== null && kind === 'html' && settings.changes === 'content';
  const isSame = isComparable && (await hasSameContent(worker, task, parsed as ParsedDocument, embeds ?? null));
  const { extract } = worker.rules.hooks;
  if (isSame && !extract) return unchanged();

  const contentType =
    kind === 'html' && !type?.includes('html') ? 'text/html' : (type ?? (kind === 'text' ? 'text/plain' : null));
  const version = versionOf(task, hash, body.length, contentType, parsed, truncated);
  if (extract) {
    try {
      const data = await extractData(worker, task, { status: response.status, version, body, isHtml: kind === 'html' });
      if (data === undefined) return null;
      version.data = data;
    } catch (error) {
      return withLinks(hookFailure('extract', error));
    }
    if (isSame && version.data === (await readData(worker.db, task))) return unchanged();
  }
  const url = task.requestUrl?.url ?? task.url;
  const record = { url, fetchedAt, address: fetched.address, hash, head: response, truncated };
  const stored = { ...record, body: bodyToStore(response, decoded, truncated) };
  return withLinks({ outcome: 'stored', reason: truncated ? 'truncated' : null, version, body: stored, ...validators });
}

/** Whether a body is a gzip file, such as sitemap.xml.gz, that breaks off. Such compression is not the reply's coding. */
function isCutGzipFile(response: RawResponse, body: Buffer): boolean {
  const asCoding = { ...response, headers: ['Content-Encoding', 'gzip'], wire: body };
  return body[0] === 0x1f && decodeBody(asCoding, MAX_SITEMAP_BYTES).damaged;
}

async function unpackAndRead(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  fetched: Fetched,
  fetchedAt: number,
  room?: Buffer,
): Promise<VisitOutcome | null> {
  const { response } = fetched;
  const { maxSize } = worker.rules.settings;
  const type = mediaTypeOf(headerValue(response.headers, 'content-type'));
  const decoded = decodeBody(response, mayBeSitemap(task, type) ? Math.max(maxSize, MAX_SITEMAP_BYTES) : maxSize, room);
  const { body } = decoded;
  if (decoded.unreadable && !fetched.truncated) return unreadable(task, response);
  const isSitemap = task.kind === 'sitemap' || (hasSeedRights(task) && looksLikeSitemap(body, task.url));
  // On a reply that ends with its connection, only the compression shows that a part is missing.
  const isDamaged = decoded.damaged || (isSitemap && isCutGzipFile(response, body));
  const truncated = fetched.truncated || (isDamaged && !decoded.tooLarge);
  if (truncated) {
    // A guessed sitemap has no retries, but this one has been seen to exist.
    const flags = isSitemap && looksLikeSitemap(body, task.url) ? task.flags & ~FLAG.guess : task.flags;
    const detail = fetched.truncated ? CUT_SHORT : 'its compression was cut short or damaged';
    const verdict = retryOrGiveUp(worker, { ...task, flags }, 'reset', detail);
    if (verdict.outcome !== 'dead' || (body.length === 0 && !decoded.tooLarge)) return verdict;
  }
  if (isSitemap) {
    const verdict = await visitSitemap(worker, host, task, body);
    if (verdict) return truncated ? { ...verdict, detail: `${verdict.detail}; ${CUT_SHORT}` } : verdict;
    if (task.flags & FLAG.guess || (task.kind === 'sitemap' && (type !== 'text/html' || !task.inScope)))
      return noSitemap('its body is no sitemap');
  }
  if (decoded.tooLarge || body.length > maxSize) {
    return { outcome: 'failed', reason: 'too-large', detail: `larger than --max-size ${formatSize(maxSize)}` };
  }
  if (decoded.unreadable) return unreadable(task, response);
  return readAsPage(worker, host, task, { ...fetched, truncated }, decoded, fetchedAt);
}

/** What a 2xx reply comes to. Null when the worker stopped before it was read. */
export async function readBody(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  fetched: Fetched,
  fetchedAt: number,
): Promise<VisitOutcome | null> {
  const { response } = fetched;
  if (fetched.skipped) return unwanted(mediaTypeOf(headerValue(response.headers, 'content-type')));
  // A hook may keep its page for as long as it likes.
  if (worker.rules.hooks.extract) return unpackAndRead(worker, host, task, fetched, fetchedAt);
  return withScratch((room) => unpackAndRead(worker, host, task, fetched, fetchedAt, room));
}
