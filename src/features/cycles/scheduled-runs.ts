import { sleep } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { isOutage } from '../../core/retry-on-outage.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readLatestCycle } from '../../store/cycles/close-cycle.ts';
import { enforceMaxRevisit } from '../../store/cycles/longest-revisit.ts';
import {
  addSeeds,
  checkSecrets,
  checkSettings,
  openSeedInput,
  prepareLatestCycle,
  seedLineOf,
} from '../crawl/index.ts';
import { withScheduleSettings } from './settings.ts';
import {
  beginFiredCycle,
  claimScheduledRun,
  endScheduledRun,
  failScheduledRun,
  releaseScheduledRun,
  renewScheduledRun,
  SCHEDULED_RUN_LEASE_MS,
  type ScheduledRun,
  type ScheduledRunKind,
} from './tables/scheduled-runs.ts';
import type { ArchiveTask, CycleTask } from './tables/schedules.ts';

/** How long archiving is tried while a store or bucket is away. */
const ARCHIVE_RETRY_MS = 3_600_000;

/** The seed files are opened before the cycle begins, so that a late one holds no other cycle up. */
async function seedCycle(
  context: CrawlContext,
  scheduledRun: ScheduledRun<CycleTask>,
  signal: AbortSignal,
): Promise<void> {
  const db = await context.database();
  const own = withScheduleSettings(context, scheduledRun.settings);
  checkSecrets(await own.settings());
  await checkSettings(own);
  if (scheduledRun.task.mode === 'due') await enforceMaxRevisit(db, context.clock, (await own.settings()).maxRevisit);
  const input = await openSeedInput(own, scheduledRun.task.urls.map(seedLineOf), scheduledRun.task.files);
  try {
    if (signal.aborted || !(await beginFiredCycle(db, scheduledRun))) return;
    context.notify({ level: 'info', code: 'schedule-fired', message: `Cycle ${scheduledRun.label} has begun.` });
    await prepareLatestCycle(context, signal);
    const rules = await context.rules();
    for await (const batch of input.batches) {
      if (signal.aborted) return;
      if ((await readLatestCycle(db))?.pastDeadline) {
        await failScheduledRun(db, scheduledRun, 'its deadline passed before all of its seeds were read', 0);
        return;
      }
      await addSeeds(db, scheduledRun.cycle as number, batch, rules, context.clock.now());
    }
    if (!signal.aborted) await endScheduledRun(db, scheduledRun);
  } finally {
    await input.close();
  }
}

async function archive(
  context: CrawlContext,
  scheduledRun: ScheduledRun<ArchiveTask>,
  signal: AbortSignal,
): Promise<void> {
  const { runArchive } = await import('../history/index.ts');
  await runArchive(context, { ...scheduledRun.task.archive, signal });
  if (!signal.aborted) await endScheduledRun(await context.database(), scheduledRun);
}

/** Resolves when `until` aborts, or when the firing turns out to be another's. */
async function keepLease(context: CrawlContext, scheduledRun: ScheduledRun, until: AbortSignal): Promise<void> {
  for (let holds = true; holds; ) {
    await sleep(context.clock, SCHEDULED_RUN_LEASE_MS / 5, until);
    holds = !until.aborted && (await renewScheduledRun(await context.database(), scheduledRun).catch(isOutage));
  }
}

/** A failure is the firing's own, and never the worker's: the next firing may well succeed. */
async function recordFailure(context: CrawlContext, scheduledRun: ScheduledRun, error: unknown): Promise<void> {
  const { task, label, schedule } = scheduledRun;
  const db = await context.database();
  const retryForMs = 'archive' in task ? (isOutage(error) ? ARCHIVE_RETRY_MS : 0) : task.seedWaitMs;
  const result = await failScheduledRun(db, scheduledRun, messageOf(error), retryForMs);
  if (result !== 'first-retry' && result !== 'given-up') return;
  const subject = label === null ? `The archiving of schedule ${schedule}` : `Cycle ${label}`;
  const message = `${subject} ${result === 'given-up' ? 'has failed' : 'will be tried again'}: ${messageOf(error)}`;
  context.notify({ level: 'warning', code: result === 'given-up' ? 'schedule-failed' : 'schedule-late', message });
}

/** Does the work of the firing whose turn it is, if no other worker has taken it. */
export async function doNextScheduledRun(
  context: CrawlContext,
  kind: ScheduledRunKind,
  stop: AbortSignal,
): Promise<void> {
  const db = await context.database();
  const scheduledRun = await claimScheduledRun(db, kind);
  if (!scheduledRun) return;
  const over = new AbortController();
  const leasing = keepLease(context, scheduledRun, over.signal).finally(() => over.abort());
  const signal = AbortSignal.any([stop, over.signal]);
  const { task } = scheduledRun;
  try {
    if ('archive' in task) await archive(context, { ...scheduledRun, task }, signal);
    else await seedCycle(context, { ...scheduledRun, task }, signal);
  } catch (error) {
    if (!signal.aborted) await recordFailure(context, scheduledRun, error);
  } finally {
    over.abort();
    await leasing;
    await releaseScheduledRun(db, scheduledRun);
    db.wake();
  }
}
