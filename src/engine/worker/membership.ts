import { sleep } from '../../core/clock.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { SettingName } from '../../core/settings/settings.ts';
import type { Peer } from '../../store/frontier/workers.ts';
import { isKnownDead } from './identity.ts';
import { loadRevision, type Worker } from './worker.ts';

const HEARTBEAT_MS = 1000;
/** After an outage every lease has expired. The others get this long to renew theirs. */
const GRACE_AFTER_OUTAGE_MS = 5000;
/** A newcomer cannot know whether an outage has just ended. */
const GRACE_AFTER_JOINING_MS = 2500;
const UPKEEP_EVERY_BEATS = 5;
/** An hour. The first time is on joining. */
const PARTITIONS_EVERY_BEATS = 3600;
/** While the crawl has nothing to fetch, a worker asks this seldom, and counts on being woken. */
export const IDLE_POLL_MS = 3 * HEARTBEAT_MS;

/** A worker is built around these, so it starts afresh when one of them changes. */
const NEED_RESTART: SettingName[] = [
  'allowNet',
  'contact',
  'timeout',
  'http',
  'proxy',
  'proxyFromEnv',
  'caFile',
  'ipConcurrency',
  'maxPagesPerCycle',
];

/** `outdated`: the cycle or a setting in `NEED_RESTART` has changed. `revoked`: others have taken the worker's hosts over. */
type Stop = (why: 'outdated' | 'revoked' | 'stopped') => void;

/** Renews a worker's lease, follows pauses and changes of settings, and frees the hosts of dead workers. */
export class Membership {
  /** It holds no host, so it may be a few beats behind. Call `leaveIdle` before it claims one. */
  isIdle = false;
  /** The living workers, as last read. */
  peers: readonly Peer[] = [];
  readonly #worker: Worker;
  readonly #stop: Stop;
  #trustsExpiryAt = 0;
  #lastBeat = { at: 0, fetched: 0, rate: 0 };

  constructor(worker: Worker, stop: Stop) {
    this.#worker = worker;
    this.#stop = stop;
  }

  async join(): Promise<void> {
    const { frontier, identity, lease, clock } = this.#worker;
    await lease.renewBy(() => frontier.workers.join(identity).then(() => true));
    this.#lastBeat.at = clock.monotonic();
    if (frontier.isShared) this.#trustsExpiryAt = this.#lastBeat.at + GRACE_AFTER_JOINING_MS;
    await this.#pollControlAndPeers(0);
  }

  /** The heartbeat has a loop of its own, so that no slow upkeep can cost the lease. */
  async run(until: AbortSignal): Promise<void> {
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
    const control = await worker.frontier.control();
    if (control.paused && worker.deps.guest) return this.#stop('stopped');
    if (control.paused && !worker.state.paused) {
      worker.deps.notify({
        level: 'info',
        code: 'paused',
        message: 'The crawl is paused. "treadlight resume" continues it.',
      });
    }
    worker.state.followPause(control.paused);
    if ((control.cycle?.id ?? 0) !== worker.cycle.id) return this.#stop('outdated');
    if (control.revision <= worker.state.revision.number) return;
    const revision = await loadRevision(worker.deps, control.revision);
    const differs = (name: SettingName): boolean =>
      String(revision.rules.settings[name]) !== String(worker.rules.settings[name]);
    if (NEED_RESTART.some(differs)) this.#stop('outdated');
    if (control.revision <= worker.state.revision.number) return;
    worker.adopt(revision);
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
    const { frontier, identity, lease, clock, hosts, limiter } = this.#worker;
    const { fetched } = this.#worker.state;
    const at = clock.monotonic();
    const before = this.#lastBeat;
    const rate = before.rate * 0.7 + (0.3 * 1000 * (fetched - before.fetched)) / Math.max(1, at - before.at);
    this.#lastBeat = { at, fetched, rate };
    if (!lease.holds) this.#trustsExpiryAt = at + GRACE_AFTER_OUTAGE_MS;
    const load = {
      hosts: hosts.size,
      fetched,
      rate: Math.round(rate * 100) / 100,
      lacksRenderer: Number(this.#worker.lacksRenderer),
    };
    if (!(await lease.renewBy(() => frontier.workers.heartbeat(identity.id, load)))) this.#stop('revoked');
    limiter.recheck();
  }

  async #pollControlAndPeers(beat: number): Promise<void> {
    const worker = this.#worker;
    await this.followControl();
    worker.limiter.recheck();
    const peers = await worker.frontier.workers.list();
    const trustsExpiry = worker.lease.holds && worker.clock.monotonic() >= this.#trustsExpiryAt;
    this.peers = await takeOverDead(worker, peers, trustsExpiry);
    if (this.peers.length < peers.length || beat % UPKEEP_EVERY_BEATS === 0) {
      await truncateUncommitted(worker);
      await worker.frontier.foldCounts();
    }
    if (beat % PARTITIONS_EVERY_BEATS === 0) await worker.frontier.addComingPartitions(worker.clock.now());
  }
}

/** Frees the hosts of dead workers, and resolves to the living ones. */
async function takeOverDead(worker: Worker, peers: readonly Peer[], trustsExpiry: boolean): Promise<Peer[]> {
  const living: Peer[] = [];
  for (const peer of peers) {
    const isOther = peer.id !== worker.identity.id;
    const isDead = isOther && isKnownDead(peer, worker.identity);
    const removal = { onlyIfExpired: !isDead, crashed: true, delayMs: worker.rules.settings.delay };
    const isRemoved =
      (isDead || (isOther && peer.expired && trustsExpiry)) && (await worker.frontier.workers.remove(peer.id, removal));
    if (!isRemoved) living.push(peer);
  }
  return living;
}

/** Truncates the files of revoked workers to what they committed. No living worker's file is touched. */
async function truncateUncommitted({ frontier, deps }: Worker): Promise<void> {
  const revoked = await frontier.workers.listRevoked();
  if (revoked.length === 0) return;
  const blobs = await deps.blobs();
  for (const owner of revoked) {
    try {
      for await (const file of blobs.list(`${owner}-`)) {
        const length = await frontier.contents.committedLength(file.name);
        if (file.length > length) await blobs.truncate(file.name, length);
      }
    } catch (error) {
      // A worker may be allowed to write bodies and not to delete them, which is no reason to stop.
      if (codeOf(error) !== 'store-unusable') throw error;
      const message = `What a dead worker wrote and never committed stays, and does no harm. ${messageOf(error)}`;
      deps.notify({ level: 'warning', code: 'garbage-left', message });
    }
    await frontier.workers.forgetRevoked(owner);
  }
}
