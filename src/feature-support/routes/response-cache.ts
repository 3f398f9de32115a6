import type { MiddlewareHandler } from 'hono';
import type { Clock } from '../../core/clock.ts';

export const CACHED_FOR_MS = 15_000;
const MAX_ENTRIES = 50;

/** Caches costly answers for a while, so that a dashboard's refreshes do not repeat the work. */
export class ResponseCache {
  readonly #clock: Clock;
  #answers = new Map<string, { answer: unknown; until: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async get<T>(query: object, read: () => Promise<T>, wasCostly: (answer: T) => boolean): Promise<T> {
    // A change replaces the map, so an answer that was begun before the change is not served after it.
    const answers = this.#answers;
    const key = JSON.stringify(query);
    const cached = answers.get(key);
    if (cached && cached.until > this.#clock.monotonic()) return cached.answer as T;
    const answer = await read();
    if (!wasCostly(answer)) return answer;
    if (answers.size >= MAX_ENTRIES) answers.clear();
    answers.set(key, { answer, until: this.#clock.monotonic() + CACHED_FOR_MS });
    return answer;
  }

  /** For routes whose effect an operator expects to see at once. */
  readonly forgetAfterChange: MiddlewareHandler = async (c, next) => {
    await next();
    if (c.req.method !== 'GET') this.#answers = new Map();
  };
}
