// Joins the browser to a visit: which pages it gets, how their requests reach the crawl, and what a result is worth.
import type { LoadNote } from '../../core/record.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { RenderContext, Renderer } from '../../engine/handler.ts';
import type { LoadRequest, LoadResult } from '../../engine/load/contract.ts';
import type { PageSource, RenderResult } from '../../engine/renderer.ts';
import { userAgent } from '../../engine/worker/worker.ts';
import { decodeText } from '../../parse/charset.ts';
import { selectorFor } from '../../parse/dom/select.ts';
import { forEachSection } from '../../parse/dom/tree.ts';
import type { Browser } from './browser/browser.ts';
import type { PageRequest, Reply } from './browser/protocol.ts';
import { type Load, resultOf } from './result.ts';

/** For all that one page loads. Each reply is also bounded by `--max-size`. */
const MAX_LOADED_BYTES = 100 * 2 ** 20;
/** With a longer delay, a host's pages would only hold tabs while they wait for each other's requests. */
const SHORT_DELAY_MS = 250;
const PASSING_STATUS = /^(?:408|429|5\d\d)$/;
/** Such as a menu, translations, or the documents that docsify's search reads on every page. An API's path is no file's. */
const DATA_FILE = /^[^?]*\.(?:json|md|markdown|txt|ya?ml|toml|csv|tsv|xml|html?|svg|wasm)(?:\?|$)/i;
const DATA_SHARED_FOR_MS = 600_000;

function sharingOf(kind: Load['kind'], url: string, earlier: Load[]): Pick<LoadRequest, 'isShared' | 'sharedForMs'> {
  if (kind !== 'data') return { isShared: kind !== 'frame' };
  // A page that asks again may be waiting for a change.
  const isRepeat = earlier.some(({ note, hasEnded }) => hasEnded && note.url === url);
  return { isShared: !isRepeat && DATA_FILE.test(url.slice(url.indexOf('/', 8))), sharedForMs: DATA_SHARED_FOR_MS };
}

function matches({ body, charset }: PageSource, selector: string): boolean {
  const select = selectorFor(selector);
  let isFound = false;
  forEachSection(decodeText(body, charset), {}, ({ root }) => {
    isFound ||= select(root, 1).length > 0;
  });
  return isFound;
}

function settle(load: Load, result: LoadResult): void {
  const { url, method } = load.note;
  const asked = { url, ...(method && { method }) };
  load.note = result.ok
    ? { ...asked, status: result.status, ...(result.isCached && { cached: true }) }
    : { ...asked, refused: result.reason, detail: result.detail };
  load.hasEnded = true;
  load.isPassing = result.ok ? PASSING_STATUS.test(`${result.status}`) : result.isPassing;
}

async function renderPage(browser: Browser, visit: RenderContext, source: PageSource): Promise<RenderResult> {
  const { loader, clock } = visit;
  const { settings } = visit.rules;
  const ended = new AbortController();
  const loads: Load[] = [];
  let bytes = 0;

  async function fetch({ kind, ...request }: PageRequest): Promise<Reply | null> {
    const note: LoadNote = { url: request.url, ...(request.body && { method: 'POST' }) };
    const unanswered = { ...note, refused: 'timeout', detail: 'it had no reply when the page ended' };
    const load: Load = { kind, note: unanswered, isPassing: true, hasEnded: false };
    const sharing = sharingOf(kind, request.url, loads);
    loads.push(load);
    // The browser follows redirects itself, so that it knows which origin a reply came from.
    let result = await loader.load({ ...request, ...sharing, followsRedirects: false, signal: ended.signal });
    if (ended.signal.aborted) return null;
    bytes += result.ok ? result.body.length : 0;
    if (result.ok && bytes > MAX_LOADED_BYTES) {
      result = { ok: false, reason: 'too-large', detail: 'a page may load 100 MB in all', isPassing: false };
    }
    settle(load, result);
    return result.ok ? result : null;
  }

  const job = {
    url: source.url,
    reply: { ...source.head, body: source.body },
    charset: source.charset,
    userAgent: userAgent(settings.contact),
    maxBytes: settings.maxSize,
    waitFor: settings.renderWait,
    click: settings.renderClick,
  };
  const limits = { timeoutMs: settings.renderTimeout, waitedMs: () => loader.waitedMs, signal: loader.interrupted };
  const page = await browser.render(job, { fetch, clock, ...limits }).finally(() => ended.abort());
  for (const limit of page.limits) {
    visit.notify({ level: 'warning', code: 'page-limit', message: `${source.url}: ${limit}.` });
  }
  return { ...resultOf(page, source, loads), loads: [...loads.map(({ note }) => note), ...page.refused] };
}

/** `browser` is null in a worker that leaves rendering to others. */
export function rendererOf(settings: Settings, browser: Browser | null): Renderer {
  const { render, renderWait, renderClick, renderTabs, delay } = settings;
  return {
    wants: (source, { needsScript, hasScript }) =>
      render === 'always' ||
      needsScript ||
      (hasScript &&
        (source.isRoute ||
          (renderWait !== null && !matches(source, renderWait)) ||
          (renderClick !== null && matches(source, renderClick)))),
    render: browser && ((visit, source) => renderPage(browser, visit, source)),
    pagesPerHost: delay < SHORT_DELAY_MS ? renderTabs : Math.min(2, renderTabs),
    followsRoutes: true,
  };
}
