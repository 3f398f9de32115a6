import { sleep } from '../../core/clock.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { SettingName } from '../../core/settings/settings.ts';
import { readControl } from '../../store/control/control.ts';
import { foldCounts } from '../../store/frontier/upkeep.ts';
import { join, listWorkers, type Peer, renew } from '../../store/frontier/workers.ts';
import { takeOverDead, truncateUncommitted } from './takeover.ts';
import type { WorkerState } from './worker-state.ts';

const HEARTBEAT_MS = 1000;
/** After an outage every lease has expired. The others get this long to renew theirs. */
const GRACE_AFTER_OUTAGE_MS = 5000;
/** A newcomer cannot know whether an outage has just ended. */
const GRACE_AFTER_JOINING_MS = 2500;
const UPKEEP_EVERY_BEATS = 5;
/** While the crawl has nothing to fetch, a worker asks this seldom, and counts on being woken. */
export const IDLE_POLL_MS = 3 * HEARTBEAT_MS;

/** A worker is built around these, so it starts afresh when one of them changes. */
const BUILT_IN: SettingName[] = [
  'allowNet',
  'contact',
  'timeout',
  'proxy',
  'caFile',
  'ipConcurrency',
  'maxPagesPerCycle',
];

export interface MembershipEvents {
  revoked(): void;
  /** The cycle or a built-in setting has changed. */
  outdated(): void;
  peersRead(peers: Peer[]): void;
}

/** Keeps a worker's lease, follows what the crawl is told, and takes over from the dead. */
export class Membership {
  /** It holds no host, so it may be a few beats behind. Call `leaveIdle` before it claims one. */
  isIdle = false;
  readonly #worker: WorkerState;
  readonly #events: MembershipEvents;
  #trustsExpiryAt = 0;
  #lastBeat = { at: 0, fetched: 0, rate: 0 };

  constructor(worker: WorkerState, events: MembershipEvents) {
    this.#worker = worker;
    this.#events = events;
  }

  async join(): Promise<void> {
    const { db, identity, lease, clock } = this.#worker;
    await lease.renewBy(() => join(db, identity).then(() => true));
    this.#lastBeat.at = clock.monotonic();
    if (db.dialect === 'postgres') this.#trustsExpiryAt = this.#lastBeat.at + GRACE_AFTER_JOINING_MS;
    await this.#pollControlAndPeers(0);
  }

  /** The heartbeat has a loop of its own, so that no slow upkeep can cost the lease. */
  async keep(until: AbortSignal): Promise<void> {
    await Promise.all([
      this.#repeat(until, () => this.#beat()),
      this.#repeat(until, (beat) => this.#pollControlAndPeers(beat)),
    ]);
  }

  async leaveIdle(): Promise<void> {
    await this.followControl();
    this.isIdle = false;
  }

  /** Picks up a new revision, a pause or another cycle. */
  async followControl(): Promise<void> {
    const worker = this.#worker;
    const control = await readControl(worker.db);
    if (control.paused && !worker.paused) {
      worker.deps.notify({
        level: 'info',
        code: 'paused',
        message: 'The crawl is paused. "treadlight resume" continues it.',
      });
    }
    worker.paused = control.paused;
    if ((control.cycle?.id ?? 0) !== worker.cycle.id) return this.#events.outdated();
    if (control.revision <= worker.revision) return;
    const rules = await worker.deps.loadRules();
    const differs = (name: SettingName): boolean =>
      String(rules.settings[name]) !== String(worker.rules.settings[name]);
    if (BUILT_IN.some(differs)) this.#events.outdated();
    if (control.revision <= worker.revision) return;
    worker.adopt(rules, control.revision);
    // A purge that follows a block must find what was fetched before it.
    worker.commitBuffer.commitNow();
  }

  async #repeat(until: AbortSignal, work: (beat: number) => Promise<void>): Promise<void> {
    const { clock } = this.#worker;
    for (let beat = 1; ; beat++) {
      await sleep(clock, HEARTBEAT_MS, until);
      if (until.aborted) return;
      if (this.isIdle && (beat * HEARTBEAT_MS) % IDLE_POLL_MS !== 0) continue;
      try {
        await work(beat);
      } catch (error) {
        if (!isOutage(error)) throw error;
        this.#trustsExpiryAt = clock.monotonic() + GRACE_AFTER_OUTAGE_MS;
      }
    }
  }

  async #beat(): Promise<void> {
    const { db, identity, lease, clock, hosts, fetched, limiter } = this.#worker;
    const at = clock.monotonic();
    const before = this.#lastBeat;
    const rate = before.rate * 0.7 + (0.3 * 1000 * (fetched - before.fetched)) / Math.max(1, at - before.at);
    this.#lastBeat = { at, fetched, rate };
    if (!lease.holds) this.#trustsExpiryAt = at + GRACE_AFTER_OUTAGE_MS;
    const load = { hosts: hosts.size, fetched, rate: Math.round(rate * 100) / 100 };
    if (!(await lease.renewBy(() => renew(db, identity.id, load)))) this.#events.revoked();
    limiter.recheck();
  }

  async #pollControlAndPeers(beat: number): Promise<void> {
    const worker = this.#worker;
    await this.followControl();
    worker.limiter.recheck();
    const peers = await listWorkers(worker.db);
    const living = await takeOverDead(
      worker,
      peers,
      worker.lease.holds && worker.clock.monotonic() >= this.#trustsExpiryAt,
    );
    this.#events.peersRead(living);
    if (living.length < peers.length || beat % UPKEEP_EVERY_BEATS === 0) {
      await truncateUncommitted(worker);
      await foldCounts(worker.db);
    }
  }
}
