import type { Clock } from '../../core/clock.ts';
import { LEASE_MS } from '../../store/frontier/workers.ts';

/** A worker stops this long before others may take its hosts over. */
const SAFETY_MARGIN_MS = 3000;
const TRUSTED_MS = LEASE_MS - SAFETY_MARGIN_MS;

/** Whether this worker can be sure that its hosts are still its own. */
export class Lease {
  readonly #clock: Clock;
  readonly #onAbort: (() => void) | undefined;
  #monotonicAt = Number.NEGATIVE_INFINITY;
  #wallAt = 0;
  #requests = new AbortController();
  #cancelTimer = (): void => {};

  constructor(clock: Clock, onAbort?: () => void) {
    this.#onAbort = onAbort;
    this.#clock = clock;
  }

  /** Both clocks must agree: the monotonic one stops while the machine is suspended. */
  get holds(): boolean {
    return this.#clock.monotonic() - this.#monotonicAt < TRUSTED_MS && this.#clock.now() - this.#wallAt < TRUSTED_MS;
  }

  /** Aborts requests that would outlast the lease. */
  get signal(): AbortSignal {
    return this.#requests.signal;
  }

  /** The lease counts from when the heartbeat was sent, since the store may have renewed it at once. */
  async renewBy(heartbeat: () => Promise<boolean>): Promise<boolean> {
    const [monotonicAt, wallAt] = [this.#clock.monotonic(), this.#clock.now()];
    if (!(await heartbeat())) return false;
    this.#monotonicAt = monotonicAt;
    this.#wallAt = wallAt;
    this.#cancelTimer();
    this.#cancelTimer = this.#clock.after(monotonicAt + TRUSTED_MS - this.#clock.monotonic(), () =>
      this.abortRequests(),
    );
    return true;
  }

  abortRequests(): void {
    const requests = this.#requests;
    this.#requests = new AbortController();
    requests.abort();
    this.#onAbort?.();
  }

  end(): void {
    this.#cancelTimer();
    this.#monotonicAt = Number.NEGATIVE_INFINITY;
    this.abortRequests();
  }
}
