import type { Clock } from './clock.ts';

/** Wakes whoever waits. A notification with no waiter is lost, so check the condition before waiting. */
export class Notifier {
  readonly #clock: Clock;
  readonly #waiters = new Set<() => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves at the next `notify`, or after `ms`. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel?.();
        this.#waiters.delete(wake);
        resolve();
      };
      const cancel = ms === undefined ? undefined : this.#clock.after(ms, wake);
      this.#waiters.add(wake);
    });
  }

  notify(): void {
    for (const wake of this.#waiters) wake();
  }
}
