import { BoundedMap } from '../../core/bounded-map.ts';
import type { Clock } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import { Semaphore } from '../../core/semaphore.ts';
import type { RobotsRules } from '../../parse/robots/robots.ts';
import type { Rejection } from '../../policy/candidate.ts';
import { popularityFactor, TIME_SLICE_MS } from '../../policy/priority.ts';
import type { ClaimedHost } from '../../store/frontier/claim.ts';
import type { RobotsFetch } from '../../store/frontier/inbox.ts';
import type { StoredRobots } from '../../store/frontier/robots.ts';
import type { HostUpdate } from '../../store/frontier/write-hosts.ts';
import { TrapDetector, type TrapState } from '../../url/traps/trap-detector.ts';
import type { CrawlRules } from '../rules/crawl-rules.ts';
import { HostHealth, type SavedHealth } from './host-health.ts';
import { HostPace, type SavedPace } from './host-pace.ts';
import { HostQueue } from './host-queue.ts';

/** What is known of an origin while its host is leased. */
export interface Origin {
  robots: RobotsRules | null;
  /** The row that `robots` is from. */
  stored?: StoredRobots;
  /** When `robots` must be fetched again, on the wall clock. */
  expiresAt: number;
  /** Set when its address may not be fetched. */
  refusal: Rejection | null;
  /** Whether --header values go to it. Null until that is needed. */
  isSeeded: boolean | null;
  sitemapsEnqueued?: true;
}

interface SavedState extends SavedPace, SavedHealth {
  traps?: TrapState;
  asking?: { origin: string; until: number };
  linkers?: string[];
  sitemaps?: number;
  assets?: number;
  weight?: number;
}

const CRASHES_BEFORE_TRACKING = 2;
const TRACKED_VISITS = 64;
const MAX_LINKERS = 16;
const CACHED_ORIGINS = 64;

/** A host that this worker has leased. Its loop and the loads of any page take turns to make its requests. */
export class LeasedHost {
  readonly name: string;
  /** Its number among the hosts of its domain, for --max-hosts-per-domain. */
  readonly ordinal: number;
  readonly queue = new HostQueue();
  readonly pace: HostPace;
  readonly health: HostHealth;
  readonly robotsFetches: RobotsFetch[] = [];
  readonly requestLock = new Semaphore(1);
  /** Wakes its loop, to look again at what to do. */
  readonly notifier: Notifier;
  /** In this cycle. `shells` are pages that need JavaScript, and `unrecorded` are rejected links that got no row. */
  readonly counts: Record<'fetched' | 'shells' | 'rejected' | 'unrecorded' | 'sitemaps' | 'assets', number>;
  origins = new BoundedMap<Origin>(CACHED_ORIGINS);
  timeSliceEndsAt: number;
  /** Set while another host's lease owner follows a redirect of its robots.txt. `until` is on the wall clock. */
  asking: SavedState['asking'];
  /** The highest priority among its seeds. */
  weight: number;
  /** After repeated crashes, record this many URLs as in progress before fetching them, to find the culprit. */
  trackedVisitsLeft: number;
  /** `leaving` asks its loop to end, and `left` means that it has. */
  phase: 'active' | 'leaving' | 'left' = 'active';
  /** Whether the next commit must write its row, and its saved state too. */
  dirty: false | 'row' | 'state' = false;
  /** `now`: its queue must be read. `if-low`: the store may hold more than memory does. */
  refill: false | 'if-low' | 'now' = 'now';
  /** The commit under way is reading its queue. */
  isRefilling = false;
  /** Its loop waits for a commit to give it work. */
  isWaitingForCommit = false;
  /** The batch that commits its latest page, and so queues the pages that it links to. */
  lastPageBatch = 0;
  /** Whether only a worker that can render may claim it. */
  needsRenderer: boolean;
  /** Whether a guest has asked for a turn at it. */
  isWantedByGuest = false;
  /** Its visits that run beside its loop. */
  openVisits = 0;
  /** Its visits that have begun to render or to load. */
  loadingVisits = 0;
  /** The visits and loads that run beside its loop. It is not released before they end. */
  sideWork = 0;
  /** What one of those has thrown, for its loop to throw. */
  failure: { error: unknown } | null = null;
  /** When it last served a load for another host's page, on the monotonic clock. */
  servedOthersAt = Number.NEGATIVE_INFINITY;
  readonly #clock: Clock;
  readonly #cycle: number;
  readonly #linkers: Set<string>;
  #crashes: number;
  #traps: TrapDetector | TrapState | undefined;

  constructor(claimed: ClaimedHost, cycle: number, clock: Clock, rules: () => CrawlRules) {
    const saved: SavedState = JSON.parse(claimed.state ?? '{}');
    const { host, deferred, detail, retryInMs } = claimed;
    const counted = (count = 0): number => (claimed.cycle === cycle ? count : 0);
    this.name = host;
    this.ordinal = claimed.ordinal;
    this.notifier = new Notifier(clock);
    this.pace = new HostPace(clock, () => rules().delayOf(host), claimed, saved);
    const deferral = deferred === null ? null : { reason: deferred, detail: detail ?? '' };
    this.health = new HostHealth(saved, deferral, retryInMs === null ? null : clock.monotonic() + retryInMs);
    this.counts = {
      fetched: counted(claimed.fetched),
      shells: counted(claimed.shells),
      rejected: counted(claimed.rejected),
      unrecorded: counted(claimed.unrecorded),
      sitemaps: counted(saved.sitemaps),
      assets: counted(saved.assets),
    };
    this.timeSliceEndsAt = clock.monotonic() + TIME_SLICE_MS * (0.75 + Math.random() / 2);
    this.asking = claimed.cycle === cycle ? saved.asking : undefined;
    this.needsRenderer = claimed.needsRenderer === 1;
    this.weight = saved.weight ?? 0;
    this.trackedVisitsLeft = claimed.crashes >= CRASHES_BEFORE_TRACKING ? TRACKED_VISITS : 0;
    this.#clock = clock;
    this.#cycle = cycle;
    this.#linkers = new Set(saved.linkers);
    this.#crashes = claimed.crashes;
    this.#traps = claimed.cycle === cycle ? saved.traps : undefined;
  }

  get traps(): TrapDetector {
    if (!(this.#traps instanceof TrapDetector)) this.#traps = new TrapDetector(this.#traps);
    return this.#traps;
  }

  priority(rules: CrawlRules): number {
    return rules.weightOf(this.name) * (this.weight || 1) * popularityFactor(this.#linkers.size);
  }

  linkedFrom(host: string): void {
    if (this.#linkers.size < MAX_LINKERS && host !== this.name) this.#linkers.add(host);
  }

  forgetOrigins(): void {
    this.origins = new BoundedMap(CACHED_ORIGINS);
  }

  touch(what: 'row' | 'state' = 'row'): void {
    if (this.dirty !== 'state') this.dirty = what;
  }

  /** A URL came to a result without killing the worker. */
  survived(): void {
    if (this.trackedVisitsLeft > 0) this.trackedVisitsLeft--;
    if (this.trackedVisitsLeft === 0) this.#crashes = 0;
  }

  leave(): void {
    if (this.phase === 'active') this.phase = 'leaving';
    this.notifier.notify();
  }

  leaveToRenderer(): void {
    this.needsRenderer = true;
    this.leave();
  }

  leaveToGuest(): void {
    this.isWantedByGuest = true;
    this.leave();
  }

  /** Claiming it anew is what takes its deferred URLs up again. */
  leaveToResume(): void {
    if (this.health.retryAt === null) return;
    this.health.retryAt = this.#clock.monotonic();
    this.leave();
  }

  keepWhile(work: Promise<void>): void {
    this.sideWork++;
    void work
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .finally(() => {
        this.sideWork--;
        this.notifier.notify();
      });
  }

  /** Its row as the next commit should write it. */
  takeUpdate(): HostUpdate {
    const { sitemaps: _savedInState, assets: _alsoSaved, ...counts } = this.counts;
    const { retryAt, latest } = this.health;
    const withState = this.dirty === 'state' || this.phase === 'left' || this.pace.hasUnsavedSlowdown;
    this.dirty = false;
    return {
      host: this.name,
      waitMs: Math.ceil(this.pace.waitMs),
      delayMs: Math.ceil(this.pace.delayMs),
      deferred: latest?.reason ?? null,
      detail: latest?.detail ?? null,
      retryInMs: retryAt === null ? null : Math.ceil(retryAt - this.#clock.monotonic()),
      crashes: this.#crashes,
      needsRenderer: Number(this.needsRenderer),
      cycle: this.#cycle,
      ...counts,
      state: withState ? JSON.stringify(this.#save()) : null,
    };
  }

  #save(): SavedState {
    return {
      ...this.pace.save(),
      ...this.health.save(),
      traps: this.#traps instanceof TrapDetector ? this.#traps.save() : this.#traps,
      asking: this.asking,
      linkers: this.#linkers.size > 0 ? [...this.#linkers] : undefined,
      sitemaps: this.counts.sitemaps || undefined,
      assets: this.counts.assets || undefined,
      weight: this.weight === 1 ? undefined : this.weight || undefined,
    };
  }
}
