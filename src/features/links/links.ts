import { readAhead } from '../../core/read-ahead.ts';
import type { Outcome } from '../../core/record.ts';
import { blamesChallenge } from '../../engine/visit/stand-in.ts';
import { decodeText } from '../../parse/charset.ts';
import { anchorsOf } from '../../parse/dom/anchors.ts';
import { findReferences } from '../../parse/dom/embedded.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import type { Sql } from '../../store/database.ts';
import { type BodySource, decodedBody, readResponse } from '../../store/read/bodies.ts';
import { followRedirects, type RedirectChain } from '../../store/read/redirects.ts';
import { selectedRows, selectionOf } from '../../store/read/selection.ts';
import { idOf, type Locator, locatorOf } from '../../store/read/url-keys.ts';
import { type UrlRow, urlRowsByKey } from '../../store/read/url-rows.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { type FoundLink, recordedLinks } from './recorded-links.ts';

export interface LinkFilter {
  /** Only the links on pages of these hosts. */
  host?: string | readonly string[];
  /**
   * Only links that are `broken`. It also covers canonical links, frames, the entries of sitemaps, the links of
   * `noindex` pages, and assets unless `assets` is false.
   */
  broken?: boolean;
  /** Also the images, media, scripts and stylesheets that pages load. */
  assets?: boolean;
  /** Called for each link that is looked at, whether or not `broken` leaves it out. */
  onLink?(link: PageLink): void;
  signal?: AbortSignal;
}

export interface PageLink extends FoundLink {
  /** These three are those of the URL where the redirects end, and null if it has no record. */
  outcome: Outcome | null;
  reason: string | null;
  status: number | null;
  /** Where `to` redirects in the end, or null if it does not. */
  finalUrl: string | null;
  /** It ends `failed`, `dead` or `gone`, or on a host that cannot be reached. A 202 or a 206 does not count. */
  broken: boolean;
}

type LinkStatus = Omit<PageLink, keyof FoundLink>;
type Statuses = Map<string, LinkStatus>;

const UNKNOWN: LinkStatus = { outcome: null, reason: null, status: null, finalUrl: null, broken: false };
/** Such a host answers. It only wants to be asked later. */
const ASKED_TO_WAIT = ['retry-after', 'crawl-delay'];
/** Statuses are cached, since most pages of a site repeat the same links. */
const MAX_CACHED = 50_000;

function linkStatusOf({ end, hops, loops }: RedirectChain): LinkStatus {
  const finalUrl = loops ? null : (hops.at(-1) ?? null);
  if (!end) return { ...UNKNOWN, finalUrl };
  if (loops) return { outcome: 'failed', reason: 'redirect-loop', status: end.status, finalUrl, broken: true };
  const { outcome, reason, status } = end;
  const isUnreachable = outcome === 'deferred' && !ASKED_TO_WAIT.includes(reason ?? '') && !blamesChallenge(end.detail);
  // Our size limit says nothing against the link, and neither does a challenge or a part of the body.
  const isExcused = reason === 'too-large' || (reason === 'status' && (status === 202 || status === 206));
  const hasFailed = ['failed', 'dead', 'gone'].includes(outcome) && !isExcused;
  return { outcome, reason, status, finalUrl, broken: isUnreachable || hasFailed };
}

/** Adds the URLs that `statuses` lacks. */
async function readStatuses(sql: Sql, locator: Locator, urls: Set<string>, statuses: Statuses): Promise<void> {
  const wanted = [...urls].flatMap((url) => {
    const target = statuses.has(url) ? null : parseUrl(url);
    return target ? [{ url, ...locator.keyOf(target) }] : [];
  });
  const rows = await urlRowsByKey(sql, wanted);
  const known = wanted.filter((each) => rows.has(idOf(each)));
  const chains = await followRedirects(
    sql,
    known.map((each) => rows.get(idOf(each)) as UrlRow),
  );
  for (const { url } of wanted) statuses.set(url, UNKNOWN);
  for (const [i, { url }] of known.entries()) statuses.set(url, linkStatusOf(chains[i] as RedirectChain));
}

async function linksOf(source: BodySource, page: UrlRow, wanted: LinkFilter, onLimit: OnLimit): Promise<FoundLink[]> {
  const body = decodedBody(await readResponse(source, page.content_hash as string));
  const html = decodeText(body, page.charset ?? 'utf-8');
  const from = page.url;
  const found = anchorsOf(html, from, onLimit).map(
    ({ url, text }): FoundLink => ({ from, to: url, text, kind: 'link' }),
  );
  const anchored = new Set(found.map(({ to }) => to));
  for (const { url: to, kind } of wanted.assets || wanted.broken ? findReferences(html, from, onLimit) : []) {
    if (!(kind === 'asset' ? wanted.assets : wanted.broken)) continue;
    if (kind !== 'page') found.push({ from, to, text: null, kind });
    else if (!anchored.has(to)) found.push({ from, to, text: '', kind: 'link' });
  }
  return found;
}

/** The links of every stored page, in the order of the page. Those of pages without a stored body come last. */
export async function* streamLinks(source: BodySource, filter: LinkFilter): AsyncGenerator<PageLink, void> {
  const { sql } = source;
  const { host = [], broken = false, assets = broken, signal } = filter;
  const selection = await selectionOf(sql, { host }, 0);
  const locator = await locatorOf(sql);
  const limitsOf = limitNotices(source.notify);
  async function* pages(): AsyncGenerator<UrlRow> {
    for await (const rows of selectedRows(sql, selection))
      yield* rows.filter((row) => row.content_type?.includes('html'));
  }
  async function* batches(): AsyncGenerator<FoundLink[]> {
    yield* readAhead(pages(), (page) => linksOf(source, page, { assets, broken }, limitsOf(page.url)));
    if (broken) yield* recordedLinks(sql, locator, selection.hostnames);
  }
  const statuses: Statuses = new Map();
  for await (const found of batches()) {
    signal?.throwIfAborted();
    if (statuses.size > MAX_CACHED) statuses.clear();
    await readStatuses(sql, locator, new Set(found.map(({ to }) => to)), statuses);
    for (const each of found) {
      const link = { ...each, ...(statuses.get(each.to) ?? UNKNOWN) };
      filter.onLink?.(link);
      if (link.broken || !broken) yield link;
    }
  }
}
