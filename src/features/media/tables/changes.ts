import type { BulkStatement, Sql } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/frontier/requeue.ts';

const NOTE: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: 'INSERT INTO media_changes (host, key) SELECT r.host, r.key FROM rows r',
};

const REDIRECTED_TO: BulkStatement<UrlKey> = {
  columns: { key: 'text' },
  sql: 'SELECT m.to_host AS host, m.to_key AS key FROM rows r, media_redirects m WHERE m.key = r.key',
};

const FORGET: BulkStatement<{ id: number }> = {
  columns: { id: 'bigint' },
  sql: 'DELETE FROM media_changes WHERE id IN (SELECT r.id FROM rows r)',
};

/** Records that the tags or bodies of these URLs have changed, and so those of the URLs that they redirect to. */
export async function noteMediaChanges(tx: Sql, urls: readonly UrlKey[]): Promise<void> {
  const changed = new Map<string, UrlKey>();
  for (let news = urls; news.length > 0; ) {
    for (const { host, key } of news) changed.set(key, { host, key });
    news = (await tx.bulk<UrlKey, UrlKey>(REDIRECTED_TO, news)).filter(({ key }) => !changed.has(key));
  }
  await tx.bulk(NOTE, [...changed.values()]);
}

/** Ids are not in commit order, so a reader keeps no position: it forgets exactly the changes that it has read. */
export function readChanges(sql: Sql, limit: number): Promise<(UrlKey & { id: number })[]> {
  return sql.all('SELECT id, host, key FROM media_changes ORDER BY id LIMIT ?', [limit]);
}

export async function forgetChanges(tx: Sql, changes: readonly { id: number }[]): Promise<void> {
  await tx.bulk(FORGET, changes);
}
