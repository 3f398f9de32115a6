import { hash as digest } from 'node:crypto';
import { keptBody } from '../../blobs/kept-body.ts';
import { kindOf, mediaTypeOf } from '../../content/content-type.ts';
import { decodeBody } from '../../content/decode-body.ts';
import { type PageFacts, readPage, robotsDirectives } from '../../content/read-page.ts';
import { looksLikeSitemap } from '../../content/sitemap.ts';
import { FLAG } from '../../frontier/candidate.ts';
import { MAX_SITEMAP_BYTES, MAX_URL_LENGTH } from '../../model/limits.ts';
import { headerValue, headerValues, type ResponseHead } from '../../model/response.ts';
import { formatSize } from '../../model/setting-values.ts';
import { storableText } from '../../model/text.ts';
import type { FetchResult } from '../../net/fetcher.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import { parseTarget } from '../../url/target.ts';
import type { HeldHost } from '../host/held-host.ts';
import type { Task } from '../host/host-queue.ts';
import { looksBeyondPages } from '../media/kinds.ts';
import { hasSeedRights, skip } from '../rules/crawl-rules.ts';
import { hookFailure } from '../rules/link-hooks.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { isAccepted, mayBeSitemap } from './body-plan.ts';
import { extractData } from './extract.ts';
import { noSitemap, retryOrGiveUp } from './failures.ts';
import type { Verdict } from './finish.ts';
import { baseOf, offerPageLinks } from './links.ts';
import { withScratch } from './scratch.ts';
import { visitSitemap } from './sitemaps.ts';
import { isBarren } from './traps.ts';

type Fetched = FetchResult & { ok: true };
type Decoded = ReturnType<typeof decodeBody>;

const SENDABLE = /^[ -~]{1,500}$/;

export function validatorsOf({ headers }: ResponseHead): { etag: string | null; lastModified: string | null } {
  const sendable = (value: string | null): string | null => (value !== null && SENDABLE.test(value) ? value : null);
  return {
    etag: sendable(headerValue(headers, 'etag')),
    lastModified: sendable(headerValue(headers, 'last-modified')),
  };
}

function unwanted(type: string | null): Verdict {
  const name = storableText(type ?? 'application/octet-stream', 200);
  return { ...skip('content-type', `its body is neither HTML nor text; --accept ${name} keeps it`), version: 'remove' };
}

function versionOf(
  task: Task,
  hash: string,
  size: number,
  contentType: string | null,
  facts: PageFacts | null,
): NewVersion {
  const canonical = facts?.canonical ? parseTarget(facts.canonical, baseOf(task, facts).url, facts.charset)?.url : null;
  return {
    hash,
    textHash: facts?.print.textHash ?? null,
    contentType: contentType && storableText(contentType, 200),
    charset: facts?.charset ?? null,
    size,
    title: facts?.title ?? null,
    description: facts?.description ?? null,
    language: facts?.language ?? null,
    canonical: canonical && canonical.length <= MAX_URL_LENGTH ? canonical : null,
    data: null,
    near: facts?.print.near ?? null,
    place: null,
  };
}

async function readAsPage(
  worker: WorkerState,
  host: HeldHost,
  task: Task,
  fetched: Fetched,
  decoded: Decoded,
  fetchedAt: number,
): Promise<Verdict | null> {
  const { response, truncated } = fetched;
  const { body } = decoded;
  const typeHeader = headerValue(response.headers, 'content-type');
  const type = mediaTypeOf(typeHeader);
  const kind = kindOf(type, body);
  const { settings } = worker.rules;
  if (kind === 'other' && !isAccepted(settings, type)) return unwanted(type);
  const facts = kind === 'other' ? null : readPage(body, kind, typeHeader);
  const directives = robotsDirectives(headerValues(response.headers, 'x-robots-tag'));
  const hash = digest('sha256', body, 'hex');
  const isWeak = kind === 'html' && isBarren(host, task, facts as PageFacts);
  const embedding = kind === 'html' && looksBeyondPages(settings) ? await import('../media/embeds.ts') : null;
  const embeds = facts && embedding?.embedsOf(settings, task, body, facts.charset);
  const hasSameText = facts !== null && facts.print.textHash === task.textHash && !facts.needsScript;
  const isUnchanged =
    hash === task.contentHash ||
    (task.contentHash !== null &&
      hasSameText &&
      (!embeds || (await embedding?.areStored(worker, task, embeds, facts.charset))));
  if (facts?.needsScript) host.counts.shells++;
  const withLinks = (verdict: Verdict): Verdict => {
    if (facts && !facts.nofollow && !directives.nofollow) offerPageLinks(worker, host, task, facts, isWeak);
    if (embeds && verdict.version !== 'remove') embedding?.offerEmbeds(worker, host, task, embeds);
    return verdict;
  };
  if (facts?.noindex || directives.noindex) {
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
  if (isUnchanged) return withLinks({ outcome: 'unchanged', ...validators });
  if (truncated && task.contentHash !== null)
    return withLinks({ outcome: 'dead', reason: 'reset', detail: 'the body was cut short' });

  const contentType =
    kind === 'html' && !type?.includes('html') ? 'text/html' : (type ?? (kind === 'text' ? 'text/plain' : null));
  const version = versionOf(task, hash, body.length, contentType, facts);
  if (worker.rules.hooks.extract) {
    try {
      const data = await extractData(worker, task, { status: response.status, version, body, isHtml: kind === 'html' });
      if (data === undefined) return null;
      version.data = data;
    } catch (error) {
      return withLinks(hookFailure('extract', error));
    }
  }
  const record = { url: task.url, fetchedAt, address: fetched.address, hash, head: response, truncated };
  const stored = { ...record, body: keptBody(response, decoded, truncated) };
  return withLinks({ outcome: 'stored', reason: truncated ? 'truncated' : null, version, body: stored, ...validators });
}

async function unpackAndRead(
  worker: WorkerState,
  host: HeldHost,
  task: Task,
  fetched: Fetched,
  fetchedAt: number,
  room?: Buffer,
): Promise<Verdict | null> {
  const { response } = fetched;
  const { maxSize } = worker.rules.settings;
  const type = mediaTypeOf(headerValue(response.headers, 'content-type'));
  const decoded = decodeBody(response, mayBeSitemap(task, type) ? Math.max(maxSize, MAX_SITEMAP_BYTES) : maxSize, room);
  if (task.kind === 'sitemap' || (hasSeedRights(task) && looksLikeSitemap(decoded.body, task.url))) {
    const verdict = await visitSitemap(worker, host, task, decoded.body);
    if (verdict) return verdict;
    if (task.flags & FLAG.guess || (task.kind === 'sitemap' && (type !== 'text/html' || !task.inScope)))
      return noSitemap('its body is no sitemap');
  }
  if (decoded.tooLarge || decoded.body.length > maxSize) {
    return { outcome: 'failed', reason: 'too-large', detail: `larger than --max-size ${formatSize(maxSize)}` };
  }
  if (decoded.damaged && decoded.body.length === 0)
    return { outcome: 'failed', reason: 'bad-response', detail: 'its compression is damaged' };
  return readAsPage(worker, host, task, fetched, decoded, fetchedAt);
}

/** What a 2xx reply comes to. Null when the worker stopped before it was read. */
export async function readBody(
  worker: WorkerState,
  host: HeldHost,
  task: Task,
  fetched: Fetched,
  fetchedAt: number,
): Promise<Verdict | null> {
  const { response } = fetched;
  if (fetched.skipped) return unwanted(mediaTypeOf(headerValue(response.headers, 'content-type')));
  if (fetched.truncated) {
    const verdict = retryOrGiveUp(worker, task, 'reset', 'the body was cut short');
    if (verdict.outcome !== 'dead' || response.wire.length === 0) return verdict;
  }
  // A hook may keep its page for as long as it likes.
  if (worker.rules.hooks.extract) return unpackAndRead(worker, host, task, fetched, fetchedAt);
  return withScratch((room) => unpackAndRead(worker, host, task, fetched, fetchedAt, room));
}
