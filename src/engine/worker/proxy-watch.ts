import { TreadlightError } from '../../core/errors.ts';
import type { Notice } from '../../core/notice.ts';
import type { ProxyServer } from '../../http/proxies/proxy-server.ts';
import type { FailureKind, FetchResult, Transport } from '../../http/transport.ts';
import type { WorkerDeps } from './deps.ts';

const CHECK_EVERY_MS = 1000;
/** What a proxy that goes down does to the requests that are under way. */
const BREAKS: FailureKind[] = ['dns-unavailable', 'connect', 'reset', 'timeout'];

export const NO_PROXY_VARIABLE: Notice = {
  level: 'warning',
  code: 'proxy-unset',
  message: '--proxy-from-env is on, but none of HTTPS_PROXY, HTTP_PROXY and ALL_PROXY is set, so no proxy is used.',
};

type ProxiedWorker = { deps: WorkerDeps; transport: Transport; limiter: { recheck(): void } };

/** Tells an outage of one of our own proxies from the failure of a site, and watches for its end. */
export class ProxyWatch {
  /** No request starts while this is true. */
  isUnavailable = false;
  readonly #worker: ProxiedWorker;
  readonly #checking = new Map<ProxyServer, Promise<string | null>>();
  readonly #haveLetUsIn = new Set<ProxyServer>();
  #cancelTimer = (): void => {};
  #hasWarnedOfLogin = false;
  #isClosed = false;

  constructor(worker: ProxiedWorker) {
    this.#worker = worker;
  }

  /** Whether an outage is to blame for this result. A site can break its own reply, so the proxy itself is checked. */
  async isToBlame(proxy: ProxyServer, result: FetchResult): Promise<boolean> {
    if (result.ok) this.#haveLetUsIn.add(proxy);
    else if (result.kind === 'proxy-login') this.#refusedLogin(proxy, result.sent);
    const hasBroken = result.ok ? result.truncated : BREAKS.includes(result.kind);
    const outage =
      !result.ok && result.kind === 'proxy-away' ? result.detail : hasBroken ? await this.#check(proxy) : null;
    if (outage === null) return false;
    if (this.isUnavailable || this.#isClosed) return true;
    this.isUnavailable = true;
    const message = `The proxy cannot be reached (${outage}). Fetching waits until it is back; if it is not down, check ${proxy.source}.`;
    this.#worker.deps.notify({ level: 'warning', code: 'proxy-away', message });
    this.#checkLater(proxy);
    return true;
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelTimer();
  }

  /** A 407 outside a tunnel may be a site's, and a later one may be about one host, so neither ends the run. */
  #refusedLogin(proxy: ProxyServer, mayBeFromSite: boolean): void {
    const message = `The proxy refuses our login${proxy.kind === 'http' ? ' (407)' : ''}. Check the user name and password in ${proxy.source}.`;
    if (!mayBeFromSite && !this.#haveLetUsIn.has(proxy)) throw new TreadlightError('invalid-setting', message);
    if (!this.#hasWarnedOfLogin) this.#worker.deps.notify({ level: 'warning', code: 'proxy-login', message });
    this.#hasWarnedOfLogin = true;
  }

  #check(proxy: ProxyServer): Promise<string | null> {
    const checking =
      this.#checking.get(proxy) ?? this.#worker.transport.checkProxy(proxy).finally(() => this.#checking.delete(proxy));
    this.#checking.set(proxy, checking);
    return checking;
  }

  #checkLater(proxy: ProxyServer): void {
    this.#cancelTimer = this.#worker.deps.clock.after(CHECK_EVERY_MS, async () => {
      const outage = await this.#check(proxy);
      if (this.#isClosed) return;
      if (outage !== null) return this.#checkLater(proxy);
      this.isUnavailable = false;
      this.#worker.deps.notify({ level: 'info', code: 'proxy-back', message: 'The proxy is back. The crawl goes on.' });
      this.#worker.limiter.recheck();
    });
  }
}
