import { type Clock, systemClock } from '../../../core/clock.ts';
import { TreadlightError } from '../../../core/errors.ts';
import { createMutex } from '../../../core/mutex.ts';
import { Semaphore } from '../../../core/semaphore.ts';
import { formatDuration } from '../../../core/settings/setting-values.ts';
import { Driver } from './driver.ts';
import type { Fetch } from './page-requests.ts';
import { CRASHED, type PageJob, type RenderedPage } from './protocol.ts';

export interface RenderOptions {
  /** The page's only way to the network. It must not reject. */
  fetch: Fetch;
  timeoutMs: number;
  /** How long the page's requests have been held back so far, which does not count against `timeoutMs`. */
  waitedMs?(): number;
  /** Ends the page at once, as `failed`. */
  signal?: AbortSignal;
  clock?: Clock;
}

export type RenderOutcome = Exclude<RenderedPage, { type: 'crashed' }>;

/** How long a page whose time is up has to hand over its document. */
const SNAPSHOT_WITHIN_MS = 3000;
/** A browser that needs longer to start or to open a tab, or to close one, is stuck. */
const OPEN_WITHIN_MS = 90_000;
const CLOSE_WITHIN_MS = 10_000;
const CLOSE_WHEN_IDLE_MS = 60_000;

const failed = (detail: string, { refused, limits } = CRASHED): RenderOutcome => ({
  type: 'failed',
  detail,
  refused,
  limits,
});

function launchError(executable: string, log: string): TreadlightError {
  const cause = /\[err\] (?:\[.*?\] )?(.*(?:error|sandbox|fatal|cannot).*)/i.exec(log)?.[1] ?? log.split('\n')[0];
  const remedy = /no usable sandbox|namespace|suid sandbox/i.test(log)
    ? "Its sandbox needs user namespaces, or Debian's chromium-sandbox package."
    : 'Name a working Chromium or Chrome with --browser PATH.';
  const message = `The browser ${executable} did not start (${cause?.slice(0, 200)}). ${remedy}`;
  return new TreadlightError('missing-requirement', message);
}

/**
 * Renders pages in a browser that has no network of its own. It starts with the first page, and again after a crash.
 *
 * @example
 * const browser = new Browser(findBrowser(null), 4);
 * const page = await browser.render(job, { fetch, timeoutMs: 20_000 }).finally(() => browser.close());
 */
export class Browser {
  readonly #executable: string;
  readonly #maxTabs: number;
  readonly #tabs: Semaphore;
  readonly #oneAtATime = createMutex();
  #driver: Driver | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #lastPage = 0;

  constructor(executable: string, maxTabs: number) {
    this.#executable = executable;
    this.#maxTabs = maxTabs;
    this.#tabs = new Semaphore(maxTabs);
  }

  /** Waits for a tab if all are in use. Throws `missing-requirement` if the browser does not start, and nothing else. */
  async render(job: PageJob, options: RenderOptions): Promise<RenderOutcome> {
    await this.#tabs.take();
    clearTimeout(this.#idleTimer);
    try {
      if (options.signal?.aborted) return failed('it was interrupted');
      if (!this.#driver?.isAlive) this.#driver = new Driver(this.#executable, this.#maxTabs);
      let page = await this.#renderIn(this.#driver, job, options);
      // Only in a browser of its own does a crash show that this page is the cause.
      if (page.type === 'crashed') page = await this.#oneAtATime(() => this.#renderAlone(job, options));
      return page.type === 'crashed' ? failed('it crashed the browser, or used too much memory', page) : page;
    } finally {
      this.#tabs.give();
      if (this.#tabs.used === 0) this.#idleTimer = setTimeout(() => void this.close(), CLOSE_WHEN_IDLE_MS).unref();
    }
  }

  /** A later page starts the browser again. */
  async close(): Promise<void> {
    const driver = this.#driver;
    this.#driver = undefined;
    clearTimeout(this.#idleTimer);
    await driver?.close();
  }

  async #renderAlone(job: PageJob, options: RenderOptions): Promise<RenderedPage> {
    if (options.signal?.aborted) return failed('it was interrupted');
    const driver = new Driver(this.#executable, 1);
    return this.#renderIn(driver, job, options).finally(() => driver.close());
  }

  async #renderIn(driver: Driver, job: PageJob, options: RenderOptions): Promise<RenderedPage> {
    const { fetch, timeoutMs, waitedMs = () => 0, signal, clock = systemClock } = options;
    const page = ++this.#lastPage;
    const limit = `--render-timeout ${formatDuration(timeoutMs)}`;
    const ownTime = (): number => clock.monotonic() - waitedMs();
    let isLate = false;
    let cancelTimer = clock.after(OPEN_WITHIN_MS, () => void driver.close());
    let onAbort = (): void => {};
    const setTimer = (ms: number, callback: () => void): void => {
      cancelTimer();
      cancelTimer = clock.after(ms, callback);
    };
    const close = (): void => {
      driver.send({ page, type: 'close' });
      setTimer(CLOSE_WITHIN_MS, () => void driver.close());
    };
    const finish = (): void => {
      isLate = true;
      driver.send({ page, type: 'finish' });
      setTimer(SNAPSHOT_WITHIN_MS, close);
    };
    const endAt = (deadline: number): void => {
      // While the page waits for politeness its time stands still, so this must not look again at once.
      if (ownTime() < deadline) setTimer(Math.max(50, deadline - ownTime()), () => endAt(deadline));
      else finish();
    };
    const asTimed = (result: RenderedPage): RenderedPage => {
      if (!isLate) return result;
      if (result.type === 'crashed') return failed(`its scripts were still running after ${limit}`, result);
      const awaited = job.waitFor ? 'quiet, or --render-wait did not match,' : 'quiet';
      return { ...result, limits: [...result.limits, `it was not ${awaited} within ${limit}`] };
    };

    try {
      return await new Promise<RenderedPage>((resolve, reject) => {
        onAbort = () => {
          driver.send({ page, type: 'close' });
          resolve(failed('it was interrupted'));
        };
        signal?.addEventListener('abort', onAbort);
        driver.listeners.set(page, (message) => {
          if (message.type === 'opened') endAt(ownTime() + timeoutMs);
          else if (message.type === 'done') resolve(asTimed(message.result));
          else if (message.type === 'request') {
            void fetch(message.request).then((reply) =>
              driver.send({ page, type: 'reply', request: message.id, reply }),
            );
          } else {
            void driver.close();
            reject(launchError(this.#executable, message.cause));
          }
        });
        driver.send({ page, type: 'render', job });
      });
    } finally {
      cancelTimer();
      signal?.removeEventListener('abort', onAbort);
      driver.listeners.delete(page);
    }
  }
}
