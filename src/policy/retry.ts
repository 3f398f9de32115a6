const MAX_RETRY_WAIT_MS = 3_600_000;
const FIRST_DEFERRAL_MS = 15 * 60_000;
const MAX_DEFERRAL_MS = 86_400_000;
/** Six different URLs that fail in a row, or twelve if they only answer 500, which is often one page's own fault. */
const FAILING_SCORE = 12;

export const isRetryable = (status: number): boolean => status === 408 || status === 429 || status >= 500;

/** After `attempts` failures. Jitter only lengthens the wait, by up to a quarter. */
export function retryWaitMs(baseMs: number, attempts: number, random: () => number = Math.random): number {
  const doubled = Math.min(Math.max(MAX_RETRY_WAIT_MS, baseMs), baseMs * 2 ** (attempts - 1));
  return Math.ceil(doubled * (1 + random() / 4));
}

/** How long a running crawl leaves a host alone, after it was deferred `times` times in a row. */
export const deferralMs = (times: number): number => Math.min(MAX_DEFERRAL_MS, FIRST_DEFERRAL_MS * 2 ** (times - 1));

/** Tells a host that is failing as a whole from one that has a few broken pages. Any good answer ends the streak. */
export class FailureStreak {
  readonly #scores: Map<string, number>;

  constructor(saved: readonly [string, number][] = []) {
    this.#scores = new Map(saved);
  }

  get isRunning(): boolean {
    return this.#scores.size > 0;
  }

  /** Resets the score, but `isRunning` stays true until a good answer. */
  restart(): void {
    this.#scores.clear();
    this.#scores.set('', 0);
  }

  /** Whether the host now counts as failing. */
  add(key: string, status: number | null): boolean {
    this.#scores.set(key, status === 500 ? 1 : 2);
    return [...this.#scores.values()].reduce((sum, score) => sum + score) >= FAILING_SCORE;
  }

  clear(): void {
    if (this.#scores.size > 0) this.#scores.clear();
  }

  save(): [string, number][] {
    return [...this.#scores];
  }
}
