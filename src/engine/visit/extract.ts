import { setMaxListeners } from 'node:events';
import type { Clock } from '../../core/clock.ts';
import type { FetchedPage, Hooks } from '../../core/hooks.ts';

/** A hook that never returns would hold its host for ever. */
const HOOK_TIME_LIMIT_MS = 300_000;

/** What the `extract` hook returns, as JSON. It throws what the hook throws, and resolves to undefined on a stop. */
export async function runExtractHook(
  hooks: Hooks,
  page: FetchedPage,
  clock: Clock,
  signal: AbortSignal,
): Promise<string | null | undefined> {
  let giveUp = (): void => {};
  let cancelTimer = (): void => {};
  const limit = new Promise<undefined>((resolve, reject) => {
    giveUp = () => resolve(undefined);
    cancelTimer = clock.after(HOOK_TIME_LIMIT_MS, () => reject(new Error('it did not return within 5 minutes')));
  });
  const call = async (): Promise<string | null> => {
    const data = await hooks.extract?.(page);
    return data === null ? null : (JSON.stringify(data) ?? null);
  };
  // Each page in the hook listens, and past ten Node would print a warning.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', giveUp);
  try {
    return await Promise.race([call(), limit]);
  } finally {
    cancelTimer();
    signal.removeEventListener('abort', giveUp);
  }
}
