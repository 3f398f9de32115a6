import { randomBytes } from 'node:crypto';
import { invalidUsage } from '../../core/errors.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import { refilter } from '../../engine/rules/refilter.ts';
import type { WorkerObserver } from '../../engine/worker/deps.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { betweenCommits, readControl } from '../../store/control/control.ts';
import { hasLiveWorkers } from '../../store/control/operator.ts';
import { deleteRunBudget } from '../../store/control/resets.ts';
import type { Database } from '../../store/database.ts';
import { readPendingWork } from '../../store/frontier/claim.ts';
import { frontierOf } from '../../store/frontier/frontier.ts';
import { admitInboxLinks, retryDeferredHosts } from '../../store/frontier/requeue.ts';
import { enterCycle } from './enter-cycle.ts';
import { applySettings, checkWorker } from './stored-settings.ts';
import type { WorkOptions, WorkSummary } from './types.ts';
import { runWorker } from './worker/run-worker.ts';

/** After a stop, cleanup may take this long. What is left stays in the inbox for the next run. */
const CLEANUP_AFTER_STOP_MS = 700;

/** False when `--cycle` names one that is past. */
async function prepareRun(context: CrawlContext, signal: AbortSignal): Promise<boolean> {
  await checkWorker(context.features, await context.settings());
  const db = await applySettings(context);
  const cycle = await enterCycle(context, { hasSeeds: false, signal });
  const rules = await context.rules();
  if (cycle === null && rules.settings.cycle !== null) return false;
  if (!(await hasLiveWorkers(db))) await refilter(frontierOf(db), rules, -1000, signal);
  await retryDeferredHosts(db, rules.settings.maxWait);
  return true;
}

/** The last worker to leave turns the links in the inbox into rows, so that reports show every URL. */
async function cleanUp(context: CrawlContext, db: Database, runId: string, stop: AbortSignal): Promise<void> {
  const { clock } = context;
  await deleteRunBudget(db, runId);
  if (await hasLiveWorkers(db)) return;
  const depthMatters = (await context.settings()).maxDepth !== null;
  const admitBatch = (): Promise<boolean> =>
    betweenCommits(db, async (tx) => {
      const { cycle } = await readControl(tx);
      return cycle !== null && admitInboxLinks(tx, { cycle, now: clock.now(), depthMatters });
    });
  const giveUpAt = clock.monotonic() + CLEANUP_AFTER_STOP_MS;
  while ((!stop.aborted || clock.monotonic() < giveUpAt) && (await admitBatch())) await new Promise(setImmediate);
}

/** A run is done when nothing comes due within --max-wait, which can leave URLs queued. */
async function explainLeftovers({ clock, notify }: CrawlContext, db: Database): Promise<void> {
  const { busy, nextDueInMs } = await readPendingWork(db);
  if (busy || nextDueInMs === null || nextDueInMs <= 0) return;
  const message =
    `Some URLs stay queued until ${new Date(clock.now() + nextDueInMs).toISOString()}, because of a long delay ` +
    'or a clock that was set back. Run the crawl again then, or raise --max-wait.';
  notify({ level: 'warning', code: 'due-later', message });
}

/** One run. `observer` sees its commits, and so needs it to be in this process. */
export async function work(
  context: CrawlContext,
  options: WorkOptions = {},
  observer?: WorkerObserver,
): Promise<WorkSummary> {
  const { clock, explicitSettings, hooks } = context;
  const { workers = 1, maxTime = null } = explicitSettings;
  if (workers > 1 && (observer || Object.keys(hooks).length > 0)) {
    const message =
      'Pages and hook functions cannot pass between processes. With workers, use work(), feed() and a hooks file.';
    throw invalidUsage(message);
  }
  const startedAt = clock.monotonic();
  const timeUp = new AbortController();
  const stop = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const signal = AbortSignal.any([stop, timeUp.signal]);
  const summary: WorkSummary = { ended: 'done', fetched: 0, seconds: 0 };
  if (!(await prepareRun(context, stop))) return summary;

  const cancelTimer = maxTime === null ? null : clock.after(maxTime, () => timeUp.abort());
  const plan = {
    runId: randomBytes(8).toString('hex'),
    options: options.continuous ? { ...options, untilDone: false } : options,
    signal,
    observer,
  };
  const run = workers > 1 ? (await import('./worker/processes.ts')).runWorkerProcesses : runWorker;
  Object.assign(summary, await run(context, plan).finally(cancelTimer));
  if (summary.ended === 'stopped' && !stop.aborted) summary.ended = 'max-time';
  try {
    const db = await context.database();
    await cleanUp(context, db, plan.runId, stop);
    if (summary.ended === 'done') await explainLeftovers(context, db);
  } catch (error) {
    if (!isOutage(error)) throw error;
  }
  return { ...summary, seconds: Math.round(clock.monotonic() - startedAt) / 1000 };
}
