import { dropAttemptPartitions } from '../attempt-partitions.ts';
import { betweenCommits } from '../control/control.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';
import { cursorColumn, latestCursor } from '../feed/changes.ts';
import { decodeEntries, encodeEntry } from '../past-outcomes.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { batchRows, countRows, DELETE_ROWS, deleteRows, type MaintenanceDeps, type RowSet, scan } from './batches.ts';

const oldVersions = (before: number): RowSet => ({
  table: 'versions',
  order: ['ended_at'],
  condition: `ended_at <= ${before}`,
});

const minuteOf = (time: number): number => Math.floor(time / 60_000);

/** The index has the minute, and partitions go by the time itself. */
const oldAttempts = (before: number): Omit<RowSet, 'order'> => ({
  table: 'attempts',
  condition: `started_at / 60000 <= ${minuteOf(before)} AND started_at <= ${before}`,
});

/** Drops whole weeks where it can, and deletes the rest host by host, oldest first. Resolves to their number. */
async function deleteOldAttempts(deps: MaintenanceDeps, before: number): Promise<number> {
  const { db, signal } = deps;
  const { condition } = oldAttempts(before);
  type Last = { host: string; minute: number; at: number };
  const deleteUpTo: BulkStatement<Last> = {
    columns: { host: 'text', minute: 'bigint', at: 'bigint' },
    sql: `DELETE FROM attempts USING rows r WHERE attempts.host = r.host AND started_at / 60000 <= r.minute
            AND started_at <= r.at AND started_at <= ${before} RETURNING 1 AS deleted`,
  };
  let deleted = await dropAttemptPartitions(db, before, signal);
  for (let from = ''; ; ) {
    signal.throwIfAborted();
    const rows = await db.all<Last>(
      `SELECT host, started_at / 60000 AS minute, started_at AS at FROM attempts WHERE host >= ? AND ${condition}
       ORDER BY host, started_at / 60000 LIMIT ?`,
      [from, batchRows(deps, DELETE_ROWS)],
    );
    if (rows.length === 0) return deleted;
    from = (rows.at(-1) as Last).host;
    const lasts = new Map(rows.sort((a, b) => a.at - b.at).map((row) => [row.host, row]));
    deleted += (await betweenCommits(db, (tx) => tx.bulk(deleteUpTo, [...lasts.values()]))).length;
  }
}

type Part = UrlKey & { part: number; entries: string };

const PART = { host: 'text', key: 'text', part: 'bigint' } as const;
const IS_PART = 'past_outcomes.host = r.host AND past_outcomes.key = r.key AND past_outcomes.part = r.part';

const READ_PART: BulkStatement<Part> = {
  columns: PART,
  sql: `SELECT past_outcomes.* FROM rows r, past_outcomes WHERE ${IS_PART}`,
};
const DROP_PART: BulkStatement<Part> = {
  columns: PART,
  sql: `DELETE FROM past_outcomes USING rows r WHERE ${IS_PART}`,
};
const REWRITE_PART: BulkStatement<Part> = {
  columns: { ...PART, entries: 'text' },
  sql: `UPDATE past_outcomes SET entries = r.entries FROM rows r WHERE ${IS_PART}`,
};

/** It reads the parts again, since a worker may have added entries to them. */
async function trimParts(tx: Transaction, parts: readonly Part[], cycles: ReadonlySet<number>): Promise<void> {
  const [emptied, shortened]: [Part[], Part[]] = [[], []];
  for (const part of await tx.bulk<Part, Part>(READ_PART, parts)) {
    const kept = decodeEntries(part.entries).filter(({ cycle }) => !cycles.has(cycle));
    (kept.length === 0 ? emptied : shortened).push({ ...part, entries: kept.map(encodeEntry).join(',') });
  }
  await tx.bulk(DROP_PART, emptied);
  await tx.bulk(REWRITE_PART, shortened);
}

/** Deletes the past outcomes of the cycles that ended by `before`. The counts of those cycles stay. */
async function deleteOldOutcomes(deps: MaintenanceDeps, before: number): Promise<void> {
  const { db, signal } = deps;
  const ended = await db.all<{ id: number }>('SELECT id FROM cycles WHERE ended_at <= ?', [before]);
  if (ended.length === 0) return;
  const cycles = new Set(ended.map(({ id }) => id));
  const all = { table: 'past_outcomes', columns: 'host, key, part, entries', order: ['host', 'key', 'part'] };
  for await (const parts of scan<Part>(db, all)) {
    signal.throwIfAborted();
    const old = parts.filter(({ entries }) => decodeEntries(entries).some(({ cycle }) => cycles.has(cycle)));
    while (old.length > 0) {
      const batch = old.splice(0, batchRows(deps, DELETE_ROWS));
      await betweenCommits(db, (tx) => trimParts(tx, batch, cycles));
    }
  }
}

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

type NearKey = { key: number; content: number };

const STORED_BODIES: BulkStatement<NearKey> = {
  columns: { content: 'bigint' },
  sql: 'SELECT c.id FROM rows r, contents c WHERE c.id = r.content',
};

const DROP_NEAR_KEY: BulkStatement<NearKey> = {
  columns: { key: 'bigint', content: 'bigint' },
  shardBy: 'key',
  sql: 'DELETE FROM near_keys USING rows r WHERE near_keys.key = r.key AND near_keys.content = r.content',
};

/** Deletes the near-duplicate keys of bodies that have been deleted. */
export async function deleteOrphanedNearKeys(deps: MaintenanceDeps): Promise<void> {
  const { db, signal } = deps;
  if (!db.isDistributed) {
    const condition = 'NOT EXISTS (SELECT 1 FROM contents c WHERE c.id = near_keys.content)';
    await deleteRows(deps, { table: 'near_keys', order: ['key'], condition });
    return;
  }
  async function orphansAmong(sql: Sql, keys: NearKey[]): Promise<NearKey[]> {
    const stored = new Set((await sql.bulk<NearKey, { id: number }>(STORED_BODIES, keys)).map(({ id }) => id));
    return keys.filter(({ content }) => !stored.has(content));
  }
  for await (const keys of scan<NearKey>(db, { table: 'near_keys', columns: 'key, content', order: ['key'] })) {
    signal.throwIfAborted();
    const orphans = await orphansAmong(db, keys);
    if (orphans.length > 0)
      await betweenCommits(db, async (tx) => tx.bulk(DROP_NEAR_KEY, await orphansAmong(tx, orphans)));
  }
}

/** Deletes the history that ended by `before`. Its bodies stay. A dry run only counts. */
export async function deleteOldHistory(
  deps: MaintenanceDeps,
  before: number,
  dryRun: boolean,
): Promise<{ versions: number; attempts: number }> {
  if (dryRun) {
    return {
      versions: await countRows(deps, oldVersions(before)),
      attempts: await countRows(deps, oldAttempts(before)),
    };
  }
  const versions = await deleteRows(deps, oldVersions(before));
  const attempts = await deleteOldAttempts(deps, before);
  await deleteOldOutcomes(deps, before);
  await deleteRows(deps, await changesWithoutVersion(deps, before));
  return { versions, attempts };
}
