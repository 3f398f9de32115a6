import type { Sql } from '../../store/database.ts';
import type { UrlKey } from '../../store/frontier/requeue.ts';
import { byKey, readAll } from '../../store/maintenance/batches.ts';
import type { DependentUrls } from '../complaints/index.ts';
import { REDIRECT_TARGETS } from './tables/changes.ts';

const MAX_REDIRECTS = 50;

const MEDIA_OF_PAGES = byKey(
  'SELECT m.host, m.key FROM rows r, media_uses m WHERE m.page_host = r.host AND m.page_key = r.key',
);

/** A seed was asked for in its own right. */
const DISCOVERED_MEDIA = byKey(`SELECT u.host, u.key FROM rows r, urls u
  WHERE u.host = r.host AND u.key = r.key AND u.kind = 'media' AND u.seed = 0`);

const UNUSED_MEDIA = byKey(`${DISCOVERED_MEDIA.sql}
  AND NOT EXISTS (SELECT 1 FROM media_uses m WHERE m.key = u.key)
  AND NOT EXISTS (SELECT 1 FROM media_redirects d JOIN media_uses m ON m.key = d.key WHERE d.to_key = u.key)`);

const PAGES_OF_MEDIA = [
  'SELECT m.key, m.page_key AS page FROM rows r, media_uses m WHERE m.key = r.key',
  `SELECT d.to_key AS key, m.page_key AS page FROM rows r, media_redirects d, media_uses m
   WHERE d.to_key = r.key AND m.key = d.key`,
].map(byKey);

const DELETE_REFERENCES = [
  'DELETE FROM media_uses WHERE key IN (SELECT r.key FROM rows r)',
  'DELETE FROM media_uses WHERE (page_host, page_key) IN (SELECT r.host, r.key FROM rows r)',
  'DELETE FROM media_redirects WHERE key IN (SELECT r.key FROM rows r)',
  'DELETE FROM media_redirects WHERE to_key IN (SELECT r.key FROM rows r)',
].map(byKey);

async function unused(sql: Sql, used: UrlKey[], purged: readonly UrlKey[]): Promise<UrlKey[]> {
  const seen = new Set(purged.map(({ key }) => key));
  const found: UrlKey[][] = [];
  for (let next = used; next.length > 0 && found.length < MAX_REDIRECTS; ) {
    const unseen = next.filter(({ key }) => !seen.has(key) && seen.add(key));
    const media = await sql.bulk<UrlKey, UrlKey>(UNUSED_MEDIA, unseen);
    found.push(media);
    next = await sql.bulk<UrlKey, UrlKey>(REDIRECT_TARGETS, media);
  }
  return found.flat();
}

async function addUnused(sql: Sql, purged: Map<string, UrlKey>): Promise<void> {
  let next = await readAll<UrlKey, UrlKey>(sql, [MEDIA_OF_PAGES], [...purged.values()]);
  while (next.length > 0) {
    const unseen = new Map(next.filter(({ key }) => !purged.has(key)).map((url) => [url.key, url]));
    const media = await readAll<UrlKey, UrlKey>(sql, [DISCOVERED_MEDIA], [...unseen.values()]);
    const uses = await readAll<UrlKey, { key: string; page: string }>(sql, PAGES_OF_MEDIA, media);
    const stillUsed = new Set(uses.filter(({ page }) => !purged.has(page)).map(({ key }) => key));
    const added = media.filter(({ key }) => !stillUsed.has(key));
    for (const url of added) purged.set(url.key, url);
    next = await readAll(sql, [REDIRECT_TARGETS], added);
  }
}

/** A site's images are often on another host. They, and what they redirect to, go with the last page that used them. */
export const dependentUrls: DependentUrls = {
  usedBy: (sql, pages) => sql.bulk<UrlKey, UrlKey>(MEDIA_OF_PAGES, pages),
  unused,
  addUnused,
  async forget(tx, urls) {
    for (const statement of DELETE_REFERENCES) await tx.bulk(statement, urls);
  },
};
