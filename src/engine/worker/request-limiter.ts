import { type Clock, sleep } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import { Semaphore } from '../../core/semaphore.ts';
import type { SharedCache } from '../../store/shared-cache.ts';

const ADDRESS_POLL_MS = 50;
/** Below the lease, so that whoever takes over a dead worker's hosts finds its slots free. */
const SLOT_LIFETIME_MS = 10_000;

export interface RequestLimiterOptions {
  clock: Clock;
  cache: SharedCache;
  concurrency: number;
  ipConcurrency: number;
  /** False while the lease is in doubt, the crawl is paused, or the store is unavailable or behind. */
  isOpen(): boolean;
  isStopping(): boolean;
}

/** What every request of a worker must pass, after its host's own delay. */
export class RequestLimiter {
  readonly #options: RequestLimiterOptions;
  readonly #slots: Semaphore;
  readonly #addresses = new Map<string, Semaphore>();
  readonly #notifier: Notifier;

  constructor(options: RequestLimiterOptions) {
    this.#options = options;
    this.#slots = new Semaphore(options.concurrency);
    this.#notifier = new Notifier(options.clock);
  }

  get inFlight(): number {
    return this.#slots.used;
  }

  get waiting(): number {
    return this.#slots.waiting;
  }

  /** Call when `isOpen` or `isStopping` may have changed. */
  recheck(): void {
    this.#notifier.notify();
  }

  /** Resolves to the function that gives the slots back. The caller checks `isStopping` before it sends. */
  async enter(address: string | null, priority: number): Promise<() => void> {
    const { isOpen, isStopping } = this.#options;
    while (!isOpen() && !isStopping()) await this.#notifier.wait();
    const leaveAddress = address === null ? null : await this.#enterAddress(address);
    if (!this.#slots.tryTake()) await this.#slots.take(priority);
    return () => {
      this.#slots.give();
      leaveAddress?.();
    };
  }

  /** Hosts queue here, so that only a few of a worker's hosts ask the shared cache at a time. */
  async #enterAddress(address: string): Promise<() => void> {
    const { cache, clock, ipConcurrency, isStopping } = this.#options;
    const queue = this.#addresses.get(address) ?? new Semaphore(ipConcurrency);
    this.#addresses.set(address, queue);
    await queue.take();
    let release: (() => void) | null = null;
    while (!isStopping()) {
      release = await cache.tryAcquireAddress(address, ipConcurrency, SLOT_LIFETIME_MS);
      if (release) break;
      await sleep(clock, ADDRESS_POLL_MS * (0.5 + Math.random()));
    }
    return () => {
      release?.();
      queue.give();
      if (queue.used === 0) this.#addresses.delete(address);
    };
  }
}
