import { sleep } from '../../core/clock.ts';
import { Notifier } from '../../core/notifier.ts';
import { Semaphore } from '../../core/semaphore.ts';
import type { WorkerDeps } from './deps.ts';
import type { RunState } from './run-state.ts';

const ADDRESS_POLL_MS = 50;
/** Below the lease, so that whoever takes over a dead worker's hosts finds its slots free. */
const SLOT_LIFETIME_MS = 10_000;

type LimitedWorker = { deps: WorkerDeps; state: Readonly<RunState>; mayFetch: boolean };

/** What every request of a worker must pass, after its host's own delay. */
export class RequestLimiter {
  readonly #worker: LimitedWorker;
  readonly #slots: Semaphore;
  readonly #perAddress: number;
  readonly #addresses = new Map<string, Semaphore>();
  readonly #notifier: Notifier;

  constructor(worker: LimitedWorker) {
    const { concurrency, ipConcurrency } = worker.state.revision.rules.settings;
    this.#worker = worker;
    this.#slots = new Semaphore(concurrency);
    this.#perAddress = ipConcurrency;
    this.#notifier = new Notifier(worker.deps.clock);
  }

  get waiting(): number {
    return this.#slots.waiting;
  }

  /** Call when the worker's `mayFetch` or `stopping` may have changed. */
  recheck(): void {
    this.#notifier.notify();
  }

  /** Resolves to the function that gives the slots back. The caller checks `stopping` before it sends. */
  async enter(address: string | null, priority: number): Promise<() => void> {
    while (!this.#worker.mayFetch && !this.#worker.state.stopping) await this.#notifier.wait();
    const leaveAddress = address === null ? null : await this.#enterAddress(address);
    if (!this.#slots.tryTake()) await this.#slots.take(priority);
    return () => {
      this.#slots.give();
      leaveAddress?.();
    };
  }

  /** Hosts queue here, so that only a few of a worker's hosts ask the shared cache at a time. */
  async #enterAddress(address: string): Promise<() => void> {
    const { deps, state } = this.#worker;
    const queue = this.#addresses.get(address) ?? new Semaphore(this.#perAddress);
    this.#addresses.set(address, queue);
    await queue.take();
    let release: (() => void) | null = null;
    while (!state.stopping) {
      release = await deps.cache.tryAcquireAddress(address, this.#perAddress, SLOT_LIFETIME_MS);
      if (release) break;
      await sleep(deps.clock, ADDRESS_POLL_MS * (0.5 + Math.random()));
    }
    return () => {
      release?.();
      queue.give();
      if (queue.used === 0) this.#addresses.delete(address);
    };
  }
}
