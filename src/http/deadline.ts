import type { Clock } from '../core/clock.ts';

/** A time limit that can be suspended while we ourselves pause a download. */
export class Deadline {
  readonly #clock: Clock;
  readonly #expire: () => void;
  #leftMs: number;
  #startedAt = 0;
  #cancel: (() => void) | null = null;

  constructor(clock: Clock, ms: number, expire: () => void) {
    this.#clock = clock;
    this.#leftMs = ms;
    this.#expire = expire;
  }

  run(): void {
    if (this.#cancel) return;
    this.#startedAt = this.#clock.monotonic();
    this.#cancel = this.#clock.after(this.#leftMs, this.#expire);
  }

  suspend(): void {
    if (!this.#cancel) return;
    this.#cancel();
    this.#cancel = null;
    this.#leftMs -= this.#clock.monotonic() - this.#startedAt;
  }

  shortenTo(ms: number): void {
    this.suspend();
    this.#leftMs = Math.min(this.#leftMs, ms);
    this.run();
  }
}
