import { sleep } from '../../model/clock.ts';
import { codeOf, messageOf } from '../../model/errors.ts';
import type { WorkerState } from './worker-state.ts';

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;

/** Aborts when the worker should wait no longer for its store. */
export type Patience = AbortSignal;

export const isOutage = (error: unknown): boolean => codeOf(error) === 'store-unavailable';

/** Tries `work` until the store is back. Meanwhile no request starts, and what was fetched stays in memory. */
export async function throughOutage<T>(worker: WorkerState, patience: Patience, work: () => Promise<T>): Promise<T> {
  for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(LONGEST_WAIT_MS, waitMs * 2)) {
    try {
      const result = await work();
      if (worker.storeIsAway) {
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
