import type { MiddlewareHandler } from 'hono';
import type { Clock } from '../../core/clock.ts';

export const CACHED_FOR_MS = 15_000;
const MOST_KEPT = 50;

/** Answers that took many rows to make. They are given again for a while, so that refreshes do not repeat the work. */
export class ResponseCache {
  readonly #clock: Clock;
  #answers = new Map<string, { answer: unknown; until: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async give<T>(question: object, read: () => Promise<T>, wasCostly: (answer: T) => boolean): Promise<T> {
    // An answer that was begun before a change goes into the map from before it.
    const answers = this.#answers;
    const key = JSON.stringify(question);
    const kept = answers.get(key);
    if (kept && kept.until > this.#clock.monotonic()) return kept.answer as T;
    const answer = await read();
    if (!wasCostly(answer)) return answer;
    if (answers.size >= MOST_KEPT) answers.clear();
    answers.set(key, { answer, until: this.#clock.monotonic() + CACHED_FOR_MS });
    return answer;
  }

  /** For routes whose effect an operator expects to see at once. */
  readonly forgetAfterChange: MiddlewareHandler = async (c, next) => {
    await next();
    if (c.req.method !== 'GET') this.#answers = new Map();
  };
}
