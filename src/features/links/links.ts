import { readAhead } from '../../core/read-ahead.ts';
import type { Outcome } from '../../core/record.ts';
import { blamesChallenge } from '../../engine/visit/stand-in.ts';
import { decodeText } from '../../parse/charset.ts';
import { decodeCss } from '../../parse/css/references.ts';
import { type Anchor, anchorsOf } from '../../parse/dom/anchors.ts';
import { findReferences } from '../../parse/dom/embedded.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { findCssRequisites } from '../../parse/dom/requisites.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import type { Sql } from '../../store/database.ts';
import { type BodySource, decodedBody, readResponse } from '../../store/read/bodies.ts';
import { followRedirects, type RedirectChain } from '../../store/read/redirects.ts';
import { selectedRows, selectionOf, withContent } from '../../store/read/selection.ts';
import { idOf, type Locator, locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { type UrlRow, urlRowsByKey } from '../../store/read/url-rows.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { AnchorCheck, type AnchoredPage, anchoredPageOf } from './anchor-check.ts';
import { type FoundLink, recordedLinks } from './recorded-links.ts';

export interface LinkFilter {
  /** Only the links on pages of these hosts. */
  host?: string | readonly string[];
  /**
   * Only links that are `broken`. It also covers canonical links, frames, the entries of sitemaps, the links of
   * `noindex` pages, and assets unless `assets` is false.
   */
  broken?: boolean;
  /** Also the images, media, scripts and stylesheets that pages load, and what their styles name in `url()`. */
  assets?: boolean;
  /** Also check the fragment of each link, jumps within a page included. */
  anchors?: boolean;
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
  /** With `anchors`: whether the target has the anchor. Null without a fragment or a stored page. False is `broken`. */
  anchorFound?: boolean | null;
}

/** Stored pages are read first, and then the links that only the rows of their targets record. */
export interface LinkPosition extends UrlKey {
  stage: 'pages' | 'recorded';
}

interface Batch<Link> {
  links: Link[];
  /** Whether these are the links of one stored page. */
  isPage: boolean;
  /** Where to go on after it. */
  position: LinkPosition;
}

type LinkStatus = Omit<PageLink, keyof FoundLink>;
type Statuses = Map<string, { status: LinkStatus; page: AnchoredPage | null }>;

const FIRST_KEY: UrlKey = { host: '', key: '' };
const UNKNOWN: LinkStatus = { outcome: null, reason: null, status: null, finalUrl: null, broken: false };
/** Such a host answers. It only wants to be asked later. */
const ASKED_TO_WAIT = ['retry-after', 'crawl-delay'];
/** Statuses are cached, since most pages of a site repeat the same links. */
const MAX_CACHED = 50_000;

/** Whether the link may be broken for all that the store knows. */
export const isUnchecked = ({ outcome, status, broken }: PageLink): boolean =>
  !broken && (outcome === null || status === null);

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
  for (const { url } of wanted) statuses.set(url, { status: UNKNOWN, page: null });
  for (const [i, { url }] of known.entries()) {
    const chain = chains[i] as RedirectChain;
    statuses.set(url, { status: linkStatusOf(chain), page: anchoredPageOf(chain.end) });
  }
}

const isStyleSheet = ({ content_type: type }: UrlRow): boolean => type === 'text/css';

async function assetsOfStyleSheet(source: BodySource, sheet: UrlRow, onLimit: OnLimit): Promise<FoundLink[]> {
  const response = await readResponse(source, sheet.content_hash as string);
  const body = decodedBody(response);
  const css = decodeCss(body, response.headers);
  return findCssRequisites(css, sheet.url, onLimit).map(({ url }) => ({
    from: sheet.url,
    to: url,
    text: null,
    kind: 'asset',
  }));
}

function linkOf(from: string, { url, text }: Anchor): FoundLink {
  const mark = url.indexOf('#');
  const anchor = mark < 0 ? '' : url.slice(mark + 1);
  return { from, to: mark < 0 ? url : url.slice(0, mark), text, kind: 'link', ...(anchor !== '' && { anchor }) };
}

async function linksOf(source: BodySource, page: UrlRow, wanted: LinkFilter, onLimit: OnLimit): Promise<FoundLink[]> {
  if (isStyleSheet(page)) return assetsOfStyleSheet(source, page, onLimit);
  const body = decodedBody(await readResponse(source, page.content_hash as string));
  const html = decodeText(body, page.charset ?? 'utf-8');
  const from = page.url;
  const found = anchorsOf(html, from, onLimit, wanted.anchors).map((anchor) => linkOf(from, anchor));
  const anchored = new Set(found.map(({ to }) => to));
  for (const { url: to, kind } of wanted.assets || wanted.broken ? findReferences(html, from, onLimit) : []) {
    if (!(kind === 'asset' ? wanted.assets : wanted.broken)) continue;
    if (kind !== 'page') found.push({ from, to, text: null, kind });
    else if (!anchored.has(to)) found.push({ from, to, text: '', kind: 'link' });
  }
  return found;
}

/** The links of each stored page, in the order of the page. Those of pages without a stored body come last. */
export async function* linkBatches(
  source: BodySource,
  filter: LinkFilter,
  after: LinkPosition = { stage: 'pages', ...FIRST_KEY },
): AsyncGenerator<Batch<PageLink>, void> {
  const { sql } = source;
  const { host = [], broken = false, assets = broken, anchors = false, signal } = filter;
  const selection = withContent(await selectionOf(sql, { host, all: assets }, 0));
  const locator = await locatorOf(sql);
  const limitsOf = limitNotices(source.notify);
  const isRead = (row: UrlRow): boolean =>
    isStyleSheet(row) ? assets : row.kind === 'page' && row.content_type?.includes('html') === true;
  async function* pages(): AsyncGenerator<UrlRow> {
    for await (const rows of selectedRows(sql, selection, after)) yield* rows.filter(isRead);
  }
  const readPage = async (page: UrlRow): Promise<Batch<FoundLink>> => ({
    links: await linksOf(source, page, { assets, broken, anchors }, limitsOf(page.url)),
    isPage: !isStyleSheet(page),
    position: { stage: 'pages', host: page.host, key: page.key },
  });
  async function* batches(): AsyncGenerator<Batch<FoundLink>> {
    if (after.stage === 'pages') yield* readAhead(pages(), readPage);
    if (!broken) return;
    const start = after.stage === 'pages' ? FIRST_KEY : after;
    for await (const { links, last } of recordedLinks(sql, locator, selection.isOnHost, assets, start))
      yield { links, isPage: false, position: { stage: 'recorded', host: last.host, key: last.key } };
  }
  const statuses: Statuses = new Map();
  const check = new AnchorCheck(source);
  async function withStatus(found: FoundLink): Promise<PageLink> {
    const { status = UNKNOWN, page } = statuses.get(found.to) ?? {};
    const link: PageLink = { ...found, ...status };
    if (!anchors) return link;
    link.anchor ??= null;
    link.anchorFound = page && link.anchor !== null ? await check.has(page, link.anchor) : null;
    link.broken ||= link.anchorFound === false;
    return link;
  }
  for await (const batch of batches()) {
    signal?.throwIfAborted();
    if (statuses.size > MAX_CACHED) statuses.clear();
    await readStatuses(sql, locator, new Set(batch.links.map(({ to }) => to)), statuses);
    const links: PageLink[] = [];
    for (const found of batch.links) links.push(await withStatus(found));
    yield { ...batch, links };
  }
}

export async function* streamLinks(source: BodySource, filter: LinkFilter): AsyncGenerator<PageLink, void> {
  for await (const { links } of linkBatches(source, filter)) {
    for (const link of links) {
      filter.onLink?.(link);
      if (link.broken || !filter.broken) yield link;
    }
  }
}
