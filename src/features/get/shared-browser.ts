import { sleep } from '../../core/clock.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { Renderer } from '../../engine/handler.ts';
import { ReplyCache } from '../../engine/load/reply-cache.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Browser } from '../render/index.ts';

const KEEP_MS = 2000;

const latest = new WeakMap<CrawlContext, SharedBrowser>();

/** Pages that are asked for one soon after another share a browser, and the scripts that it has loaded. */
export class SharedBrowser {
  readonly replyCache = new ReplyCache();
  #browser: Browser | undefined;
  #users = 0;

  static async use<T>(context: CrawlContext, work: (shared: SharedBrowser) => Promise<T>): Promise<T> {
    const shared = latest.get(context) ?? new SharedBrowser();
    latest.set(context, shared);
    shared.#users++;
    try {
      return await work(shared);
    } finally {
      void context.finishBeforeClose(shared.#release(context));
    }
  }

  /** Throws `missing-requirement` if no browser is installed, but starts none yet. */
  async renderer(settings: Settings): Promise<Renderer> {
    const { browserOf, rendererOf } = await import('../render/index.ts');
    this.#browser ??= browserOf(settings);
    return rendererOf(settings, this.#browser);
  }

  async #release(context: CrawlContext): Promise<void> {
    if (this.#browser) await sleep(context.clock, KEEP_MS, context.closing);
    if (--this.#users > 0) return;
    latest.delete(context);
    await this.#browser?.close();
  }
}
