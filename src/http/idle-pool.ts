import { BoundedMap } from '../core/bounded-map.ts';
import type { Clock } from '../core/clock.ts';
import type { Channel } from './channel.ts';

/** Under the 5 s after which Apache and Node close theirs. */
const IDLE_MS = 4000;
const SWEEP_EVERY_MS = 500;
const MAX_STALE_IN_A_ROW = 2;
const MAX_REMEMBERED_ORIGINS = 10_000;

/** Connections between requests: at most one an origin. */
export class IdlePool {
  readonly #clock: Clock;
  /** In order of age. */
  readonly #idle = new Map<string, { channel: Channel; since: number }>();
  readonly #staleInARow = new BoundedMap<number>(MAX_REMEMBERED_ORIGINS);
  #cancelSweep: (() => void) | null = null;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  take(origin: string): Channel | null {
    const entry = this.#idle.get(origin);
    if (!entry) return null;
    this.#idle.delete(origin);
    return entry.channel;
  }

  put(origin: string, channel: Channel): void {
    if ((this.#staleInARow.get(origin) ?? 0) >= MAX_STALE_IN_A_ROW) {
      channel.close();
      return;
    }
    const drop = (): void => this.#drop(origin);
    drop();
    channel.idle(drop);
    this.#idle.set(origin, { channel, since: this.#clock.monotonic() });
    this.#scheduleSweep();
  }

  /** A server that keeps dropping reused connections would get every request twice, so it gets new ones. */
  noteReuse(origin: string, wasStale: boolean): void {
    if (wasStale) this.#staleInARow.set(origin, (this.#staleInARow.get(origin) ?? 0) + 1);
    else this.#staleInARow.delete(origin);
  }

  #drop(origin: string): void {
    this.take(origin)?.close();
  }

  /** Closes the oldest connections until at most `count` are left. */
  trimTo(count: number): void {
    while (this.#idle.size > Math.max(0, count)) this.#drop(this.#idle.keys().next().value as string);
  }

  close(): void {
    this.trimTo(0);
    this.#cancelSweep?.();
  }

  #scheduleSweep(): void {
    this.#cancelSweep ??= this.#clock.after(SWEEP_EVERY_MS, () => {
      this.#cancelSweep = null;
      const expired = this.#clock.monotonic() - IDLE_MS;
      for (const [origin, { since }] of this.#idle) {
        if (since > expired) break;
        this.#drop(origin);
      }
      if (this.#idle.size > 0) this.#scheduleSweep();
    });
  }
}
