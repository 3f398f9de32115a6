// Only a host's lease owner sends it requests, and loads are no exception. A worker that needs a host leases it if it is
// free, and otherwise asks its owner through the inbox. An owner serves loads beside its own visits, and never makes
// them wait for one to end, so two sites that load from each other cannot deadlock.
import { BoundedMap } from '../../core/bounded-map.ts';
import { sleep } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { FetchResult } from '../../http/transport.ts';
import type { HopOrder, HopRequest, LoadMessage } from '../../store/frontier/inbox.ts';
import { hostOf } from '../../url/host.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { Worker } from '../worker/worker.ts';
import type { LoadRefusal } from './contract.ts';
import { type Hop, hopFromJson, hopToJson } from './hop.ts';
import { type HopOptions, serveHop } from './serve-load.ts';

/** A message is lost when the worker that has read it dies, so an order is repeated until it is answered. */
const REPEAT_MS = 5000;
/** An answered order is ignored for this long, since its repeat may have crossed the answer. */
const ANSWERED_MS = 10_000;
/** An older order was left by a run that has ended. This allows for clocks that differ. */
const ORDER_LIFETIME_MS = 600_000;
const RELEASE_POLL_MS = 50;
const OUTAGE_WAIT_MS = 1000;

interface Asker extends HopOptions {
  /** Null asks it to start over. */
  answer: Hop | null | undefined;
  readonly notifier: Notifier;
}

/** A host that is to be released takes only those loads that what it has begun may be waiting for. */
const takesLoad = ({ phase, loadingVisits }: LeasedHost, { purpose }: HopRequest): boolean =>
  phase === 'active' || (phase === 'leaving' && (loadingVisits > 0 || purpose === 'robots'));

/** Takes each request of a worker's loads to the lease owner of its host, and brings the answer back. */
export class LoadRouter {
  /** Hosts to lease at once, whatever the worker's share, and whom to tell once that has been tried. */
  readonly wantedHosts = new Map<string, Set<Notifier>>();
  readonly robotsSearches = new Map<string, Promise<LoadRefusal | null>>();
  readonly robotsFailures = new BoundedMap<{ refusal: LoadRefusal; until: number }>(2048);
  /** Requests under way whose replies other pages may use. */
  readonly sharedFetches = new Map<string, Promise<unknown>>();
  /** By URL, the latest pages that have routes. */
  readonly shells = new BoundedMap<FetchResult & { ok: true }>(32);
  readonly #worker: Worker;
  readonly #askers = new Map<string, Asker>();
  readonly #serving = new Map<string, AbortController>();
  readonly #answeredAt = new BoundedMap<number>(8192);
  readonly #watchers = new Set<AbortController>();
  #orders = 0;

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  /** The result aborts when the worker stops, or loses its lease or its store. Pass it to `unwatch` afterwards. */
  watch(): AbortController {
    const watcher = new AbortController();
    const { stopping, isStoreUnavailable } = this.#worker.state;
    if (stopping || isStoreUnavailable) watcher.abort();
    else this.#watchers.add(watcher);
    return watcher;
  }

  unwatch(watcher: AbortController): void {
    this.#watchers.delete(watcher);
  }

  interrupt(): void {
    for (const watcher of this.#watchers) watcher.abort();
  }

  /** `from` must stay leased meanwhile, since the answer may come to its inbox. Null when the request was withdrawn. */
  async send(from: LeasedHost, request: HopRequest, options: HopOptions): Promise<Hop | null> {
    const { clock, hosts, identity, rules } = this.#worker;
    const { signal } = options;
    const name = hostOf(new URL(request.url).hostname, rules.settings.politeBy);
    const id = `${identity.id}-${++this.#orders}`;
    const asker: Asker = { ...options, answer: undefined, notifier: new Notifier(clock) };
    const wake = (): void => asker.notifier.notify();
    const isWaiting = (): boolean => !asker.answer && !signal.aborted;
    let isInInbox = false;
    this.#askers.set(id, asker);
    signal.addEventListener('abort', wake);
    try {
      while (isWaiting()) {
        if (!hosts.has(name)) await this.#tryToLease(name, asker.notifier);
        if (!isWaiting()) break;
        const host = hosts.get(name);
        const order = { ...request, id, from: from.name, sentAt: clock.now() };
        const isClosed = host !== undefined && !takesLoad(host, request);
        asker.answer = undefined;
        isInInbox ||= !host;
        if (!host) this.#post(name, { load: order });
        else if (!isClosed) this.#serve(host, order);
        await asker.notifier.wait(isClosed ? RELEASE_POLL_MS : REPEAT_MS);
      }
      if (asker.answer) return asker.answer;
      this.#serving.get(id)?.abort();
      if (isInInbox) this.#post(name, { withdraw: id });
      return null;
    } finally {
      this.#askers.delete(id);
      signal.removeEventListener('abort', wake);
    }
  }

  receive(host: LeasedHost, message: LoadMessage): void {
    if ('withdraw' in message) this.#serving.get(message.withdraw)?.abort();
    else if ('loaded' in message) this.#deliver(message.loaded, message.hop === null ? null : hopFromJson(message.hop));
    else if (this.#worker.clock.now() - message.load.sentAt > ORDER_LIFETIME_MS) return;
    else if (takesLoad(host, message.load)) this.#serve(host, message.load);
    else if (!this.#serving.has(message.load.id)) this.#answer(message.load, null);
  }

  #tryToLease(name: string, notifier: Notifier): Promise<void> {
    this.wantedHosts.set(name, (this.wantedHosts.get(name) ?? new Set()).add(notifier));
    this.#worker.commitBuffer.notifier.notify();
    return notifier.wait();
  }

  #post(host: string, message: LoadMessage): void {
    this.#worker.commitBuffer.entries.messages.push({ host, message });
    this.#worker.commitBuffer.commitWithin(0);
  }

  #deliver(id: string, hop: Hop | null): void {
    const asker = this.#askers.get(id);
    if (!asker) return;
    asker.answer ??= hop;
    asker.notifier.notify();
  }

  #isOwn({ id }: HopOrder): boolean {
    return id.startsWith(this.#worker.identity.id);
  }

  #answer(order: HopOrder, hop: Hop | null): void {
    if (this.#isOwn(order)) this.#deliver(order.id, hop);
    else this.#post(order.from, { loaded: order.id, hop: hop && hopToJson(hop) });
  }

  #serve(host: LeasedHost, order: HopOrder): void {
    const { id } = order;
    const { clock } = this.#worker;
    if (this.#serving.has(id) || (this.#isOwn(order) && !this.#askers.has(id))) return;
    if (clock.monotonic() - (this.#answeredAt.get(id) ?? Number.NEGATIVE_INFINITY) < ANSWERED_MS) return;
    if (order.from !== host.name) host.servedOthersAt = clock.monotonic();
    host.keepWhile(this.#serveAndAnswer(host, order));
  }

  async #serveAndAnswer(host: LeasedHost, order: HopOrder): Promise<void> {
    const { id } = order;
    const { clock } = this.#worker;
    const watcher = this.watch();
    const { signal } = watcher;
    let hop: Hop | null = null;
    this.#serving.set(id, watcher);
    signal.addEventListener('abort', () => host.notifier.notify());
    try {
      hop = await serveHop(this.#worker, host, order, { signal, onSend: this.#askers.get(id)?.onSend });
    } catch (error) {
      if (!isOutage(error)) throw error;
      await sleep(clock, OUTAGE_WAIT_MS, signal);
    } finally {
      this.#serving.delete(id);
      this.unwatch(watcher);
    }
    if (order.from !== host.name) host.servedOthersAt = clock.monotonic();
    if (hop && !this.#isOwn(order)) this.#answeredAt.set(id, clock.monotonic());
    this.#answer(order, hop);
  }
}
