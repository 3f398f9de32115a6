import type { Clock } from '../../core/clock.ts';
import { nextExtraWait, type Reply } from '../../policy/pace.ts';

export interface SavedPace {
  extraMs?: number;
  crawlDelays?: [origin: string, ms: number][];
}

const MAX_CRAWL_DELAYS = 8;

/** When a host may next be asked. The delay is applied as it is now, so a longer one takes effect at once. */
export class HostPace {
  readonly #clock: Clock;
  readonly #baseDelay: () => number;
  #crawlDelays: [origin: string, ms: number][];
  #extraMs: number;
  #lastEndedAt: number;
  #pausedUntil: number;

  constructor(clock: Clock, baseDelay: () => number, claimed: { waitMs: number; delayMs: number }, saved: SavedPace) {
    this.#clock = clock;
    this.#baseDelay = baseDelay;
    this.#crawlDelays = saved.crawlDelays ?? [];
    this.#extraMs = saved.extraMs ?? 0;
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

  /** Negative once the host is ready. */
  get waitMs(): number {
    return Math.max(this.#pausedUntil, this.#lastEndedAt + this.delayMs) - this.#clock.monotonic();
  }

  /** `reply` is null when nothing was learned of the site's health. */
  requestEnded(reply: Reply | null): void {
    this.#lastEndedAt = this.#clock.monotonic();
    if (reply) this.#extraMs = nextExtraWait(this.#extraMs, reply);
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
    return {
      extraMs: this.#extraMs || undefined,
      crawlDelays: this.#crawlDelays.length > 0 ? this.#crawlDelays : undefined,
    };
  }
}
