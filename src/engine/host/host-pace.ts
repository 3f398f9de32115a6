import type { Clock } from '../../core/clock.ts';
import { asksToSlowDown, nextExtraWait, type Reply } from '../../policy/pace.ts';

/** Why there is an extra wait, and the delay that it is added to. Reports need both to explain a host's delay. */
interface Slowdown {
  cause: 'back-off' | 'slow-replies';
  addedToMs: number;
}

export interface SavedPace {
  extraMs?: number;
  slowdown?: Slowdown;
  crawlDelays?: [origin: string, ms: number][];
}

const MAX_CRAWL_DELAYS = 8;

/** When a host may next be asked. The delay is applied as it is now, so a longer one takes effect at once. */
export class HostPace {
  readonly #clock: Clock;
  readonly #baseDelay: () => number;
  #crawlDelays: [origin: string, ms: number][];
  #extraMs: number;
  #extraCause: Slowdown['cause'];
  #savedSlowdown: Slowdown | undefined;
  #lastEndedAt: number;
  #pausedUntil: number;

  constructor(clock: Clock, baseDelay: () => number, claimed: { waitMs: number; delayMs: number }, saved: SavedPace) {
    this.#clock = clock;
    this.#baseDelay = baseDelay;
    this.#crawlDelays = saved.crawlDelays ?? [];
    this.#extraMs = saved.extraMs ?? 0;
    this.#extraCause = saved.slowdown?.cause ?? 'slow-replies';
    this.#savedSlowdown = saved.slowdown;
    // The store counts in whole milliseconds.
    this.#pausedUntil = clock.monotonic() + claimed.waitMs + 1;
    this.#lastEndedAt = this.#pausedUntil - claimed.delayMs;
  }

  get crawlDelayMs(): number {
    return this.#crawlDelays[0]?.[1] ?? 0;
  }

  get delayMs(): number {
    return Math.max(this.#baseDelay(), this.crawlDelayMs) + this.#extraMs;
  }

  get #slowdown(): Slowdown | undefined {
    if (this.#extraMs === 0) return undefined;
    return { cause: this.#extraCause, addedToMs: Math.max(this.#baseDelay(), this.crawlDelayMs) };
  }

  /** The length of the extra wait does not count, since it changes with every reply and follows from `delayMs`. */
  get hasUnsavedSlowdown(): boolean {
    const [now, saved] = [this.#slowdown, this.#savedSlowdown];
    return now?.cause !== saved?.cause || now?.addedToMs !== saved?.addedToMs;
  }

  /** Negative once the host is ready. */
  get waitMs(): number {
    return Math.max(this.#pausedUntil, this.#lastEndedAt + this.delayMs) - this.#clock.monotonic();
  }

  /** `reply` is null when nothing was learned of the site's health. */
  requestEnded(reply: Reply | null): void {
    this.#lastEndedAt = this.#clock.monotonic();
    if (!reply) return;
    const extraMs = nextExtraWait(this.#extraMs, reply);
    if (extraMs > this.#extraMs) this.#extraCause = asksToSlowDown(reply.status) ? 'back-off' : 'slow-replies';
    this.#extraMs = extraMs;
  }

  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, this.#clock.monotonic() + ms);
  }

  /** The longest Crawl-delay of the host's origins holds for all of them. */
  setCrawlDelay(origin: string, ms: number | null): void {
    const delays = this.#crawlDelays.filter(([other]) => other !== origin);
    if (ms) delays.push([origin, ms]);
    this.#crawlDelays = delays.sort((a, b) => b[1] - a[1]).slice(0, MAX_CRAWL_DELAYS);
  }

  save(): SavedPace {
    this.#savedSlowdown = this.#slowdown;
    return {
      extraMs: this.#extraMs || undefined,
      slowdown: this.#savedSlowdown,
      crawlDelays: this.#crawlDelays.length > 0 ? this.#crawlDelays : undefined,
    };
  }
}
