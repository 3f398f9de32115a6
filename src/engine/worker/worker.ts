import { BoundedMap } from '../../core/bounded-map.ts';
import type { Clock } from '../../core/clock.ts';
import type { Notice } from '../../core/notice.ts';
import { Notifier } from '../../core/notifier.ts';
import { Semaphore } from '../../core/semaphore.ts';
import { VERSION } from '../../core/version.ts';
import type { CookieJar } from '../../http/cookie-jar.ts';
import type { Transport } from '../../http/transport.ts';
import type { OpenCycle } from '../../policy/admission.ts';
import type { Control } from '../../store/control/control.ts';
import type { Frontier } from '../../store/frontier/frontier.ts';
import type { WorkerIdentity } from '../../store/frontier/workers.ts';
import { CommitBuffer } from '../commit/commit-buffer.ts';
import { loadSteps } from '../extension.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { LoadState } from '../load/load-state.ts';
import { ReplyCache } from '../load/reply-cache.ts';
import type { CrawlRules } from '../rules/crawl-rules.ts';
import { ScopeCache } from '../rules/scope-cache.ts';
import { LinkMemory } from '../visit/link-memory.ts';
import { ReplyBuffers } from '../visit/reply-buffers.ts';
import type { WorkerDeps } from './deps.ts';
import { newIdentity } from './identity.ts';
import { Lease } from './lease.ts';
import { PageBudget } from './page-budget.ts';
import { NO_PROXY_VARIABLE, ProxyWatch } from './proxy-watch.ts';
import { RequestLimiter } from './request-limiter.ts';
import { type Revision, RunState } from './run-state.ts';

const BYTES_IN_FLIGHT = 96 * 2 ** 20;
const COOKIE_JARS = 10_000;
const MAX_NOTICES_OF_A_KIND = 5;

/** One for each open store, since a reply outlives its cycle's worker in order to be revalidated. */
const replyCaches = new WeakMap<WorkerDeps['sql'], ReplyCache>();

export function userAgent(contacts: readonly string[]): string {
  const parts = contacts.map((contact) => (contact.includes('://') ? `+${contact}` : contact));
  const ordered = parts.toSorted((a, b) => Number(b.startsWith('+')) - Number(a.startsWith('+')));
  return `treadlight/${VERSION}${ordered.length > 0 ? ` (${ordered.join('; ')})` : ''}`;
}

export async function loadRevision(deps: WorkerDeps, number: number): Promise<Revision> {
  const rules = await deps.loadRules();
  const steps = await loadSteps(deps.extensions, rules.settings, deps.sql);
  const scope = new ScopeCache(deps.frontier, rules.settings.scope);
  return { number, rules, steps, scope, seenLinks: new LinkMemory() };
}

/** The parts of a worker, for one cycle and one lease. None is ever replaced: what changes is in `state`. */
export class Worker {
  readonly deps: WorkerDeps;
  readonly state: Readonly<RunState>;
  readonly frontier: Frontier;
  readonly clock: Clock;
  readonly identity: WorkerIdentity;
  /** Whether it is a guest that visits no URL. */
  readonly onlyLoads: boolean;
  /** Its id is 0 while no cycle is open. */
  readonly cycle: OpenCycle;
  readonly hosts = new Map<string, LeasedHost>();
  readonly lease: Lease;
  readonly limiter: RequestLimiter;
  readonly commitBuffer: CommitBuffer;
  readonly transport: Transport;
  /** Null without a proxy. */
  readonly proxy: ProxyWatch | null;
  readonly jars = new BoundedMap<CookieJar>(COOKIE_JARS);
  readonly replyBuffers = new ReplyBuffers();
  readonly loads: LoadState;
  readonly replyCache: ReplyCache;
  readonly runBudget: PageBudget | null;
  readonly cycleBudget: PageBudget | null;
  /** The hosts on which the assets of this run's pages may still be queued. Only a run with --max-pages notes them. */
  readonly assetHosts = new Set<string>();
  /** Notified after each commit, and on stopping. */
  readonly afterCommit: Notifier;
  /** URLs under suspicion of killing workers are tried one at a time. */
  readonly isolationLock = new Semaphore(1);
  /** Aborted soon after a stop: an unavailable store is then no longer waited for. */
  readonly giveUp = new AbortController();
  readonly #notices = new Map<string, Set<string>>();

  constructor(deps: WorkerDeps, control: Control, revision: Revision) {
    const { rules } = revision;
    const { frontier, clock, runId, guest } = deps;
    const { settings } = rules;
    const { maxPages, maxPagesPerCycle, concurrency, timeout: timeoutMs } = settings;
    this.deps = deps;
    this.frontier = frontier;
    this.clock = clock;
    this.state = new RunState(revision);
    this.cycle = control.cycle ?? { id: 0, mode: 'seeds' };
    this.identity = newIdentity(guest ? 0 : concurrency);
    this.onlyLoads = guest?.fetches === 'loads';
    this.loads = new LoadState(this.state);
    this.lease = new Lease(clock, () => this.loads.interrupt());
    const replyCache = replyCaches.get(deps.sql) ?? new ReplyCache();
    replyCaches.set(deps.sql, replyCache);
    this.replyCache = guest?.fetches === 'loads' ? guest.replyCache : replyCache;
    this.commitBuffer = new CommitBuffer(clock, deps.frontier.hasCostlyRounds);
    this.afterCommit = new Notifier(clock);
    const cycle = this.cycle.id;
    this.runBudget = maxPages === null ? null : new PageBudget({ name: `run:${runId}`, limit: maxPages, cycle: null });
    this.cycleBudget =
      maxPagesPerCycle === null
        ? null
        : new PageBudget({ name: `cycle:${cycle}:${maxPagesPerCycle}`, limit: maxPagesPerCycle, cycle });
    this.limiter = new RequestLimiter(this);
    this.transport = deps.createTransport({
      clock,
      timeoutMs,
      allowNet: settings.allowNet,
      userAgent: userAgent(settings.contact),
      http: settings.http,
      proxy: settings.proxy,
      proxyVariables: settings.proxyFromEnv ? process.env : undefined,
      ca: rules.ca,
      maxBytesInFlight: BYTES_IN_FLIGHT,
      isBlocked: (address) => this.rules.blockedAddress(address) !== null,
    });
    this.proxy = this.transport.hasProxies ? new ProxyWatch(this) : null;
    if (settings.proxyFromEnv && this.proxy === null) deps.notify(NO_PROXY_VARIABLE);
  }

  /** False while the crawl is paused, the lease is in doubt, or the store or the proxy is unavailable or behind. */
  get mayFetch(): boolean {
    const { state, proxy, commitBuffer, lease } = this;
    if (state.paused || state.isStoreUnavailable || proxy?.isUnavailable) return false;
    if (commitBuffer.isFull || !lease.holds) return false;
    return !this.deps.observers.some((observer) => observer.isBehind?.(() => this.limiter.recheck()));
  }

  /** Whether the crawl renders pages, and this worker cannot. */
  get lacksRenderer(): boolean {
    return this.state.revision.steps.renderer?.render === null;
  }

  /** Whether --max-pages is used up, and the run goes on only for the assets of its pages. */
  get onlyAssets(): boolean {
    return this.runBudget?.usedUp === true && this.rules.settings.keepAssets;
  }

  get budgets(): PageBudget[] {
    return [this.runBudget, this.cycleBudget].filter((budget) => budget !== null);
  }

  get rules(): CrawlRules {
    return this.state.revision.rules;
  }

  /** Switches to new rules, and forgets what the hosts worked out under the old ones. */
  adopt(revision: Revision): void {
    this.state.adopt(revision);
    for (const host of this.hosts.values()) {
      host.forgetOrigins();
      host.refill = 'now';
      host.touch();
      host.notifier.notify();
    }
  }

  /** Says each thing once, and only the first few of a kind. */
  readonly notify = (notice: Notice): void => {
    const said = this.#notices.get(notice.code) ?? new Set();
    this.#notices.set(notice.code, said);
    if (said.size >= MAX_NOTICES_OF_A_KIND || said.has(notice.message)) return;
    said.add(notice.message);
    this.deps.notify(notice);
  };
}
