import { type Clock, sleep } from './clock.ts';
import { codeOf } from './errors.ts';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;

/** Whether the database or the blob store is unavailable, so that trying again may work. */
export const isOutage = (error: unknown): boolean => codeOf(error) === 'store-unavailable';

export interface RetryOptions {
  clock: Clock;
  /** Once it aborts, the next failure is thrown. */
  giveUpSignal: AbortSignal;
  /** Called at each failure that will be retried. */
  onOutage?(error: unknown): void;
}

/** Tries `work` again, with growing waits, until the store is available. */
export async function retryOnOutage<T>(work: () => Promise<T>, options: RetryOptions): Promise<T> {
  for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(LONGEST_WAIT_MS, waitMs * 2)) {
    try {
      return await work();
    } catch (error) {
      if (!isOutage(error) || options.giveUpSignal.aborted) throw error;
      options.onOutage?.(error);
      await sleep(options.clock, waitMs, options.giveUpSignal);
    }
  }
}
