import { sleep } from '../../core/clock.ts';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import type { WorkerState } from './worker-state.ts';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;
/** Once patience has run out, a try that is under way gets this long. A silent server would take a minute to fail it. */
const LAST_TRY_MS = 6500;

/** Aborts when the worker should wait no longer for its store. */
export type Patience = AbortSignal;

export const isOutage = (error: unknown): boolean => codeOf(error) === 'store-unavailable';

/** Giving up is as safe as a crash: the try may still be applied, and the store then knows it. */
async function tryOnce<T>({ clock }: WorkerState, patience: Patience, work: () => Promise<T>): Promise<T> {
  let cancel = (): void => {};
  let startTimer = (): void => {};
  const silence = new Promise<never>((_, reject) => {
    const message = 'The store did not answer in time. What was fetched since the last commit will be fetched again.';
    startTimer = () => {
      cancel = clock.after(LAST_TRY_MS, () => reject(new TreadlightError('store-unavailable', message)));
    };
  });
  if (patience.aborted) startTimer();
  else patience.addEventListener('abort', startTimer);
  try {
    return await Promise.race([work(), silence]);
  } finally {
    patience.removeEventListener('abort', startTimer);
    cancel();
  }
}

/** Tries `work` until the store is back. Meanwhile no request starts, and what was fetched stays in memory. */
export async function throughOutage<T>(worker: WorkerState, patience: Patience, work: () => Promise<T>): Promise<T> {
  for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(LONGEST_WAIT_MS, waitMs * 2)) {
    try {
      const result = await tryOnce(worker, patience, work);
      if (worker.storeIsAway && !worker.stopping) {
        worker.storeIsAway = false;
        worker.gate.recheck();
        worker.parts.notify({ level: 'info', code: 'store-back', message: 'The store is back. The crawl goes on.' });
      }
      return result;
    } catch (error) {
      if (!isOutage(error) || patience.aborted) throw error;
      const message = `${messageOf(error)} Fetching waits until it is back.`;
      if (!worker.storeIsAway) worker.parts.notify({ level: 'warning', code: 'store-away', message });
      worker.storeIsAway = true;
      await sleep(worker.clock, waitMs, patience);
    }
  }
}
