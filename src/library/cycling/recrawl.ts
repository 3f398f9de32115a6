import { completeCycle, readLatestCycle } from '../../jobs/cycles/close-cycle.ts';
import { nextDueTime } from '../../jobs/cycles/known-urls.ts';
import { enforceMaxRevisit } from '../../jobs/cycles/longest-revisit.ts';
import { beginRecrawl } from '../../jobs/cycles/recrawl.ts';
import { readSettings } from '../../model/settings.ts';
import { isoTime } from '../../reports/time.ts';
import type { CrawlContext } from '../context.ts';
import { applyDeadline, isOver, prepareLatestCycle } from '../crawling/enter-cycle.ts';
import { checkSecrets, checkSettings, keepSettings } from '../crawling/kept-settings.ts';
import type { RecrawlOptions, RecrawlSummary } from './types.ts';

export async function recrawl(context: CrawlContext, options: RecrawlOptions): Promise<RecrawlSummary> {
  const label = readSettings({ cycle: options.cycle }).cycle ?? context.given.cycle ?? null;
  const signal = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const db = await context.database();
  await checkSettings(context);
  checkSecrets(await context.settings());
  await keepSettings(context, db);
  await completeCycle(db);
  await applyDeadline(context, signal);
  if (options.due) await enforceMaxRevisit(db, context.clock, (await context.settings()).maxRevisit);

  const start = await beginRecrawl(db, label, options.due === true, context.clock.now());
  if (start === 'nothing-due') return { cycle: null, resumed: false, nextDueAt: isoTime(await nextDueTime(db)) };
  await prepareLatestCycle(context, signal);
  const latest = await readLatestCycle(db);
  const cycle = isOver(context, label, latest) ? null : (latest?.label ?? null);
  return { cycle, resumed: cycle !== null && start === 'resumed', nextDueAt: null };
}
