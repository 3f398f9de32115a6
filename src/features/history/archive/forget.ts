import { cursorColumn, latestCursor } from '../../../store/feed/changes.ts';
import type { ArchiveDeps } from './plan.ts';
import { countMatching, type Sweep, sweep } from './sweep.ts';

const oldVersions = (before: number): Sweep => ({
  table: 'versions',
  order: ['ended_at'],
  condition: `ended_at <= ${before}`,
});

const oldAttempts = (before: number): Sweep => ({
  table: 'attempts',
  order: ['host', 'started_at'],
  condition: `started_at <= ${before}`,
});

const oldOutcomes = (before: number): Sweep => ({
  table: 'past_outcomes',
  order: ['cycle', 'host', 'key'],
  condition: `cycle <= (SELECT max(id) FROM cycles WHERE ended_at <= ${before})
    AND EXISTS (SELECT 1 FROM cycles c WHERE c.id = past_outcomes.cycle AND c.ended_at <= ${before})`,
});

/** Each URL's last change stays, so a consumer that is far behind still ends right. So does the highest cursor. */
async function changesWithoutVersion({ db }: ArchiveDeps, before: number): Promise<Sweep> {
  const same = 'v.host = changes.host AND v.key = changes.key AND v.version = changes.version';
  return {
    table: 'changes',
    order: ['id'],
    condition: `at <= ${before} AND change <> 'removed' AND ${cursorColumn(db)} < ${await latestCursor(db)}
      AND NOT EXISTS (SELECT 1 FROM urls v WHERE ${same} AND v.content_hash IS NOT NULL)
      AND NOT EXISTS (SELECT 1 FROM versions v WHERE ${same})`,
  };
}

export const LOOSE_NEAR_KEYS: Sweep = {
  table: 'near_keys',
  order: ['key'],
  condition: 'NOT EXISTS (SELECT 1 FROM contents c WHERE c.id = near_keys.content)',
};

/** Deletes the history that ended by `before`. Its bodies stay. */
export async function forgetHistory(
  deps: ArchiveDeps,
  before: number,
  dryRun: boolean,
): Promise<{ versions: number; attempts: number }> {
  const apply = dryRun ? countMatching : sweep;
  const versions = await apply(deps, oldVersions(before));
  const attempts = await apply(deps, oldAttempts(before));
  if (!dryRun) {
    await sweep(deps, oldOutcomes(before));
    await sweep(deps, await changesWithoutVersion(deps, before));
  }
  return { versions, attempts };
}
