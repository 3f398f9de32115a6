import type { MiddlewareHandler } from 'hono';
import type { Clock } from '../../core/clock.ts';

export const CACHED_FOR_MS = 15_000;
const MAX_ENTRIES = 50;

/** Caches costly results for a while, so that a dashboard's refreshes do not repeat the work. */
export class ResponseCache {
  readonly #clock: Clock;
  #results = new Map<string, { result: unknown; until: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async get<T>(query: object, read: () => Promise<T>, wasCostly: (result: T) => boolean): Promise<T> {
    // A change replaces the map, so a result that was begun before the change is not served after it.
    const results = this.#results;
    const key = JSON.stringify(query);
    const cached = results.get(key);
    if (cached && cached.until > this.#clock.monotonic()) return cached.result as T;
    const result = await read();
    if (!wasCostly(result)) return result;
    if (results.size >= MAX_ENTRIES) results.clear();
    results.set(key, { result, until: this.#clock.monotonic() + CACHED_FOR_MS });
    return result;
  }

  /** For routes whose effect an operator expects to see at once. */
  readonly forgetAfterChange: MiddlewareHandler = async (c, next) => {
    await next();
    if (c.req.method !== 'GET') this.#results = new Map();
  };
}
