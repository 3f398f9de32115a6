import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { Browser, BrowserContext, CDPSession } from 'playwright-core';
import { systemClock, within } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import { formatSize } from '../../../core/settings/setting-values.ts';
import { type Fetch, PageRequests } from './page-requests.ts';
import type { PageEnding, PageJob, RenderedPage } from './protocol.ts';

const VIEWPORT = { width: 1280, height: 900 };
const MAX_SCROLLS = 20;
const MAX_CLICKS = 50;
/** A tab's process grows with the pages that it has shown. */
const MAX_PAGES = 200;
/** A page that takes longer to make way for the next is still running something. */
const CLEAR_WITHIN_MS = 5000;
/** Cookies are left, as the crawl keeps a site's cookies too. */
const CLEARED_STORAGE = 'local_storage,indexeddb,cache_storage,file_systems';

const PAGE_SCRIPT = ['quiet', 'show-more', 'snapshot', 'main']
  .map((name) => readFileSync(new URL(`../../../../dist/page-script/${name}.js`, import.meta.url), 'utf8'))
  .join('');

/** A browser context with one page. It renders one site's pages in turn, so that sites share no storage. */
export class Tab {
  readonly #context: BrowserContext;
  readonly #session: CDPSession;
  readonly #mainFrame: string;
  #requests: PageRequests | null = null;
  #end: (ending: PageEnding) => void = () => {};
  #pages = 0;
  #isUsable = true;

  private constructor(context: BrowserContext, session: CDPSession, mainFrame: string) {
    this.#context = context;
    this.#session = session;
    this.#mainFrame = mainFrame;
    // Playwright's own routing is not used: it follows redirects without asking, and adds headers that defeat CORS.
    session.on('Fetch.requestPaused', (paused) => void this.#requests?.answer(paused));
    session.on('Network.requestWillBeSent', ({ requestId, loaderId, frameId, type = '' }) => {
      // A worker's script has no loader.
      const isOwn = loaderId !== '' && frameId === mainFrame && ['Fetch', 'XHR', 'Script'].includes(type);
      this.#requests?.onStarted(requestId, isOwn);
    });
    session.on('Network.loadingFinished', ({ requestId }) => this.#requests?.onEnded(requestId));
    session.on('Network.loadingFailed', ({ requestId }) => this.#requests?.onEnded(requestId));
    session.on('Network.webSocketCreated', ({ url }) =>
      this.#requests?.noteRefusal({ url, refused: 'not-needed', detail: 'WebSockets are shut off' }),
    );
  }

  static async open(browser: Browser, userAgent: string): Promise<Tab> {
    const context = await browser.newContext({ userAgent, viewport: VIEWPORT, acceptDownloads: false });
    const page = await context.newPage();
    const session = await context.newCDPSession(page);
    const { frameTree } = await session.send('Page.getFrameTree');
    const tab = new Tab(context, session, frameTree.frame.id);
    page.on('crash', () => void tab.close()).on('close', () => void tab.close());
    await Promise.all([
      context.addInitScript(`(() => {${PAGE_SCRIPT}})()`),
      session.send('Fetch.enable'),
      session.send('Network.enable', { maxTotalBufferSize: 0, maxResourceBufferSize: 0, maxPostDataSize: 1 }),
      // The crawl has the cache, and must see each page's requests to list them.
      session.send('Network.setCacheDisabled', { cacheDisabled: true }),
    ]);
    return tab;
  }

  get isUsable(): boolean {
    return this.#isUsable && this.#pages < MAX_PAGES;
  }

  /** When `finish` aborts, the document is taken as it is. Only `close` ends the wait for a page that spins. */
  async render(job: PageJob, fetch: Fetch, finish: AbortSignal): Promise<RenderedPage> {
    const requests = new PageRequests(this.#session, this.#mainFrame, job, fetch);
    const ended = new AbortController();
    this.#requests = requests;
    this.#pages++;
    const ending = await new Promise<PageEnding>((resolve) => {
      this.#end = resolve;
      if (!this.#isUsable) resolve({ type: 'crashed' });
      requests.onLeave = (url) => {
        // A page that reloads itself is taken as it is.
        if (url.split('#')[0] !== job.url.split('#')[0]) resolve({ type: 'redirect', url });
      };
      const stop = AbortSignal.any([finish, ended.signal]);
      const stopped = stop.aborted ? Promise.resolve() : once(stop, 'abort');
      Promise.race([this.#load(job, requests, stop), stopped])
        .then(() => (ended.signal.aborted ? undefined : this.#snapshot(job).then(resolve)))
        .catch((error: unknown) => {
          const cause = messageOf(error).split('\n')[0]?.slice(0, 200) ?? '';
          const isCrash = /target.*(?:crashed|has been closed)/i.test(cause);
          resolve(
            isCrash ? { type: 'crashed' } : { type: 'failed', detail: `the browser could not read it (${cause})` },
          );
        });
    });
    ended.abort();
    this.#requests = null;
    if (ending.type === 'failed' || ending.type === 'crashed') void this.close();
    return { ...ending, refused: requests.refused, limits: [...requests.limits] };
  }

  /** Ends the page's scripts and forgets what they stored, so that the next page does not depend on it. */
  async clear(url: string): Promise<void> {
    const clearing = async (): Promise<unknown> => {
      await this.#call('end');
      const { origin } = new URL(url);
      return this.#session.send('Storage.clearDataForOrigin', { origin, storageTypes: CLEARED_STORAGE });
    };
    if (!this.isUsable || !(await within(systemClock, CLEAR_WITHIN_MS, clearing()))) void this.close();
  }

  async close(): Promise<void> {
    this.#end({ type: 'crashed' });
    if (!this.#isUsable) return;
    this.#isUsable = false;
    await this.#context.close().catch(() => {});
  }

  async #load(job: PageJob, requests: PageRequests, stop: AbortSignal): Promise<void> {
    const call = (name: string, ...args: unknown[]): Promise<unknown> => {
      // The tab may by now be showing the next page.
      stop.throwIfAborted();
      return this.#call(name, ...args);
    };
    async function untilQuiet(selector: string | null = null): Promise<void> {
      for (let count = -1; count !== requests.count || !requests.isIdle; ) {
        await requests.untilIdle(stop);
        count = requests.count;
        const now = performance.now();
        await call('settle', now - requests.lastReplyAt, now - requests.lastScriptAt, selector);
      }
    }
    /** Repeats an action for as long as the document grows by it. False if it still did at the limit. */
    async function repeat(limit: number, name: string, ...args: unknown[]): Promise<boolean> {
      for (let round = 0; round < limit; round++) {
        const size = await call('size');
        requests.rules.forgetRounds();
        if (!(await call(name, ...args))) return true;
        await untilQuiet();
        if ((await call('size')) === size) return true;
      }
      return false;
    }

    if (this.#pages === 1) await this.#navigate(job.url);
    else if (!(await within(systemClock, CLEAR_WITHIN_MS, this.#navigate(job.url)))) return this.close();
    await untilQuiet(job.waitFor);
    // Where a scroll or a click of ours would lead is not where the page redirects to.
    requests.onLeave = () => {};
    if (!(await repeat(MAX_SCROLLS, 'scrollDown'))) requests.limits.add(`it was scrolled only ${MAX_SCROLLS} times`);
    if (job.click && !(await repeat(MAX_CLICKS, 'clickFirst', job.click))) {
      requests.limits.add(`--render-click was clicked only ${MAX_CLICKS} times`);
    }
  }

  async #navigate(url: string): Promise<true> {
    if (this.#pages > 1 && url.includes('#')) await this.#call('forgetUrl');
    const { errorText } = await this.#session.send('Page.navigate', { url });
    if (errorText) throw new Error(errorText);
    return true;
  }

  async #snapshot({ url, maxBytes }: PageJob): Promise<PageEnding> {
    const html = await this.#call('snapshot', url, maxBytes);
    if (typeof html !== 'string') return { type: 'failed', detail: 'it was still loading after --render-timeout' };
    if (Buffer.byteLength(html) <= maxBytes) return { type: 'document', html };
    return { type: 'failed', detail: `its rendered document is larger than --max-size ${formatSize(maxBytes)}` };
  }

  /** Calls a function of the page script. */
  async #call(name: string, ...args: unknown[]): Promise<unknown> {
    const expression = `__treadlight.${name}(${JSON.stringify(args).slice(1, -1)})`;
    const options = { expression, awaitPromise: true, returnByValue: true };
    const { result, exceptionDetails } = await this.#session.send('Runtime.evaluate', options);
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value;
  }
}
