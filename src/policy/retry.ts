const MAX_RETRY_WAIT_MS = 3_600_000;
const FIRST_DEFERRAL_MS = 15 * 60_000;
const MAX_DEFERRAL_MS = 86_400_000;

export const isRetryable = (status: number): boolean => status === 408 || status === 429 || status >= 500;

/** After `attempts` failures. Jitter only lengthens the wait, by up to a quarter. */
export function retryWaitMs(baseMs: number, attempts: number): number {
  const doubled = Math.min(Math.max(MAX_RETRY_WAIT_MS, baseMs), baseMs * 2 ** (attempts - 1));
  return Math.ceil(doubled * (1 + Math.random() / 4));
}

/** How long a running crawl leaves a host alone, after it was deferred `times` times in a row. */
export const deferralMs = (times: number): number => Math.min(MAX_DEFERRAL_MS, FIRST_DEFERRAL_MS * 2 ** (times - 1));
