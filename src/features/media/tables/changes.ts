import type { BulkStatement, Sql } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';
import { byKey } from '../../../store/maintenance/batches.ts';

const INSERT = byKey('INSERT INTO media_changes (host, key) SELECT r.host, r.key FROM rows r');

export const REDIRECT_TARGETS: BulkStatement<UrlKey> = {
  columns: { key: 'text' },
  shardBy: 'key',
  sql: 'SELECT m.to_host AS host, m.to_key AS key FROM rows r, media_redirects m WHERE m.key = r.key',
};

type Change = UrlKey & { id: number };

const FORGET: BulkStatement<Change> = {
  columns: { host: 'text', id: 'bigint' },
  sql: 'DELETE FROM media_changes USING rows r WHERE media_changes.host = r.host AND media_changes.id = r.id',
};

/** Records that the tags or bodies of these URLs have changed, and so those of the URLs that they redirect to. */
export async function recordChanges(tx: Sql, urls: readonly UrlKey[]): Promise<void> {
  const changed = new Map<string, UrlKey>();
  for (let found = urls; found.length > 0; ) {
    for (const { host, key } of found) changed.set(key, { host, key });
    found = (await tx.bulk<UrlKey, UrlKey>(REDIRECT_TARGETS, found)).filter(({ key }) => !changed.has(key));
  }
  await tx.bulk(INSERT, [...changed.values()]);
}

/** Ids are not in commit order, so a reader keeps no position: it forgets exactly the changes that it has read. */
export function readChanges(sql: Sql, limit: number): Promise<Change[]> {
  return sql.all('SELECT id, host, key FROM media_changes ORDER BY id LIMIT ?', [limit]);
}

export async function forgetChanges(tx: Sql, changes: readonly Change[]): Promise<void> {
  await tx.bulk(FORGET, changes);
}
