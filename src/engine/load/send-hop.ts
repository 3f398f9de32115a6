// Only a host's lease owner sends it requests, and loads are no exception. A worker that needs a host leases it if it is
// free, and otherwise gives its owner an order through the inbox. An owner serves orders beside its own visits, and never
// makes them wait for one to end, so two sites that load from each other cannot deadlock.
// A guest that only loads gives no orders to others: it waits until it has the host itself.
import { sleep } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { HopOrder, HopRequest, LoadMessage } from '../../store/frontier/inbox.ts';
import { LEASE_MS } from '../../store/frontier/workers.ts';
import { hostOf } from '../../url/host.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { Worker } from '../worker/worker.ts';
import { type Hop, type HopOptions, hopFromJson, hopToJson, passing } from './hop.ts';
import type { Asker } from './load-state.ts';
import { serveHop } from './serve-hop.ts';

/** A message is lost when the worker that has read it dies, so an order is repeated until it is answered. */
const REPEAT_MS = 5000;
/** An answered order is ignored for this long, since its repeat may have crossed the answer. */
const ANSWERED_MS = 10_000;
/** An older order was left by a run that has ended. This allows for clocks that differ. */
const ORDER_LIFETIME_MS = 600_000;
const RELEASE_POLL_MS = 50;
const OUTAGE_WAIT_MS = 1000;

/** A host that is to be released takes only those orders that what it has begun may be waiting for. */
const takesOrder = ({ phase, loadingVisits }: LeasedHost, { purpose }: HopRequest): boolean =>
  phase === 'active' || (phase === 'leaving' && (loadingVisits > 0 || purpose === 'robots'));

const isOwn = ({ identity }: Worker, { id }: HopOrder): boolean => id.startsWith(identity.id);

function post({ commitBuffer }: Worker, host: string, message: LoadMessage): void {
  commitBuffer.entries.messages.push({ host, message });
  commitBuffer.commitWithin(0);
}

function tryToLease({ loads, commitBuffer }: Worker, name: string, notifier: Notifier): Promise<void> {
  loads.wantedHosts.set(name, (loads.wantedHosts.get(name) ?? new Set()).add(notifier));
  commitBuffer.notifier.notify();
  return notifier.wait();
}

/** `from` must stay leased meanwhile, since the answer may come to its inbox. Null when the request was withdrawn. */
export async function sendHop(
  worker: Worker,
  from: Pick<LeasedHost, 'name'>,
  request: HopRequest,
  options: HopOptions,
): Promise<Hop | null> {
  const { clock, hosts, identity, loads, rules } = worker;
  const { signal } = options;
  const name = hostOf(new URL(request.url).hostname, rules.settings.politeBy);
  const id = `${identity.id}-${++loads.ordersGiven}`;
  const asker: Asker = { ...options, answer: null, notifier: new Notifier(clock) };
  const wake = (): void => asker.notifier.notify();
  const isWaiting = (): boolean => !asker.answer && !signal.aborted;
  // A dead worker's hosts are free only when its lease has run out.
  const giveUpAt = clock.monotonic() + rules.settings.maxWait + 2 * LEASE_MS;
  let wasPosted = false;
  loads.askers.set(id, asker);
  signal.addEventListener('abort', wake);
  while (isWaiting()) {
    if (!hosts.has(name)) await tryToLease(worker, name, asker.notifier);
    if (!isWaiting()) break;
    const host = hosts.get(name);
    const order = { ...request, id, from: from.name, sentAt: clock.now() };
    const isClosed = host !== undefined && !takesOrder(host, request);
    const awaitsLease = isClosed || (!host && worker.onlyLoads);
    if (host && !isClosed) accept(worker, host, order);
    else if (!awaitsLease) {
      wasPosted = true;
      post(worker, name, { load: order });
    } else if (worker.onlyLoads && clock.monotonic() > giveUpAt) {
      asker.answer = passing('busy', `others have kept ${name} busy for longer than --max-wait`);
      break;
    }
    await asker.notifier.wait(awaitsLease ? RELEASE_POLL_MS : REPEAT_MS);
  }
  signal.removeEventListener('abort', wake);
  loads.askers.delete(id);
  loads.serving.get(id)?.abort();
  if (wasPosted && !asker.answer) post(worker, name, { withdraw: id });
  return asker.answer;
}

export function receiveLoadMessage(worker: Worker, host: LeasedHost, message: LoadMessage): void {
  const { serving } = worker.loads;
  if ('withdraw' in message) serving.get(message.withdraw)?.abort();
  else if ('loaded' in message) deliver(worker, message.loaded, message.hop === null ? null : hopFromJson(message.hop));
  else if (worker.clock.now() - message.load.sentAt > ORDER_LIFETIME_MS) return;
  else if (takesOrder(host, message.load)) accept(worker, host, message.load);
  else if (!serving.has(message.load.id)) answer(worker, message.load, null);
}

function deliver({ loads }: Worker, id: string, hop: Hop | null): void {
  const asker = loads.askers.get(id);
  if (!asker) return;
  asker.answer ??= hop;
  asker.notifier.notify();
}

function answer(worker: Worker, order: HopOrder, hop: Hop | null): void {
  if (isOwn(worker, order)) deliver(worker, order.id, hop);
  else post(worker, order.from, { loaded: order.id, hop: hop && hopToJson(hop) });
}

function accept(worker: Worker, host: LeasedHost, order: HopOrder): void {
  const { serving, askers, answeredAt } = worker.loads;
  const { id } = order;
  const now = worker.clock.monotonic();
  if (serving.has(id) || (isOwn(worker, order) && !askers.has(id))) return;
  if (now - (answeredAt.get(id) ?? Number.NEGATIVE_INFINITY) < ANSWERED_MS) return;
  if (order.from !== host.name) host.servedOthersAt = now;
  host.keepWhile(serve(worker, host, order));
}

async function serve(worker: Worker, host: LeasedHost, order: HopOrder): Promise<void> {
  const { id } = order;
  const { clock, loads } = worker;
  const watcher = loads.watch();
  const { signal } = watcher;
  let hop: Hop | null = null;
  loads.serving.set(id, watcher);
  signal.addEventListener('abort', () => host.notifier.notify());
  try {
    hop = await serveHop(worker, host, order, { signal, onSend: loads.askers.get(id)?.onSend }, sendHop);
  } catch (error) {
    if (!isOutage(error)) throw error;
    await sleep(clock, OUTAGE_WAIT_MS, signal);
  } finally {
    loads.serving.delete(id);
    loads.unwatch(watcher);
  }
  if (order.from !== host.name) host.servedOthersAt = clock.monotonic();
  if (hop && !isOwn(worker, order)) loads.answeredAt.set(id, clock.monotonic());
  answer(worker, order, hop);
}
