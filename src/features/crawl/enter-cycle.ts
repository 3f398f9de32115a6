import type { CrawlContext } from '../../feature-support/context.ts';
import { hostWeights } from '../../policy/priority.ts';
import { betweenCommits } from '../../store/control/control.ts';
import { isOpen, type LatestCycle, readLatestCycle } from '../../store/cycles/close-cycle.ts';
import { enforceDeadline, setDeadline } from '../../store/cycles/deadline.ts';
import { beginCycle, prepareCycle } from '../../store/cycles/open-cycle.ts';

/** Prepares the latest cycle by its own settings. False when it needed no preparing. */
export async function prepareLatestCycle(context: CrawlContext, signal: AbortSignal | undefined): Promise<boolean> {
  const weightOf = hostWeights((await context.settings()).priority);
  return prepareCycle({ db: await context.database(), clock: context.clock, weightOf, signal });
}

/** Brings the latest cycle's deadline in line with the settings, and closes the cycle if it has passed. */
export async function applyDeadline(context: CrawlContext, signal: AbortSignal | undefined): Promise<void> {
  const db = await context.database();
  await setDeadline(db, (await context.settings()).deadline);
  await enforceDeadline(db, context.clock, signal);
}

/** Whether the cycle that was asked for by `label` takes no more work. If so, the user is told why. */
export function isOver(context: CrawlContext, label: string | null, latest: LatestCycle | undefined): boolean {
  const isLatest = latest?.label === label;
  if (label === null || (isLatest && (latest.accepting || isOpen(latest)))) return false;
  const cause = isLatest ? 'has passed its deadline' : `has ended and ${latest?.label} has followed it`;
  context.notify({ level: 'info', code: 'cycle-past', message: `Cycle ${label} ${cause}, so nothing is added to it.` });
  return true;
}

/**
 * Opens the first cycle, or the one that `--cycle` names. Without seeds of its own, it starts from all known seeds.
 * Resolves to the cycle that takes work, or to null when there is none or the named one is over.
 */
export async function enterCycle(
  context: CrawlContext,
  { hasSeeds, signal }: { hasSeeds: boolean; signal?: AbortSignal | undefined },
): Promise<number | null> {
  const db = await context.database();
  const label = (await context.settings()).cycle;
  await applyDeadline(context, signal);
  // Seeds never reopen a schedule's cycle unasked, since its settings would then hold for them.
  const needsCycle = (latest: LatestCycle | undefined): boolean =>
    label === null ? hasSeeds && (!latest || (latest.scheduled === 1 && !isOpen(latest))) : latest?.label !== label;
  if (needsCycle(await readLatestCycle(db))) {
    await betweenCommits(db, async (tx) => {
      if (needsCycle(await readLatestCycle(tx))) await beginCycle(tx, { label, mode: 'seeds', takesSeeds: !hasSeeds });
    });
  }
  await prepareLatestCycle(context, signal);
  const latest = await readLatestCycle(db);
  return isOver(context, label, latest) ? null : (latest?.id ?? null);
}
