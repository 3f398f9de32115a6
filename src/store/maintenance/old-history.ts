import { cursorColumn, latestCursor } from '../feed/changes.ts';
import { countRows, deleteRows, type MaintenanceDeps, type RowSet } from './batches.ts';

const oldVersions = (before: number): RowSet => ({
  table: 'versions',
  order: ['ended_at'],
  condition: `ended_at <= ${before}`,
});

const oldAttempts = (before: number): RowSet => ({
  table: 'attempts',
  order: ['host', 'started_at'],
  condition: `started_at <= ${before}`,
});

const oldOutcomes = (before: number): RowSet => ({
  table: 'past_outcomes',
  order: ['cycle', 'host', 'key'],
  condition: `cycle <= (SELECT max(id) FROM cycles WHERE ended_at <= ${before})
    AND EXISTS (SELECT 1 FROM cycles c WHERE c.id = past_outcomes.cycle AND c.ended_at <= ${before})`,
});

/** Each URL's last change stays, so a consumer that is far behind still ends right. So does the highest cursor. */
async function changesWithoutVersion({ db }: MaintenanceDeps, before: number): Promise<RowSet> {
  const same = 'v.host = changes.host AND v.key = changes.key AND v.version = changes.version';
  return {
    table: 'changes',
    order: ['id'],
    condition: `at <= ${before} AND change <> 'removed' AND ${cursorColumn(db)} < ${await latestCursor(db)}
      AND NOT EXISTS (SELECT 1 FROM urls v WHERE ${same} AND v.content_hash IS NOT NULL)
      AND NOT EXISTS (SELECT 1 FROM versions v WHERE ${same})`,
  };
}

/** Deletes the near-duplicate keys of bodies that have been deleted. */
export const deleteOrphanedNearKeys = (deps: MaintenanceDeps): Promise<number> =>
  deleteRows(deps, {
    table: 'near_keys',
    order: ['key'],
    condition: 'NOT EXISTS (SELECT 1 FROM contents c WHERE c.id = near_keys.content)',
  });

/** Deletes the history that ended by `before`. Its bodies stay. A dry run only counts. */
export async function deleteOldHistory(
  deps: MaintenanceDeps,
  before: number,
  dryRun: boolean,
): Promise<{ versions: number; attempts: number }> {
  const apply = dryRun ? countRows : deleteRows;
  const versions = await apply(deps, oldVersions(before));
  const attempts = await apply(deps, oldAttempts(before));
  if (!dryRun) {
    await deleteRows(deps, oldOutcomes(before));
    await deleteRows(deps, await changesWithoutVersion(deps, before));
  }
  return { versions, attempts };
}
