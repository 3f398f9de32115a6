import { sleep } from '../../core/clock.ts';
import { TreadlightError } from '../../core/errors.ts';
import type { WorkerDeps } from './deps.ts';
import { work } from './work.ts';
import type { Worker } from './worker.ts';

const RETRY_MS = 100;

/**
 * Joins the store for as long as `use` takes. When `use` is interrupted, as by a new cycle, it resolves to null, and is
 * called again. The result is null if `signal` aborts first, or the crawl is paused.
 */
export async function runGuest<T>(
  deps: WorkerDeps,
  signal: AbortSignal,
  use: (worker: Worker) => Promise<T | null>,
): Promise<T | null> {
  const done = new AbortController();
  let result: T | null = null;
  let failure: { error: unknown } | undefined;
  let using = Promise.resolve();

  async function useUntilStopped(worker: Worker): Promise<void> {
    while (result === null && !worker.state.stopping) {
      if (worker.state.isStoreUnavailable) {
        throw new TreadlightError('store-unavailable', 'The store is unavailable. Try again when it is back.');
      }
      result = await use(worker);
      if (result === null) await sleep(deps.clock, RETRY_MS, signal);
    }
  }
  function onJoined(worker: Worker): void {
    using = using
      .then(() => useUntilStopped(worker))
      .catch((error: unknown) => {
        failure ??= { error };
      })
      .then(() => {
        if (failure || result !== null) done.abort();
      });
  }
  const options = { signal: AbortSignal.any([signal, done.signal]), untilDone: false, onFinished: async () => false };
  await work(deps, { ...options, onJoined }).finally(() => using);
  if (failure) throw failure.error;
  return result;
}
