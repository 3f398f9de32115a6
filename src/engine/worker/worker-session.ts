import type { BlobStore } from '../../blobs/contract.ts';
import { TreadlightError } from '../../core/errors.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import { Committer, cleanUp } from '../commit/committer.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { serveHost } from '../host/serve-host.ts';
import { refilter } from '../rules/refilter.ts';
import { Claimer } from './claimer.ts';
import { longestAssetWaitMs } from './last-assets.ts';
import { IDLE_POLL_MS, Membership } from './membership.ts';
import { waitOutOutage } from './outage.ts';
import type { Worker } from './worker.ts';

type SessionEnd = 'done' | 'max-pages' | 'stopped' | 'outdated' | 'revoked';

export interface SessionOptions {
  signal: AbortSignal;
  untilDone: boolean;
  /** Called while only deferred URLs are left. Resolves to whether it has made more work. */
  onFinished(cycle: number): Promise<boolean>;
  /** Called each time that a worker has joined. It must not throw. */
  onJoined?(worker: Worker): void;
}

const BALANCE_MS = 250;
const COSTLY_BALANCE_MS = 4000;
const IDLE_BALANCE_MS = 1000;
/** On stopping, requests in flight get this long to finish, and an unavailable store a little longer. */
const STOP_GRACE_MS = 2000;
const STOP_GIVE_UP_MS = 3500;
/** By then every worker has the new rules, and has committed what it filtered by the old ones. */
const REFILTER_AFTER_MS = 10_000;

/** A worker from joining to leaving: claim, commit, and again, while each leased host's loop fetches. */
export class WorkerSession {
  readonly #worker: Worker;
  readonly #options: SessionOptions;
  readonly #committer: Committer;
  readonly #claimer: Claimer;
  readonly #membership: Membership;
  readonly #ended = new AbortController();
  readonly #background = new Set<Promise<void>>();
  readonly #timers: (() => void)[] = [];
  #end: SessionEnd | null = null;
  #failure: { error: unknown } | null = null;
  #balanceAt = 0;
  #assetsGiveUpAt: number | null = null;
  #refilterAt = 0;
  #isRefiltering = false;

  constructor(worker: Worker, blobs: BlobStore, options: SessionOptions) {
    this.#worker = worker;
    this.#options = options;
    this.#committer = new Committer(worker, blobs);
    this.#claimer = new Claimer(worker, (host) => this.#serve(host));
    this.#membership = new Membership(worker, (why) => this.#stop(why));
  }

  async run(): Promise<SessionEnd> {
    const worker = this.#worker;
    const { signal } = this.#options;
    const stop = (): void => this.#stop('stopped');
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const stopListening = worker.frontier.onWake(() => {
      this.#balanceAt = 0;
      worker.commitBuffer.notifier.notify();
    });
    try {
      if (!worker.onlyLoads) await waitOutOutage(worker, () => checkBlobs(worker, this.#committer.blobs));
      await waitOutOutage(worker, () => this.#membership.join());
      this.#inBackground(this.#membership.run(this.#ended.signal));
      this.#options.onJoined?.(worker);
      while (!this.#failure && this.#end !== 'revoked' && (!this.#end || worker.hosts.size > 0)) await this.#step();
    } catch (error) {
      this.#failure ??= { error };
    }
    signal.removeEventListener('abort', stop);
    stopListening();
    await this.#leave();
    // An outage fails a stop only if it keeps results from being committed.
    const isHarmless = isOutage(this.#failure?.error) && this.#end === 'stopped' && worker.hosts.size === 0;
    if (this.#failure && !(isHarmless && signal.aborted)) throw this.#failure.error;
    return this.#end as SessionEnd;
  }

  #inBackground(work: Promise<void>): void {
    const watched = work
      .catch((error: unknown) => {
        this.#failure ??= { error };
        this.#stop('stopped');
      })
      .finally(() => this.#background.delete(watched));
    this.#background.add(watched);
  }

  #serve(host: LeasedHost): void {
    if (this.#worker.state.stopping) host.leave();
    this.#inBackground(serveHost(this.#worker, host));
  }

  #stop(end: SessionEnd): void {
    const worker = this.#worker;
    if (this.#end === null || end === 'revoked' || (end === 'stopped' && this.#end === 'outdated')) this.#end = end;
    if (end === 'revoked') worker.lease.end();
    if (!this.#ended.signal.aborted) {
      this.#timers.push(worker.clock.after(STOP_GRACE_MS, () => worker.lease.abortRequests()));
      if (end === 'stopped') this.#timers.push(worker.clock.after(STOP_GIVE_UP_MS, () => worker.giveUp.abort()));
    }
    worker.state.stop();
    worker.loads.interrupt();
    for (const host of worker.hosts.values()) host.leave();
    worker.limiter.recheck();
    worker.afterCommit.notify();
    worker.commitBuffer.notifier.notify();
  }

  async #step(): Promise<void> {
    const worker = this.#worker;
    const { clock, commitBuffer, hosts } = worker;
    const wantsHosts = (): boolean => !this.#end && worker.loads.wantedHosts.size > 0;
    if (wantsHosts() && !(await waitOutOutage(worker, () => this.#claimer.claimWanted(this.#membership.peers))))
      this.#stop('revoked');
    if (!this.#end && clock.monotonic() >= this.#balanceAt) await waitOutOutage(worker, () => this.#balance());
    if (clock.monotonic() >= this.#committer.dueAt()) {
      const leased = hosts.size;
      if (this.#committer.beginRound()) await this.#commit();
      else commitBuffer.clearRequests();
      const claimsByName = worker.deps.guest || worker.onlyAssets;
      const hasRoom = hosts.size === 0 || !worker.state.saturated;
      if (hosts.size < leased && hasRoom && !claimsByName) this.#balanceAt = 0;
    }
    if (this.#end && (hosts.size === 0 || this.#end === 'revoked' || this.#failure)) return;
    const balanceAt = this.#end ? Number.POSITIVE_INFINITY : this.#balanceAt;
    const waitMs = Math.min(this.#committer.dueAt(), balanceAt) - clock.monotonic();
    // SQLite answers at once, so without this pause sockets and timers could starve.
    await (waitMs > 0 && !wantsHosts() ? commitBuffer.notifier.wait(waitMs) : new Promise(setImmediate));
  }

  async #commit(): Promise<void> {
    const { runBudget } = this.#worker;
    const commitResult = await this.#committer.commit();
    if (!commitResult) this.#stop('revoked');
    else if (runBudget?.usedUp && !(this.#worker.onlyAssets && commitResult.inCycle)) this.#stop('max-pages');
    else if (!commitResult.inCycle && this.#worker.cycle.id !== 0) this.#stop('outdated');
  }

  async #balance(): Promise<void> {
    const worker = this.#worker;
    const now = worker.clock.monotonic();
    const isOpen = worker.cycle.id !== 0;
    this.#balanceAt = now + (worker.hosts.size > 0 && worker.frontier.hasCostlyRounds ? COSTLY_BALANCE_MS : BALANCE_MS);
    if (this.#membership.isIdle) await this.#membership.leaveIdle();
    if (this.#end) return;
    const { guest } = worker.deps;
    if (guest?.fetches === 'lone-urls' && !(await this.#claimer.claimOnly(guest.hosts))) this.#stop('revoked');
    if (guest) return;
    if (worker.onlyAssets) return this.#claimAssetHosts(now);
    if (isOpen && !worker.state.paused && !(await this.#claimer.balance(this.#membership.peers)))
      return this.#stop('revoked');
    const isIdle = worker.hosts.size === 0;
    if (isIdle && !this.#options.untilDone && this.#balanceAt > 0) this.#balanceAt = now + IDLE_BALANCE_MS;
    if (isIdle) await this.#whenIdle();
    if (isOpen && now >= this.#refilterAt) this.#refilter(REFILTER_AFTER_MS);
  }

  async #claimAssetHosts(now: number): Promise<void> {
    const { hosts, assetHosts, state } = this.#worker;
    if (hosts.size > 0 || this.#assetsGiveUpAt === null) this.#assetsGiveUpAt = now + longestAssetWaitMs(this.#worker);
    const isOver = hosts.size === 0 && (assetHosts.size === 0 || now >= this.#assetsGiveUpAt);
    if (isOver || state.paused) this.#stop('max-pages');
    else if (!(await this.#claimer.claimOnly(assetHosts))) this.#stop('revoked');
  }

  async #whenIdle(): Promise<void> {
    const worker = this.#worker;
    const { busy, mustRefilter, nextDueInMs } = await worker.frontier.pendingWork();
    const isOpen = worker.cycle.id !== 0;
    if (isOpen && busy) return;
    if (isOpen && mustRefilter) {
      await this.#membership.followControl();
      return this.#refilter(-1000);
    }
    if (isOpen && nextDueInMs !== null && nextDueInMs <= worker.rules.settings.maxWait) return;
    const hasMore = (!isOpen || nextDueInMs === null) && (await this.#options.onFinished(worker.cycle.id));
    await this.#membership.followControl();
    if (hasMore || this.#end) return;
    if (this.#options.untilDone) this.#stop('done');
    // Only PostgreSQL can wake a worker from another process. A hint that came meanwhile has set the time to 0.
    else if (worker.frontier.isShared && this.#balanceAt > 0) {
      this.#membership.isIdle = true;
      this.#balanceAt = worker.clock.monotonic() + IDLE_POLL_MS;
    }
  }

  #refilter(olderThanMs: number): void {
    const { frontier, rules, clock, commitBuffer } = this.#worker;
    if (this.#isRefiltering || this.#end) return;
    this.#isRefiltering = true;
    this.#refilterAt = clock.monotonic() + REFILTER_AFTER_MS / 5;
    const work = refilter(frontier, rules, olderThanMs, this.#ended.signal)
      .catch((error: unknown) => {
        if (!isOutage(error)) throw error;
      })
      .finally(() => {
        this.#isRefiltering = false;
        commitBuffer.notifier.notify();
      });
    this.#inBackground(work);
  }

  async #leave(): Promise<void> {
    const worker = this.#worker;
    const isClean = worker.hosts.size === 0 && !this.#failure && this.#end !== 'revoked';
    this.#ended.abort();
    this.#stop(this.#end ?? 'stopped');
    for (const cancel of this.#timers) cancel();
    worker.lease.end();
    worker.proxy?.close();
    await worker.transport.close();
    await Promise.all(this.#background);
    worker.lease.end();
    // Every visit has ended, and what is still in the buffer will never be committed.
    await cleanUp(worker.commitBuffer.entries);
    const closing = this.#committer.writer.close().catch(() => {});
    // After an outage it may be waiting for a write that was given up.
    if (!isOutage(this.#failure?.error)) await closing;
    // If this fails too, the lease runs out, which frees the same hosts.
    const removal = {
      onlyIfExpired: false,
      crashed: false,
      delayMs: worker.rules.settings.delay,
      filesAreWhole: isClean,
    };
    if (await worker.frontier.workers.remove(worker.identity.id, removal).catch(() => false)) worker.frontier.wake();
  }
}

/** Fails before any fetch if bodies could not be stored: missing credentials, a wrong bucket, an unmounted folder. */
async function checkBlobs({ frontier, rules }: Worker, blobs: BlobStore): Promise<void> {
  const location = rules.settings.blobs;
  if (location === null || location === 'db') return;
  const hasBodies = await frontier.contents.hasFiles();
  for await (const _file of blobs.list()) return;
  if (!hasBodies) return;
  const remedy = location.startsWith('s3://') ? 'Check the S3 endpoint' : 'Mount that folder on this machine';
  const message = `This crawl keeps its bodies in ${location}, and none of them is there. ${remedy}, or restore them.`;
  throw new TreadlightError('missing-requirement', message);
}
