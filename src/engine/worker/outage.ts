import type { Clock } from '../../core/clock.ts';
import { messageOf, TreadlightError } from '../../core/errors.ts';
import { retryOnOutage } from '../../core/retry-on-outage.ts';
import type { Worker } from './worker.ts';

/** After the signal to give up, a try that is under way gets this long. A silent server would take a minute to fail it. */
const LAST_TRY_MS = 6500;

/** Giving up is as safe as a crash: the try may still be applied, and the store then knows it. */
async function tryOnce<T>(clock: Clock, giveUpSignal: AbortSignal, work: () => Promise<T>): Promise<T> {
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
export async function waitOutOutage<T>(worker: Worker, work: () => Promise<T>): Promise<T> {
  const { state, clock, deps } = worker;
  const giveUpSignal = worker.giveUp.signal;
  const onOutage = (error: unknown): void => {
    const message = `${messageOf(error)} Fetching waits until it is back.`;
    if (!state.isStoreUnavailable) deps.notify({ level: 'warning', code: 'store-away', message });
    state.storeFailed();
    worker.loads.interrupt();
  };
  const result = await retryOnOutage(() => tryOnce(clock, giveUpSignal, work), { clock, giveUpSignal, onOutage });
  if (state.isStoreUnavailable && !state.stopping) {
    state.storeRecovered();
    worker.limiter.recheck();
    deps.notify({ level: 'info', code: 'store-back', message: 'The store is back. The crawl goes on.' });
  }
  return result;
}
