import { performance } from 'node:perf_hooks';
import { headStartMs, TIME_SLICE_MS } from '../../policy/priority.ts';
import type { ClaimedHost } from '../../store/frontier/claim.ts';
import { type Peer, takesShare, type WorkerIdentity } from '../../store/frontier/workers.ts';
import { LeasedHost } from '../host/leased-host.ts';
import type { Worker } from './worker.ts';

/** Most leased hosts are waiting out a delay, so a worker holds more than it has requests in flight. */
const HOSTS_PER_SLOT = 8;
/**
 * A worker takes more hosts only while it has time to spare. The fewer hosts keep it busy, the more of a commit's
 * new URLs share a page of the store's index, which is most of their cost in a large store.
 */
const LEAST_CAPACITY = 64;
const CAPACITY_GROWTH = 1.5;
/** Where looks for hosts are costly they are rare, so each takes a larger step. */
const COSTLY_CAPACITY_GROWTH = 4;
/** Up to this many it takes all, since links among leased hosts need no inbox. */
const FEW_HOSTS = 256;
/** Counts lag, so a worker may keep a little over its share. Rounded up, that would leave newcomers without a host. */
const SHARE_SLACK = 1.1;
const BUSY_LOOP = 0.9;
const LOAD_SAMPLE_MS = 200;
const ASK_AGAIN_MS = 5000;

const isBorrowed = ({ queue, servedOthersAt }: LeasedHost): boolean =>
  Number.isFinite(servedOthersAt) && !queue.peek(Number.POSITIVE_INFINITY, true) && !queue.hasUncommitted;

/** A worker's part of the hosts that `others` hold and of `more`, by its concurrency. */
function shareOf({ concurrency }: WorkerIdentity, others: readonly Peer[], more: number): number {
  const active = others.reduce((sum, peer) => sum + peer.hosts, more);
  const slots = others.reduce((sum, peer) => sum + peer.concurrency, concurrency);
  return Math.ceil((active * concurrency) / slots);
}

/** Decides which hosts a worker holds: no more than its fair share, and no more than it can keep busy. */
export class Claimer {
  readonly #worker: Worker;
  readonly #serve: (host: LeasedHost) => void;
  readonly #mayAskAt = new Map<string, number>();
  #capacity = LEAST_CAPACITY;
  #cursor = '';
  #load = performance.eventLoopUtilization();
  /** Set while a claim is under way, so that it stays set if the answer is lost. */
  #inDoubt = false;

  constructor(worker: Worker, serve: (host: LeasedHost) => void) {
    this.#worker = worker;
    this.#serve = serve;
  }

  /** False when the worker has been taken over. */
  async balance(peers: readonly Peer[]): Promise<boolean> {
    const worker = this.#worker;
    const { frontier, hosts, identity, rules, lacksRenderer } = worker;
    await this.#settleDoubt();
    await this.#readUrgentInboxes();
    const idle = await frontier.hosts.idleWithInbox(this.#cursor);
    const waiting = (await frontier.hosts.countWaiting(lacksRenderer)) + idle.hosts.length;
    this.#cursor = idle.cursor;
    if (lacksRenderer && waiting === 0) await this.#warnIfNoneRenders(peers);
    this.#measureLoad();
    const borrowed = this.#countBorrowed();
    const ownShare = Math.max(this.#fairShare(peers, waiting - borrowed), await this.#shareToRender(peers, waiting));
    const share = ownShare + borrowed;
    const capacity = hosts.size + waiting <= FEW_HOSTS ? FEW_HOSTS : this.#capacity;
    const room = Math.min(share, capacity, identity.concurrency * HOSTS_PER_SLOT) - hosts.size;
    this.#endTimeSlices(waiting - Math.max(0, room), hosts.size - Math.floor(share * SHARE_SLACK));
    if (waiting === 0 || (room <= 0 && idle.hosts.length === 0)) return true;

    const wakings = idle.hosts.map((host) => ({ host, headStartMs: Math.max(0, headStartMs(rules.weightOf(host))) }));
    this.#inDoubt = true;
    const claimed = await frontier.claim({
      worker: identity.id,
      count: Math.max(0, room),
      idle: wakings,
      leased: [...hosts.keys()],
      lacksRenderer,
    });
    this.#inDoubt = false;
    if (claimed) this.#startServing(claimed);
    return claimed !== null;
  }

  /** Leases the free hosts that loads are waiting for. False when the worker has been taken over. */
  async claimWanted(peers: readonly Peer[]): Promise<boolean> {
    const { hosts, loads, onlyLoads } = this.#worker;
    const wanted = [...loads.wantedHosts.keys()];
    if (!(await this.#claimByName(wanted))) return false;
    for (const name of wanted) {
      if (onlyLoads && !hosts.has(name) && peers.some(takesShare)) this.#askForTurn(name);
      for (const asker of loads.wantedHosts.get(name) ?? []) asker.notify();
      loads.wantedHosts.delete(name);
    }
    return true;
  }

  /** Leases just these hosts, and adds those that a redirect is waiting for. False when the worker has been taken over. */
  async claimOnly(names: Set<string>): Promise<boolean> {
    await this.#readUrgentInboxes();
    for (const name of await this.#worker.frontier.hosts.withUrgentInbox(null)) names.add(name);
    return this.#claimByName([...names]);
  }

  async #claimByName(names: readonly string[]): Promise<boolean> {
    const { frontier, hosts, identity } = this.#worker;
    await this.#settleDoubt();
    const wanted = names.filter((name) => !hosts.has(name));
    if (wanted.length === 0) return true;
    this.#inDoubt = true;
    const claimed = await frontier.claimByName(identity.id, wanted);
    this.#inDoubt = false;
    if (claimed) this.#startServing(claimed);
    return claimed !== null;
  }

  /** Asks the host's lease owner to release it for a moment. */
  #askForTurn(host: string): void {
    const { clock, commitBuffer } = this.#worker;
    if (clock.monotonic() < (this.#mayAskAt.get(host) ?? Number.NEGATIVE_INFINITY)) return;
    this.#mayAskAt.set(host, clock.monotonic() + ASK_AGAIN_MS);
    commitBuffer.entries.messages.push({ host, message: { wanted: true } });
    commitBuffer.commitWithin(0);
  }

  async #readUrgentInboxes(): Promise<void> {
    const { frontier, hosts, identity, commitBuffer } = this.#worker;
    for (const name of hosts.size > 0 ? await frontier.hosts.withUrgentInbox(identity.id) : []) {
      const host = hosts.get(name);
      if (!host) continue;
      host.refill = 'now';
      commitBuffer.commitWithin(0);
    }
  }

  async #settleDoubt(): Promise<void> {
    const { frontier, hosts, identity } = this.#worker;
    if (this.#inDoubt)
      this.#startServing((await frontier.hosts.leasedBy(identity.id)).filter(({ host }) => !hosts.has(host)));
    this.#inDoubt = false;
  }

  #startServing(claimed: readonly ClaimedHost[]): void {
    const worker = this.#worker;
    for (const row of claimed) {
      // A worker that only loads leaves the host's counts and deferred URLs as it finds them.
      const cycle = worker.onlyLoads ? (row.cycle ?? worker.cycle.id) : worker.cycle.id;
      const host = new LeasedHost(row, cycle, worker.clock, () => worker.rules);
      const isNewCycle = row.cycle !== cycle;
      if (worker.onlyLoads) host.servedOthersAt = worker.clock.monotonic();
      else if (row.retryInMs !== null && (row.retryInMs <= 0 || (isNewCycle && row.waitMs <= 0))) {
        host.health.recover();
        host.touch('state');
        worker.commitBuffer.entries.resumed.push(host.name);
      }
      worker.hosts.set(host.name, host);
      this.#serve(host);
    }
  }

  #measureLoad(): void {
    const worker = this.#worker;
    const { active, idle, utilization } = performance.eventLoopUtilization(this.#load);
    if (active + idle < LOAD_SAMPLE_MS) return;
    this.#load = performance.eventLoopUtilization();
    worker.state.loadMeasured(utilization > BUSY_LOOP);
    const hasSpareTime = !worker.state.saturated && worker.limiter.waiting === 0 && worker.mayFetch;
    const growth = worker.frontier.hasCostlyRounds ? COSTLY_CAPACITY_GROWTH : CAPACITY_GROWTH;
    const capacity = hasSpareTime ? worker.hosts.size * growth : this.#capacity * 0.98;
    this.#capacity = Math.max(LEAST_CAPACITY, Math.floor(capacity));
  }

  #fairShare(peers: readonly Peer[], more: number): number {
    const { identity, hosts } = this.#worker;
    const others = peers.filter(({ id }) => id !== identity.id);
    if (others.length === 0) return Number.POSITIVE_INFINITY;
    return shareOf(identity, others, hosts.size + more);
  }

  /** Where only some workers can render, they share among themselves the hosts that need it. */
  async #shareToRender(peers: readonly Peer[], waiting: number): Promise<number> {
    const { identity, hosts, frontier, lacksRenderer } = this.#worker;
    if (lacksRenderer || !peers.some((peer) => peer.lacksRenderer)) return 0;
    const own = [...hosts.values()].filter((host) => host.needsRenderer).length;
    const unclaimed = waiting === 0 ? 0 : Math.max(0, waiting - (await frontier.hosts.countWaiting(true)));
    const others = peers.filter((peer) => peer.id !== identity.id && !peer.lacksRenderer);
    return own + unclaimed === 0 ? 0 : shareOf(identity, others, own + unclaimed);
  }

  async #warnIfNoneRenders(peers: readonly Peer[]): Promise<void> {
    const { identity, frontier, notify } = this.#worker;
    if (peers.some((peer) => peer.id !== identity.id && !peer.lacksRenderer)) return;
    const host = await frontier.hosts.firstForRenderer();
    if (host === null) return;
    const message =
      `${host} waits for a worker that can render, and none is running. ` +
      'Start one with "treadlight work --role render", or go on with --render off.';
    notify({ level: 'warning', code: 'no-renderer', message });
  }

  /** Hosts that are leased only for other hosts' pages are no part of a share. */
  #countBorrowed(): number {
    const { hosts, state } = this.#worker;
    return state.revision.steps.renderer ? [...hosts.values()].filter(isBorrowed).length : 0;
  }

  /** Lets go of `surplus` hosts at once, and of those whose time slice is over while `unserved` others wait. */
  #endTimeSlices(unserved: number, surplus: number): void {
    const now = this.#worker.clock.monotonic();
    const leased = [...this.#worker.hosts.values()];
    const leaving = leased.filter(({ phase }) => phase !== 'active').length;
    let toShed = surplus - leaving;
    let toRotate = unserved - leaving;
    for (const host of leased) {
      if (host.phase !== 'active') continue;
      const isSurplus = !isBorrowed(host) && toShed-- > 0;
      const { retryAt } = host.health;
      const isOver = host.timeSliceEndsAt <= now;
      // Claiming it anew is what takes its deferred URLs up again.
      if (isSurplus || (isOver && toRotate-- > 0) || (retryAt !== null && retryAt <= now)) host.leave();
      else if (isOver) {
        host.timeSliceEndsAt = now + TIME_SLICE_MS / 4;
        host.refill ||= 'if-low';
        host.touch('state');
      }
    }
  }
}
