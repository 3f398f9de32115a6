import { BoundedMap } from '../../core/bounded-map.ts';
import { BodyBudget } from '../body-budget.ts';
import { type Endpoint, endpointOf, pathStartOf, proxyServerOf, withoutBrackets } from '../endpoint.ts';
import { Failure } from '../failure.ts';
import { checkProxy } from '../proxy.ts';
import { Router } from '../router.ts';
import { socketAllowance } from '../socket-allowance.ts';
import { TlsClient } from '../tls-client.ts';
import type { FailureKind, FetchRequest, FetchResult, Transport, TransportOptions } from '../transport.ts';
import { Exchange, type ExchangeContext } from './exchange.ts';
import { IdlePool } from './idle-pool.ts';
import { RequestWriter } from './request-writer.ts';

const MAX_IDLE_CONNECTIONS = 4096;

function unsent(kind: FailureKind, detail: string): Promise<FetchResult> {
  return Promise.resolve({ ok: false, kind, detail, sent: false, head: null, bytes: 0 });
}

/** HTTP/1.1, with at most one idle connection an origin, and no more sockets than the process has descriptors for. */
export class H1Transport implements Transport {
  readonly #context: ExchangeContext;
  readonly #maxSockets = socketAllowance();
  readonly #running = new Set<Exchange>();
  /** Requests for which no descriptor is left. Their deadlines have not started. */
  readonly #waiting = new Set<Exchange>();
  readonly #watchedSignals = new WeakSet<AbortSignal>();
  readonly #sites = new BoundedMap<Endpoint>(2 * MAX_IDLE_CONNECTIONS);
  readonly #closing = new AbortController();

  /** Throws a `TreadlightError` if `allowNet`, `proxy` or `ca` makes no sense. */
  constructor(options: TransportOptions) {
    const proxy = options.proxy === null ? null : proxyServerOf(options.proxy);
    this.#context = {
      clock: options.clock,
      timeoutMs: options.timeoutMs,
      proxy,
      router: new Router(options, proxy),
      tls: new TlsClient(options.ca),
      writer: new RequestWriter(options.userAgent, proxy),
      pool: new IdlePool(options.clock),
      budget: new BodyBudget(options.maxBytesInFlight),
    };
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

  async checkProxy(): Promise<string | null> {
    const { proxy } = this.#context;
    return proxy && checkProxy(this.#context, proxy, this.#closing.signal);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const exchange of [...this.#waiting, ...this.#running]) exchange.abort();
    this.#context.pool.close();
    this.#context.router.names.close();
  }

  #siteOf(url: string): Endpoint | null {
    const prefix = url.slice(0, pathStartOf(url));
    const known = this.#sites.get(prefix);
    if (known) return known;
    const site = endpointOf(prefix);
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
