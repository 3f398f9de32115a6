import { BoundedMap } from '../core/bounded-map.ts';
import { BodyBudget } from './body-budget.ts';
import { endpointOf, pathStartOf, withoutBrackets } from './endpoint.ts';
import { Exchange, type ExchangeContext } from './exchange.ts';
import { Failure } from './failure.ts';
import { RequestWriter } from './h1/request-writer.ts';
import { Http2Fallback } from './h2/fallback.ts';
import { IdlePool } from './idle-pool.ts';
import { checkProxy } from './proxies/check-proxy.ts';
import { ProxyChoice } from './proxies/proxy-choice.ts';
import { forwardingProxyOf, type ProxyServer, type Site } from './proxies/proxy-server.ts';
import { Router } from './router.ts';
import { socketAllowance } from './socket-allowance.ts';
import { TlsClient } from './tls-client.ts';
import type { FailureKind, FetchRequest, FetchResult, Transport, TransportOptions } from './transport.ts';

const MAX_IDLE_CONNECTIONS = 4096;

function unsent(kind: FailureKind, detail: string): Promise<FetchResult> {
  return Promise.resolve({ ok: false, kind, detail, sent: false, head: null, bytes: 0 });
}

/** HTTP/1.1 and HTTP/2, with at most one idle connection an origin, and no more sockets than the process has descriptors for. */
export class HttpTransport implements Transport {
  readonly #context: ExchangeContext;
  readonly #proxies: ProxyChoice;
  readonly #maxSockets = socketAllowance();
  readonly #running = new Set<Exchange>();
  /** Requests for which no descriptor is left. Their deadlines have not started. */
  readonly #waiting = new Set<Exchange>();
  readonly #watchedSignals = new WeakSet<AbortSignal>();
  readonly #sites = new BoundedMap<Site>(2 * MAX_IDLE_CONNECTIONS);
  readonly #closing = new AbortController();

  /** Throws a `TreadlightError` if `allowNet`, a proxy or `ca` makes no sense. */
  constructor(options: TransportOptions) {
    this.#proxies = new ProxyChoice(options.proxy, options.proxyVariables);
    this.#context = {
      clock: options.clock,
      timeoutMs: options.timeoutMs,
      fallback: new Http2Fallback(options.http === 'auto'),
      router: new Router(options),
      tls: new TlsClient(options.ca),
      writer: new RequestWriter(options.userAgent),
      pool: new IdlePool(options.clock),
      budget: new BodyBudget(options.maxBytesInFlight),
    };
  }

  get hasProxies(): boolean {
    return !this.#proxies.isEmpty;
  }

  fetch(request: FetchRequest): Promise<FetchResult> {
    if (this.#closing.signal.aborted || request.signal?.aborted) return unsent('aborted', 'the request was cancelled');
    const site = this.#siteOf(request.url);
    if (site === null) return unsent('malformed', 'not an HTTP or HTTPS URL');
    if (request.signal) this.#watch(request.signal);
    return new Promise((resolve) => {
      const exchange = new Exchange(this.#context, request, site, (result) => {
        this.#forget(exchange, result);
        resolve(result);
      });
      if (this.#running.size < this.#maxSockets) this.#start(exchange);
      else this.#waiting.add(exchange);
    });
  }

  async addressOf(hostname: string): Promise<string | null> {
    if (this.#closing.signal.aborted) return null;
    const addresses = await this.#context.router.addressesOf(withoutBrackets(hostname.toLowerCase()));
    return addresses instanceof Failure ? null : (addresses[0] ?? null);
  }

  proxyFor(url: string): ProxyServer | null {
    return this.#siteOf(url)?.proxy ?? null;
  }

  isSeenByProxy(url: string): boolean {
    const site = this.#siteOf(url);
    return site !== null && forwardingProxyOf(site) !== null;
  }

  checkProxy(proxy: ProxyServer): Promise<string | null> {
    return checkProxy(this.#context, proxy, this.#closing.signal);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const exchange of [...this.#waiting, ...this.#running]) exchange.abort();
    this.#context.pool.close();
    this.#context.router.names.close();
  }

  #siteOf(url: string): Site | null {
    const prefix = url.slice(0, pathStartOf(url));
    const known = this.#sites.get(prefix);
    if (known) return known;
    const endpoint = endpointOf(prefix);
    const site = endpoint && { ...endpoint, proxy: this.#proxies.proxyFor(endpoint) };
    // Keyed by a new string, since a slice would keep the whole URL alive.
    if (site) this.#sites.set(site.origin, site);
    return site;
  }

  #start(exchange: Exchange): void {
    this.#running.add(exchange);
    exchange.start();
    // A new socket is opened only after DNS, so there is still time to make room for it.
    this.#context.pool.trimTo(Math.min(MAX_IDLE_CONNECTIONS, this.#maxSockets - this.#running.size));
  }

  #forget(exchange: Exchange, result: FetchResult): void {
    this.#running.delete(exchange);
    this.#waiting.delete(exchange);
    if (!result.ok && result.kind === 'local') this.#context.pool.trimTo(0);
    if (this.#waiting.size > 0) queueMicrotask(() => this.#startWaiting());
  }

  #startWaiting(): void {
    for (const exchange of this.#waiting) {
      if (this.#running.size >= this.#maxSockets) return;
      this.#waiting.delete(exchange);
      this.#start(exchange);
    }
  }

  /** One listener a signal: adding one for each request takes time in proportion to those already there. */
  #watch(signal: AbortSignal): void {
    if (this.#watchedSignals.has(signal)) return;
    this.#watchedSignals.add(signal);
    const abortAll = (): void => {
      for (const exchange of [...this.#waiting, ...this.#running])
        if (exchange.request.signal === signal) exchange.abort();
    };
    signal.addEventListener('abort', abortAll, { once: true });
  }
}
