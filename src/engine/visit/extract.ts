import { setMaxListeners } from 'node:events';
import type { Clock } from '../../core/clock.ts';
import type { FetchedPage, Hooks } from '../../core/hooks.ts';
import { headerObject, type ResponseHead } from '../../core/response.ts';
import { contentOf } from '../../parse/page-content.ts';
import type { NewVersion } from '../../store/frontier/visit-result.ts';
import type { VisitContext } from '../handler.ts';

/** A hook that never returns would hold its host for ever. */
const HOOK_TIME_LIMIT_MS = 300_000;

export function fetchedPage(
  { task, notify }: VisitContext,
  { status, headers }: ResponseHead,
  version: NewVersion,
  body: Buffer,
): FetchedPage {
  const { contentType, charset, size, title, description, language, canonical } = version;
  const { url, depth, foundOn } = task;
  const fields = {
    ...{ url, host: task.target.hostname, depth, foundOn, seed: task.seed === 1, status },
    ...{ contentType, charset, size, title, description, language, canonical, contentHash: version.hash },
  };
  // The hook gets a copy of the bytes, since they are still to be stored.
  const page = { ...fields, ...contentOf(fields, async () => body, notify), body: async () => Buffer.from(body) };
  // Not enumerable, so that a hook which returns the page does not put its cookies in `data`.
  return Object.defineProperty(page, 'headers', { value: headerObject(headers) }) as FetchedPage;
}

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
