import { sleep } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readLatestCycle } from '../../store/cycles/close-cycle.ts';
import { enforceMaxRevisit } from '../../store/cycles/longest-revisit.ts';
import { addSeeds, checkSecrets, checkSettings, prepareLatestCycle, seedLineOf, withSeeds } from '../crawl/index.ts';
import { withScheduleSettings } from './settings.ts';
import {
  beginScheduledCycle,
  claimScheduledRun,
  endScheduledRun,
  failScheduledRun,
  RUN_LEASE_MS,
  releaseScheduledRun,
  renewScheduledRun,
  type ScheduledRun,
  type ScheduledRunKind,
} from './tables/scheduled-runs.ts';
import type { ArchiveTask, CycleTask } from './tables/schedules.ts';

/** How long archiving is tried while a store or bucket is unavailable. */
const ARCHIVE_RETRY_MS = 3_600_000;

/** The seed files are opened before the cycle begins, so that a late one delays no other cycle. */
async function seedCycle(context: CrawlContext, run: ScheduledRun<CycleTask>, signal: AbortSignal): Promise<void> {
  const db = await context.database();
  const own = withScheduleSettings(context, run.settings);
  checkSecrets(await own.settings());
  await checkSettings(own);
  if (run.task.mode === 'due') await enforceMaxRevisit(db, context.clock, (await own.settings()).maxRevisit);
  await withSeeds(own, run.task.urls.map(seedLineOf), run.task.files, async (batches) => {
    if (signal.aborted || !(await beginScheduledCycle(db, run))) return;
    context.notify({ level: 'info', code: 'schedule-fired', message: `Cycle ${run.label} has begun.` });
    await prepareLatestCycle(context, signal);
    const rules = await context.rules();
    for await (const batch of batches) {
      if (signal.aborted) return;
      if ((await readLatestCycle(db))?.pastDeadline) {
        await failScheduledRun(db, run, 'its deadline passed before all of its seeds were read', 0);
        return;
      }
      await addSeeds(context, run.cycle as number, batch, rules);
    }
    if (!signal.aborted) await endScheduledRun(db, run);
  });
}

async function archive(context: CrawlContext, run: ScheduledRun<ArchiveTask>, signal: AbortSignal): Promise<void> {
  const { runArchive } = await import('../history/index.ts');
  await runArchive(context, { ...run.task.archive, signal });
  if (!signal.aborted) await endScheduledRun(await context.database(), run);
}

/** Resolves when `until` aborts, or when the run is leased by another worker. */
async function keepLease(context: CrawlContext, run: ScheduledRun, until: AbortSignal): Promise<void> {
  for (let isLeased = true; isLeased; ) {
    await sleep(context.clock, RUN_LEASE_MS / 5, until);
    isLeased = !until.aborted && (await renewScheduledRun(await context.database(), run).catch(isOutage));
  }
}

/** A failed run does not stop the worker, since the next run may succeed. */
async function recordFailure(context: CrawlContext, run: ScheduledRun, error: unknown): Promise<void> {
  const { task, label, schedule } = run;
  const db = await context.database();
  const retryForMs = 'archive' in task ? (isOutage(error) ? ARCHIVE_RETRY_MS : 0) : task.seedWaitMs;
  const result = await failScheduledRun(db, run, messageOf(error), retryForMs);
  if (result !== 'first-retry' && result !== 'given-up') return;
  const subject = label === null ? `The archiving of schedule ${schedule}` : `Cycle ${label}`;
  const message = `${subject} ${result === 'given-up' ? 'has failed' : 'will be tried again'}: ${messageOf(error)}`;
  context.notify({ level: 'warning', code: result === 'given-up' ? 'schedule-failed' : 'schedule-late', message });
}

/** Does the work of the next scheduled run, if no other worker has taken it. */
export async function doNextScheduledRun(
  context: CrawlContext,
  kind: ScheduledRunKind,
  stop: AbortSignal,
): Promise<void> {
  const db = await context.database();
  const run = await claimScheduledRun(db, kind);
  if (!run) return;
  const finished = new AbortController();
  const leasing = keepLease(context, run, finished.signal).finally(() => finished.abort());
  const signal = AbortSignal.any([stop, finished.signal]);
  const { task } = run;
  try {
    if ('archive' in task) await archive(context, { ...run, task }, signal);
    else await seedCycle(context, { ...run, task }, signal);
  } catch (error) {
    if (!signal.aborted) await recordFailure(context, run, error);
  } finally {
    finished.abort();
    await leasing;
    await releaseScheduledRun(db, run);
    db.wake();
  }
}
