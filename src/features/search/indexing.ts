import { setImmediate as nextTurn } from 'node:timers/promises';
import { sleep } from '../../core/clock.ts';
import { retryOnOutage } from '../../core/retry-on-outage.ts';
import { fetchesPages } from '../../core/settings/settings.ts';
import type { WorkerRun } from '../../feature-support/background-job.ts';
import { counted } from '../../feature-support/commands/format.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { waitForDataNodes } from '../../store/citus.ts';
import type { Database } from '../../store/database.ts';
import { type Batches, readBody, readEntries, textSourceOf } from './documents.ts';
import { type Entry, requeueOutdated, requeueUnread, sampleUnread, writeEntries } from './tables/entries.ts';
import { queueChanges, readIndexState } from './tables/follow.ts';
import { claimIndexTasks, type IndexTask, lastIndexTask, oldestIndexTasks } from './tables/queue.ts';

const POLL_MS = 2500;
const PROGRESS_MS = 2000;
const TASKS_AT_ONCE = 200;
/** A transaction holds about this much text, so that a crawl on SQLite never waits long for its turn to write. */
const TEXT_PER_WRITE = 3_000_000;

/** With `atOnce`, it reports as soon as there is work, and otherwise only when that takes a while. */
function progressNotices(context: CrawlContext, atOnce: boolean): (urls: number) => Promise<void> {
  const { clock, notify } = context;
  let dueAt = clock.monotonic() + (atOnce ? 0 : PROGRESS_MS);
  let done = 0;
  return async (urls) => {
    done += urls;
    if (clock.monotonic() < dueAt) return;
    dueAt = clock.monotonic() + PROGRESS_MS;
    const left = (await readIndexState(await context.database()))?.queued ?? 0;
    const message = `Indexing for search: ${done > 0 ? `${counted(done, 'page')} done, ` : ''}${counted(left, 'page')} to go.`;
    notify({ level: 'info', code: 'indexing', message });
  };
}

interface IndexUpdate {
  /** Also do what others have claimed, and may have died with. Then the index is current at the end. */
  thorough: boolean;
  signal: AbortSignal;
  mayUseThreads: boolean;
  /** Called with 0 when there is work, and then with the number of URLs in each write. */
  onProgress?(urls: number): Promise<void>;
}

async function writeInBatches(
  db: Database,
  all: AsyncIterable<Entry>,
  { signal, onProgress }: IndexUpdate,
): Promise<void> {
  let entries: Entry[] = [];
  let length = 0;
  async function write(): Promise<void> {
    await writeEntries(db, entries);
    await onProgress?.(entries.length);
    [entries, length] = [[], 0];
  }
  for await (const entry of all) {
    entries.push(entry);
    length += entry.document?.words.length ?? 0;
    if (entries.length === TASKS_AT_ONCE || length >= TEXT_PER_WRITE) await write();
    await nextTurn();
    signal.throwIfAborted();
  }
  if (entries.length > 0) await write();
}

/** Indexes what changed before the call. Any number of processes may do so at once, and they share the work. */
async function updateIndex(context: CrawlContext, update: IndexUpdate): Promise<void> {
  const [db, source] = [await context.database(), await textSourceOf(context)];
  const limitsOf = limitNotices(context.notify);
  for await (const _ of queueChanges(db, source.media)) {
    await nextTurn();
    update.signal.throwIfAborted();
  }
  // Another process may have queued the last changes just now.
  if (update.thorough) await waitForDataNodes(db);
  const last = await lastIndexTask(db);
  if (last === 0) return;
  await update.onProgress?.(0);
  async function take(tasksUpTo: typeof claimIndexTasks): Promise<IndexTask[] | null> {
    const tasks = await tasksUpTo(db, last, TASKS_AT_ONCE);
    if (tasks.length === 0) return null;
    // Or a change could be indexed from the part of its commit that some data nodes have.
    await waitForDataNodes(db);
    return tasks;
  }
  // The next batch is claimed while the last is still being read, so that threads need not wait for it.
  async function* claimed(): AsyncGenerator<IndexTask[]> {
    for (let tasks = await take(claimIndexTasks); tasks; tasks = await take(claimIndexTasks)) yield tasks;
  }
  const index = (batches: Batches): Promise<void> =>
    writeInBatches(db, readEntries(context, batches, limitsOf, update), update);
  for (;;) {
    await index(claimed());
    const left = update.thorough && (await take(oldestIndexTasks));
    if (!left) return;
    await index([left]);
  }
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
  mayUseThreads = true,
): Promise<void> {
  await retryUnread(context, signal);
  for await (const _ of requeueOutdated(await context.database())) signal.throwIfAborted();
  const onProgress = progressNotices(context, isAwaited);
  await updateIndex(context, { signal, thorough: true, mayUseThreads, onProgress });
  // Another process may have written the last entries just now.
  await waitForDataNodes(await context.database());
  if ((await sampleUnread(await context.database())) === undefined) return;
  const message = 'Some bodies cannot be read, so only their titles and descriptions are searched. Run "verify".';
  context.notify({ level: 'warning', code: 'body-unreadable', message });
}

/** Follows the crawl until its fetching ends, and leaves the index current. It waits out an outage of the store. */
export async function keepIndexCurrent(context: CrawlContext, { signal, fetchingEnded }: WorkerRun): Promise<void> {
  const ending = AbortSignal.any([signal, fetchingEnded]);
  const retry = { clock: context.clock, giveUpSignal: signal };
  // Processes that were started together share the work already, and a worker that fetches needs the cores for that.
  const isAlone = (context.explicitSettings.workers ?? 1) === 1;
  const mayUseThreads = isAlone && !fetchesPages((await context.settings()).role);
  try {
    while (!ending.aborted) {
      await retryOnOutage(() => updateIndex(context, { signal, thorough: false, mayUseThreads }), retry);
      await sleep(context.clock, POLL_MS, ending);
    }
    if (!signal.aborted) await retryOnOutage(() => bringIndexUpToDate(context, signal, false, isAlone), retry);
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
