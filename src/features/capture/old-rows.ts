// The part of `archive --keep` that is about exchanges. The bodies that it leaves without a row are deleted afterwards.
import { betweenCommits } from '../../store/control/control.ts';
import type { BulkStatement } from '../../store/database.ts';
import { batchRows, DELETE_ROWS, deleteRows, type MaintenanceDeps, scan } from '../../store/maintenance/batches.ts';
import { allUses, type Use } from './tables/uses.ts';

/** How many loads are looked for in one pass over all uses. */
const LOADS_AT_ONCE = 200_000;

const dropLoad = (before: number): BulkStatement<Use> => ({
  columns: { host: 'text', key: 'text', variant: 'text' },
  sql: `DELETE FROM exchanges USING rows r WHERE exchanges.host = r.host AND exchanges.key = r.key
          AND exchanges.variant = r.variant AND exchanges.purpose = 'load' AND exchanges.started_at <= ${before}
        RETURNING 1 AS deleted`,
});

/** A load whose URL holds a time or a build number is never asked for again, so nothing ever replaces it. */
async function deleteUnusedLoads(deps: MaintenanceDeps, before: number): Promise<number> {
  const { db, signal } = deps;
  const loads = new Map<string, Use>();
  let deleted = 0;
  async function flush(): Promise<void> {
    for await (const { uses } of allUses(db)) for (const { key, variant } of uses) loads.delete(key + variant);
    for (const unused = [...loads.values()]; unused.length > 0; ) {
      signal.throwIfAborted();
      const batch = unused.splice(-batchRows(deps, DELETE_ROWS));
      deleted += (await betweenCommits(db, (tx) => tx.bulk(dropLoad(before), batch))).length;
    }
    loads.clear();
  }
  const isOldLoad = `purpose = 'load' AND started_at <= ${before} AND ended_at IS NULL`;
  const columns = `host, key, variant, CASE WHEN ${isOldLoad} THEN 1 ELSE 0 END AS "isOldLoad"`;
  const table = { table: 'exchanges', columns, order: ['host', 'key', 'started_at'] };
  for await (const rows of scan<Use & { isOldLoad: number }>(db, table)) {
    signal.throwIfAborted();
    for (const row of rows) if (row.isOldLoad) loads.set(row.key + row.variant, row);
    if (loads.size >= LOADS_AT_ONCE) await flush();
  }
  if (loads.size > 0) await flush();
  return deleted;
}

export async function deleteOldRows(deps: MaintenanceDeps, before: number): Promise<number> {
  const condition = `ended_at <= ${before}`;
  const exchanges = await deleteRows(deps, { table: 'exchanges', order: ['ended_at'], condition });
  const uses = await deleteRows(deps, { table: 'asset_uses', order: ['host', 'key'], condition });
  return exchanges + uses + (await deleteUnusedLoads(deps, before));
}
