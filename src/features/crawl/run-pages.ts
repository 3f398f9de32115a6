import { Notifier } from '../../core/notifier.ts';
import type { Outcome, Page } from '../../core/record.ts';
import { URL_KINDS } from '../../core/url-kinds.ts';
import type { WorkerObserver } from '../../engine/worker/deps.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { pageOf } from '../../feature-support/pages.ts';
import type { UrlKey } from '../../store/frontier/requeue.ts';
import { readProgress } from '../../store/read/counts.ts';
import { recordsByKey } from '../../store/read/records.ts';
import { selectedRecords, selectionOf } from '../../store/read/selection.ts';
import { seedOutcomes } from '../inspect/index.ts';
import { latestSeeds } from './seeds/seeding.ts';
import type { RunOptions } from './types.ts';
import { work } from './working.ts';

/** Fetching waits while more pages than this are committed and not yet yielded. */
const MAX_BACKLOG = 100;
const WITH_CONTENT: readonly Outcome[] = ['stored', 'unchanged', 'duplicate', 'near-duplicate'];
const MAX_SEEDS_NAMED = 5;

/** Tells why a run that made `fetched` requests has ended without a page. */
async function explainEmptyRun(context: CrawlContext, fetched: number): Promise<void> {
  const seeds = await seedOutcomes(context, [...new Set(latestSeeds.get(context))].slice(0, MAX_SEEDS_NAMED));
  const refused = seeds.filter(({ reason }) => reason !== null && reason !== 'sitemap' && reason !== 'truncated');
  for (const { url, endUrl, outcome, reason, detail } of refused) {
    const subject = endUrl === url ? url : `${url}, which leads to ${endUrl},`;
    const message = `The seed ${subject} is ${outcome} (${reason})${detail ? `: ${detail}` : '.'}`;
    context.notify({ level: 'warning', code: 'seed-failed', message });
  }
  if (refused.length > 0) return;
  const { queued, deferred, paused } = await readProgress(await context.database());
  if (fetched === 0 && queued + deferred === 0 && !paused) {
    const message =
      'This crawl has nothing left to fetch. records() gives its pages, and recrawl() fetches them again.';
    context.notify({ level: 'info', code: 'already-finished', message });
  } else {
    const message = 'This run found no page with content. status() counts the outcomes, and why() explains one.';
    context.notify({ level: 'warning', code: 'no-pages', message });
  }
}

export async function* runPages(
  context: CrawlContext,
  { all = false, ...options }: RunOptions = {},
): AsyncGenerator<Page, void> {
  const backlog: UrlKey[] = [];
  const notifier = new Notifier(context.clock);
  const loopExited = new AbortController();
  let resume = (): void => {};
  let hasEnded = false;
  let hasYielded = false;
  const isWanted = (outcome: Outcome): boolean =>
    all ? outcome !== 'queued' && outcome !== 'deferred' : WITH_CONTENT.includes(outcome);
  const observer: WorkerObserver = {
    committed({ results, rejected }) {
      const wanted = results
        .filter(({ outcome, queued }) => isWanted(outcome) && (all || !URL_KINDS[queued.kind].isFile))
        .map(({ queued }) => queued);
      for (const { host, key } of all ? [...wanted, ...rejected] : wanted) backlog.push({ host, key });
      notifier.notify();
    },
    isBehind(caughtUp) {
      resume = caughtUp;
      return backlog.length > MAX_BACKLOG;
    },
  };
  const signal = AbortSignal.any([loopExited.signal, ...(options.signal ? [options.signal] : [])]);
  const working = context.finishBeforeClose(work(context, { ...options, signal }, observer));
  const end = (): void => {
    hasEnded = true;
    notifier.notify();
  };
  working.then(end, end);
  try {
    while (!context.closing.aborted && (backlog.length > 0 || !hasEnded)) {
      const keys = backlog.slice(0, MAX_BACKLOG / 2);
      if (keys.length === 0) await notifier.wait();
      else {
        for (const record of await recordsByKey(await context.database(), keys)) {
          if (!isWanted(record.outcome) || !(all || record.hasContent)) continue;
          hasYielded = true;
          yield pageOf(context, record);
        }
        backlog.splice(0, keys.length);
        resume();
      }
    }
    if (context.closing.aborted) return;
    const { ended, fetched } = await working;
    if (ended !== 'done') return;
    if (!hasYielded) await explainEmptyRun(context, fetched);
    if (!all) return;
    // Only at the end is it known which URLs stay deferred.
    const db = await context.database();
    const deferred = await selectionOf(db, { all, outcome: 'deferred' }, context.clock.now());
    for await (const record of selectedRecords(db, deferred)) yield pageOf(context, record);
  } finally {
    loopExited.abort();
    await working;
  }
}
