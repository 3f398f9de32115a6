import { readLatestCycle } from '../jobs/cycles/close-cycle.ts';
import { beginCycle, prepareCycle } from '../jobs/cycles/open-cycle.ts';
import { betweenCommits } from '../store/control/control.ts';
import type { CrawlContext } from './context.ts';

/**
 * Opens the first cycle, or the one that `--cycle` names. Without seeds of its own, it starts from all known seeds.
 * Resolves to the cycle that takes work, or to null when there is none or the named one is past.
 */
export async function enterCycle(
  context: CrawlContext,
  { hasSeeds, signal }: { hasSeeds: boolean; signal?: AbortSignal | undefined },
): Promise<number | null> {
  const db = await context.database();
  const { settings, weightOf } = await context.rules();
  const label = settings.cycle;
  const before = await readLatestCycle(db);
  if (label === null ? !before && hasSeeds : before?.label !== label) {
    await betweenCommits(db, async (tx) => {
      if (label === null && (await readLatestCycle(tx))) return;
      await beginCycle(tx, { label, mode: 'seeds', takesSeeds: !hasSeeds, deadlineMs: settings.deadline });
    });
  }
  await prepareCycle({ db, clock: context.clock, weightOf, signal });
  const latest = await readLatestCycle(db);
  if (label === null || latest?.label === label) return latest?.id ?? null;
  const message = `Cycle ${label} has ended and ${latest?.label} has followed it, so nothing is added to it.`;
  context.notify({ level: 'info', code: 'cycle-past', message });
  return null;
}
