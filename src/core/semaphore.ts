interface Waiter {
  turn: number;
  grant(): void;
}

/** A semaphore that shares its slots by priority: a waiter with twice the priority waits half as many turns. */
export class Semaphore {
  readonly #size: number;
  /** The next to be served is last. */
  readonly #waiters: Waiter[] = [];
  #used = 0;
  #turn = 0;

  constructor(size: number) {
    this.#size = size;
  }

  get used(): number {
    return this.#used;
  }

  get waiting(): number {
    return this.#waiters.length;
  }

  tryTake(): boolean {
    if (this.#used >= this.#size) return false;
    this.#used++;
    return true;
  }

  take(priority = 1): Promise<void> {
    if (this.tryTake()) return Promise.resolve();
    const turn = this.#turn + 1 / priority;
    let low = 0;
    for (let high = this.#waiters.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.#waiters[middle] as Waiter).turn > turn) low = middle + 1;
      else high = middle;
    }
    return new Promise((grant) => this.#waiters.splice(low, 0, { turn, grant }));
  }

  give(): void {
    if (this.#waiters.length === 0) this.#used--;
    // Whoever gives a slot back may want the next one, so it gets the time to join the queue.
    else setImmediate(() => this.#passOn());
  }

  #passOn(): void {
    const next = this.#waiters.pop();
    if (!next) return void this.#used--;
    this.#turn = next.turn;
    next.grant();
  }
}
