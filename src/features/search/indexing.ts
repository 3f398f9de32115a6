import { sleep } from '../../core/clock.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { WorkerRun } from '../../feature-support/background-job.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { readBody, readEntries } from './documents.ts';
import { requeueOutdated, requeueUnread, sampleUnread } from './tables/entries.ts';
import { readIndexState } from './tables/follow.ts';
import { type IndexUpdate, updateIndex } from './update-index.ts';

const POLL_MS = 2500;
const PROGRESS_MS = 2000;

const pages = (count: number): string => `${count.toLocaleString('en')} ${count === 1 ? 'page' : 'pages'}`;

/** With `atOnce`, it speaks as soon as there is work, and otherwise only when that takes a while. */
function progressNotices(context: CrawlContext, atOnce: boolean): (urls: number) => Promise<void> {
  const { clock, notify } = context;
  let dueAt = clock.monotonic() + (atOnce ? 0 : PROGRESS_MS);
  let done = 0;
  return async (urls) => {
    done += urls;
    if (clock.monotonic() < dueAt) return;
    dueAt = clock.monotonic() + PROGRESS_MS;
    const left = (await readIndexState(await context.database()))?.queued ?? 0;
    const message = `Indexing for search: ${done > 0 ? `${pages(done)} done, ` : ''}${pages(left)} to go.`;
    notify({ level: 'info', code: 'indexing', message });
  };
}

async function update(context: CrawlContext, how: Omit<IndexUpdate, 'db' | 'read'>): Promise<void> {
  const [db, bodies] = [await context.database(), await bodySourceOf(context)];
  const limitsOf = limitNotices(context.notify);
  await updateIndex({ db, read: (tasks) => readEntries(bodies, tasks, limitsOf), ...how });
}

/** Bodies tend to come back together, as when a disk is mounted again, so one that can be read has them all tried. */
async function retryUnread(context: CrawlContext, signal: AbortSignal): Promise<void> {
  const db = await context.database();
  const hash = await sampleUnread(db);
  if (hash === undefined || (await readBody(await bodySourceOf(context), hash)) === null) return;
  for await (const _ of requeueUnread(db)) signal.throwIfAborted();
}

/** Resolves once the index holds every change that was committed before the call. */
export async function bringIndexUpToDate(
  context: CrawlContext,
  signal: AbortSignal,
  isAwaited: boolean,
): Promise<void> {
  await retryUnread(context, signal);
  for await (const _ of requeueOutdated(await context.database())) signal.throwIfAborted();
  await update(context, { signal, thorough: true, onProgress: progressNotices(context, isAwaited) });
  if ((await sampleUnread(await context.database())) === undefined) return;
  const message = 'Some bodies cannot be read, so only their titles and descriptions are searched. Run "verify".';
  context.notify({ level: 'warning', code: 'body-unreadable', message });
}

/** Follows the crawl until its fetching ends, and leaves the index current. It waits out an outage of the store. */
export async function keepIndexCurrent(context: CrawlContext, { signal, fetchingEnded }: WorkerRun): Promise<void> {
  const ending = AbortSignal.any([signal, fetchingEnded]);
  while (!signal.aborted) {
    const isLast = fetchingEnded.aborted;
    try {
      if (isLast) return await bringIndexUpToDate(context, signal, false);
      await update(context, { signal, thorough: false });
    } catch (error) {
      if (!signal.aborted && !isOutage(error)) throw error;
    }
    await sleep(context.clock, POLL_MS, isLast ? signal : ending);
  }
}
