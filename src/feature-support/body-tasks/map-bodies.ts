import { availableParallelism, hostname } from 'node:os';
import { Notifier } from '../../core/notifier.ts';
import { READS_AHEAD, readAhead } from '../../core/read-ahead.ts';
import { IS_WORKING } from '../../store/frontier/workers.ts';
import type { CrawlContext } from '../context.ts';
import { type RunTask, runInThisThread } from './task.ts';
import { ThreadPool } from './thread-pool.ts';

/** The main thread, which reads the blobs and writes the results, cannot keep more than this busy. */
const MAX_THREADS = 4;
/** A crawl's worker also compresses, collects garbage and waits on helpers outside its main thread. */
const CORES_PER_WORKER = 2;
/** A job with less than this is done before threads would pay for their start. */
const LARGE_JOB_BYTES = 16 * 1024 * 1024;
/** What a page costs beyond its size, in bytes that take as long. */
const BYTES_PER_ITEM = 8 * 1024;
/** Enough for the threads to go on while the main thread writes a batch. */
const READS_AHEAD_WITH_THREADS = 128;
const RECOUNT_MS = 2000;

type Sized = { size: number | null };

export interface MapOptions {
  signal?: AbortSignal | undefined;
  /** With `false`, all is done in this thread. */
  mayUseThreads?: boolean;
}

/** How many threads this machine has cores for, beside its workers of this crawl. One alone would gain nothing. */
async function threadsToUse(context: CrawlContext): Promise<number> {
  const query = `SELECT id FROM workers WHERE name = ? AND ${IS_WORKING}`;
  const workers = await (await context.database()).all(query, [hostname()]);
  const cores = availableParallelism() - CORES_PER_WORKER * workers.length;
  return cores < 2 ? 0 : Math.min(cores, MAX_THREADS);
}

/** Gives the items, but holds back the first until it is known whether they make a large job. */
async function* measuredAhead<Item extends Sized>(
  items: AsyncIterable<Item>,
  onLarge: () => void,
): AsyncGenerator<Item> {
  const held: Item[] = [];
  let bytes = 0;
  for await (const item of items) {
    held.push(item);
    bytes += (item.size ?? 0) + BYTES_PER_ITEM;
    if (bytes < LARGE_JOB_BYTES) continue;
    onLarge();
    yield* held.splice(0);
  }
  yield* held;
}

/**
 * Maps items in order, as `readAhead` does. `read` fetches an item's body and passes it to `run`, which in a large job
 * uses the machine's spare cores. Results, errors and calls of `onLimit` are the same either way, and in the items' order.
 */
export async function* mapBodies<Item extends Sized, Result>(
  context: CrawlContext,
  items: AsyncIterable<Item>,
  read: (item: Item, run: RunTask) => Promise<Result>,
  { signal, mayUseThreads = true }: MapOptions = {},
): AsyncGenerator<Result> {
  const pool = new ThreadPool();
  const progress = new Notifier(context.clock);
  let isLarge = false;
  let threads = 0;
  let started = 0;
  let given = 0;
  let hasEnded = false;

  async function* withThreadsCounted(): AsyncGenerator<Item> {
    let dueAt = Number.NEGATIVE_INFINITY;
    for await (const item of measuredAhead(items, () => (isLarge = true))) {
      // A crawl may start or end during a long job.
      if (isLarge && context.clock.monotonic() >= dueAt) {
        threads = await threadsToUse(context);
        dueAt = context.clock.monotonic() + RECOUNT_MS;
      }
      yield item;
    }
  }

  async function readOne(item: Item): Promise<{ result: Result; warnings: (() => void)[] }> {
    const position = started++;
    const warnings: (() => void)[] = [];
    const run: RunTask = async (task, body, input, onLimit) => {
      const warn = (loss: string): void => void warnings.push(() => onLimit(loss));
      const suitsThread = threads > 0 && body.charset !== null;
      const done = suitsThread ? await pool.run({ module: task.module, body, input }, threads) : null;
      if (done) {
        done.losses.forEach(warn);
        return done.output as Awaited<ReturnType<typeof task.run>>;
      }
      // What is left to this thread may be slow or large, so it runs no further ahead than without threads.
      while (!hasEnded && position >= given + READS_AHEAD) await progress.wait();
      signal?.throwIfAborted();
      if (hasEnded) throw new Error('The result is no longer wanted.');
      const losses = new Set<string>();
      const output = await runInThisThread(task, body, input, (loss) => void losses.add(loss));
      losses.forEach(warn);
      return output;
    };
    return { result: await read(item, run), warnings };
  }

  function end(): void {
    hasEnded = true;
    signal?.removeEventListener('abort', end);
    pool.close();
    progress.notify();
  }

  signal?.addEventListener('abort', end);
  const source = mayUseThreads && availableParallelism() > 1 ? withThreadsCounted() : items;
  const maxAhead = (): number => (threads > 0 ? READS_AHEAD_WITH_THREADS : READS_AHEAD);
  for await (const { result, warnings } of readAhead(source, readOne, { maxAhead, onEnd: end })) {
    signal?.throwIfAborted();
    for (const warn of warnings) warn();
    given++;
    progress.notify();
    yield result;
  }
}
