import type { Clock } from './clock.ts';

/** Wakes whoever waits. A ring that nobody hears is lost, so check the condition before waiting. */
export class Notifier {
  readonly #clock: Clock;
  #waiters: (() => void)[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves at the next ring, or after `ms`. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      if (ms === undefined) return void this.#waiters.push(resolve);
      const wake = (): void => {
        cancel();
        resolve();
      };
      const cancel = this.#clock.after(ms, () => {
        this.#waiters = this.#waiters.filter((waiter) => waiter !== wake);
        resolve();
      });
      this.#waiters.push(wake);
    });
  }

  notify(): void {
    if (this.#waiters.length === 0) return;
    const waiters = this.#waiters;
    this.#waiters = [];
    for (const wake of waiters) wake();
  }
}
