import { TreadlightError } from '../../core/errors.ts';
import type { FailureKind, FetchResult, Transport } from '../../http/transport.ts';
import type { WorkerDeps } from './deps.ts';

const CHECK_EVERY_MS = 1000;
/** What a proxy that goes down does to the requests that are under way. */
const BREAKS: FailureKind[] = ['dns-unavailable', 'connect', 'reset', 'timeout'];

type ProxiedWorker = { deps: WorkerDeps; transport: Transport; limiter: { recheck(): void } };

/** Tells an outage of our own proxy from the failure of a site, and watches for its end. */
export class ProxyWatch {
  /** No request starts while this is true. */
  isUnavailable = false;
  readonly #worker: ProxiedWorker;
  #checking: Promise<string | null> | null = null;
  #cancelTimer = (): void => {};
  #hasLetUsIn = false;
  #hasWarnedOfLogin = false;
  #isClosed = false;

  constructor(worker: ProxiedWorker) {
    this.#worker = worker;
  }

  /** Whether an outage is to blame for this result. A site can break its own reply, so the proxy itself is checked. */
  async isToBlame(result: FetchResult): Promise<boolean> {
    if (result.ok) this.#hasLetUsIn = true;
    else if (result.kind === 'proxy-login') this.#refusedLogin(result.sent);
    const hasBroken = result.ok ? result.truncated : BREAKS.includes(result.kind);
    const outage = !result.ok && result.kind === 'proxy-away' ? result.detail : hasBroken ? await this.#check() : null;
    if (outage === null) return false;
    if (this.isUnavailable || this.#isClosed) return true;
    this.isUnavailable = true;
    const message = `The proxy cannot be reached (${outage}). Fetching waits until it is back; if it is not down, check --proxy.`;
    this.#worker.deps.notify({ level: 'warning', code: 'proxy-away', message });
    this.#checkLater();
    return true;
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelTimer();
  }

  /** A 407 outside a tunnel may be a site's, and a later one may be about one host, so neither ends the run. */
  #refusedLogin(mayBeFromSite: boolean): void {
    const message = 'The proxy refuses our login (407). Check the user name and password in --proxy.';
    if (!mayBeFromSite && !this.#hasLetUsIn) throw new TreadlightError('invalid-setting', message);
    if (!this.#hasWarnedOfLogin) this.#worker.deps.notify({ level: 'warning', code: 'proxy-login', message });
    this.#hasWarnedOfLogin = true;
  }

  #check(): Promise<string | null> {
    this.#checking ??= this.#worker.transport.checkProxy().finally(() => {
      this.#checking = null;
    });
    return this.#checking;
  }

  #checkLater(): void {
    this.#cancelTimer = this.#worker.deps.clock.after(CHECK_EVERY_MS, async () => {
      const outage = await this.#check();
      if (this.#isClosed) return;
      if (outage !== null) return this.#checkLater();
      this.isUnavailable = false;
      this.#worker.deps.notify({ level: 'info', code: 'proxy-back', message: 'The proxy is back. The crawl goes on.' });
      this.#worker.limiter.recheck();
    });
  }
}
