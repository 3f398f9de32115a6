import { sleep } from '../../core/clock.ts';
import { messageOf, TreadlightError } from '../../core/errors.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { WorkerState } from './worker-state.ts';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;
/** Once patience has run out, a try that is under way gets this long. A silent server would take a minute to fail it. */
const LAST_TRY_MS = 6500;

/** Aborts when the worker should wait no longer for its store. */
export type Patience = AbortSignal;

/** Giving up is as safe as a crash: the try may still be applied, and the store then knows it. */
async function tryOnce<T>({ clock }: WorkerState, giveUpSignal: Patience, work: () => Promise<T>): Promise<T> {
  let cancel = (): void => {};
  let startTimer = (): void => {};
  const silence = new Promise<never>((_, reject) => {
    const message = 'The store did not answer in time. What was fetched since the last commit will be fetched again.';
    startTimer = () => {
      cancel = clock.after(LAST_TRY_MS, () => reject(new TreadlightError('store-unavailable', message)));
    };
  });
  if (giveUpSignal.aborted) startTimer();
  else giveUpSignal.addEventListener('abort', startTimer);
  try {
    return await Promise.race([work(), silence]);
  } finally {
    giveUpSignal.removeEventListener('abort', startTimer);
    cancel();
  }
}

/** Tries `work` until the store is back. Meanwhile no request starts, and what was fetched stays in memory. */
export async function retryOnOutage<T>(
  worker: WorkerState,
  giveUpSignal: Patience,
  work: () => Promise<T>,
): Promise<T> {
  for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(LONGEST_WAIT_MS, waitMs * 2)) {
    try {
      const result = await tryOnce(worker, giveUpSignal, work);
      if (worker.isStoreUnavailable && !worker.stopping) {
        worker.isStoreUnavailable = false;
        worker.limiter.recheck();
        worker.deps.notify({ level: 'info', code: 'store-back', message: 'The store is back. The crawl goes on.' });
      }
      return result;
    } catch (error) {
      if (!isOutage(error) || giveUpSignal.aborted) throw error;
      const message = `${messageOf(error)} Fetching waits until it is back.`;
      if (!worker.isStoreUnavailable) worker.deps.notify({ level: 'warning', code: 'store-away', message });
      worker.isStoreUnavailable = true;
      await sleep(worker.clock, waitMs, giveUpSignal);
    }
  }
}
