import { RETRY_OFFSET } from '../../policy/priority.ts';
import type { AdmittedRow } from '../../store/frontier/admit.ts';
import type { QueuedUrl } from '../../store/frontier/read-queue.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';

export interface Task extends QueuedUrl {
  target: ParsedUrl;
  inScope: boolean;
  /** Set when a redirect to another spelling of this URL is followed in place. */
  requestUrl?: { url: string; hops: number };
}

const LEAST_REFILL = 12;
const LARGEST_REFILL = 512;

const dueAt = (retry: Task): number => retry.queuePosition + RETRY_OFFSET;

/**
 * The head of a host's queue in the store. A task stays in the store until its result is committed,
 * so a refill leaves out those that have been taken.
 */
export class HostQueue {
  #fresh: Task[] = [];
  #retries: Task[] = [];
  readonly #taken = new Set<string>();
  #refillSize = LEAST_REFILL;
  #takenSinceRefill = 0;

  get isLow(): boolean {
    return this.#fresh.length <= this.#refillSize / 4;
  }

  get hasUncommitted(): boolean {
    return this.#taken.size > 0;
  }

  get nextRetryAt(): number | null {
    return this.#retries[0] ? dueAt(this.#retries[0]) : null;
  }

  /** While a host is failing, new URLs go first, so that it is deferred before any URL runs out of retries. */
  peek(now: number, freshFirst: boolean): Task | undefined {
    const retry = this.#retries[0] && dueAt(this.#retries[0]) <= now ? this.#retries[0] : undefined;
    return freshFirst ? (this.#fresh[0] ?? retry) : (retry ?? this.#fresh[0]);
  }

  take(task: Task): void {
    for (const list of [this.#fresh, this.#retries]) {
      const index = list.findIndex(({ key }) => key === task.key);
      if (index === 0) list.shift();
      else if (index > 0) list.splice(index, 1);
    }
    this.#taken.add(task.key);
    this.#takenSinceRefill++;
  }

  /** For a task that came to no result. */
  putBack(task: Task): void {
    this.#taken.delete(task.key);
    (task.queuePosition < 0 ? this.#retries : this.#fresh).unshift(task);
  }

  committed(key: string): void {
    this.#taken.delete(key);
  }

  /** How many rows to ask for: about twice what was used since the last refill. */
  planRefill(): number {
    this.#refillSize = Math.min(LARGEST_REFILL, Math.max(LEAST_REFILL, this.#takenSinceRefill * 2));
    this.#takenSinceRefill = 0;
    return this.#refillSize;
  }

  refill(tasks: readonly Task[]): void {
    const redirectedInPlace = [this.#fresh[0], this.#retries[0]].find((task) => task?.requestUrl);
    const available = tasks.filter(({ key }) => !this.#taken.has(key) && key !== redirectedInPlace?.key);
    this.#fresh = available.filter(({ queuePosition }) => queuePosition >= 0);
    this.#retries = available.filter(({ queuePosition }) => queuePosition < 0);
    if (redirectedInPlace) this.putBack(redirectedInPlace);
  }

  /** Follows a change to a row that may be in memory. */
  amend({ key, kind, depth, flags, seed }: AdmittedRow): void {
    const task = this.#fresh.find((each) => each.key === key);
    if (task) Object.assign(task, { kind, depth, flags, seed });
  }

  drop(isDropped: (task: Task) => boolean): void {
    this.#fresh = this.#fresh.filter((task) => !isDropped(task));
    this.#retries = this.#retries.filter((task) => !isDropped(task));
  }
}
