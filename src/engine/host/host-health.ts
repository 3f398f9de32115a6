import { deferralMs } from '../../policy/retry.ts';

export interface DeferralReason {
  reason: string;
  detail: string;
}

export interface SavedHealth {
  streak?: [string, number][];
  failures?: [origin: string, count: number][];
  down?: [origin: string, deferral: DeferralReason][];
  deferrals?: number;
}

/** Stands for every origin of the host. */
export const WHOLE_HOST = '';

const MAX_ORIGINS = 64;
/** Six different URLs that fail in a row, or twelve if they only answer 500, which is often one page's own fault. */
const FAILING_SCORE = 12;

function setBounded<T>(map: Map<string, T>, origin: string, value: T): void {
  map.set(origin, value);
  if (map.size > MAX_ORIGINS) map.delete(map.keys().next().value as string);
}

/** Which of a host's origins are down. One that cannot be reached, such as its https port, does not stop the others. */
export class HostHealth {
  /** When deferred URLs are taken up again, on the monotonic clock. Null when there are none. */
  retryAt: number | null;
  latest: DeferralReason | null;
  /** A score for each URL that has failed since the last good answer. It tells a failing host from a few broken pages. */
  readonly #streak: Map<string, number>;
  readonly #failures: Map<string, number>;
  readonly #down: Map<string, DeferralReason>;
  #deferrals: number;

  constructor(saved: SavedHealth, latest: DeferralReason | null, retryAt: number | null) {
    this.#streak = new Map(saved.streak);
    this.#failures = new Map(saved.failures);
    this.#down = new Map(saved.down);
    this.#deferrals = saved.deferrals ?? 0;
    this.latest = latest;
    this.retryAt = retryAt;
  }

  get isFailing(): boolean {
    return this.#streak.size > 0;
  }

  /** Counts a URL that failed, and returns whether the host now counts as down. */
  urlFailed(key: string, status: number | null): boolean {
    this.#streak.set(key, status === 500 ? 1 : 2);
    return [...this.#streak.values()].reduce((sum, score) => sum + score) >= FAILING_SCORE;
  }

  deferralOf(origin: string): DeferralReason | undefined {
    return this.#down.size === 0 ? undefined : (this.#down.get(origin) ?? this.#down.get(WHOLE_HOST));
  }

  /** Counts a failure to reach an origin, and returns how many there have been in a row. */
  failed(origin: string): number {
    const count = (this.#failures.get(origin) ?? 0) + 1;
    setBounded(this.#failures, origin, count);
    return count;
  }

  reached(origin: string): void {
    this.#failures.delete(origin);
  }

  answeredWell(): void {
    if (this.isFailing) this.#streak.clear();
    if (this.retryAt === null) this.#deferrals = 0;
  }

  /** `forMs` is how long the site asked us to pause, if it did. */
  markDown(origin: string, deferral: DeferralReason, now: number, forMs?: number): void {
    setBounded(this.#down, origin, deferral);
    this.#failures.delete(origin);
    this.latest = deferral;
    if (forMs !== undefined) this.retryAt = now + forMs;
    else this.retryAt ??= now + deferralMs(++this.#deferrals);
  }

  recover(): void {
    this.#down.clear();
    // The score starts again, but `isFailing` stays true until a good answer.
    this.#streak.clear();
    this.#streak.set('', 0);
    this.latest = null;
    this.retryAt = null;
  }

  save(): SavedHealth {
    const some = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);
    return {
      streak: some([...this.#streak]),
      failures: some([...this.#failures]),
      down: some([...this.#down]),
      deferrals: this.#deferrals || undefined,
    };
  }
}
