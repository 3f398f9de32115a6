import { readSettings } from '../../core/settings/settings.ts';
import { isoTime } from '../../core/time.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { completeCycle, readLatestCycle } from '../../store/cycles/close-cycle.ts';
import { nextDueTime } from '../../store/cycles/known-urls.ts';
import { enforceMaxRevisit } from '../../store/cycles/longest-revisit.ts';
import { beginRecrawl } from '../../store/cycles/recrawl.ts';
import { applyDeadline, applySettings, isOver, prepareLatestCycle } from '../crawl/index.ts';
import type { RecrawlOptions, RecrawlSummary } from './types.ts';

export async function recrawl(context: CrawlContext, options: RecrawlOptions): Promise<RecrawlSummary> {
  const label = readSettings({ cycle: options.cycle }).cycle ?? context.explicitSettings.cycle ?? null;
  const signal = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const db = await context.database();
  await applySettings(context);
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
