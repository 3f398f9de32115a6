import type { BulkStatement, Sql } from '../../store/database.ts';
import type { UrlKey } from '../../store/frontier/requeue.ts';
import { byKey, readAll } from '../../store/maintenance/batches.ts';
import type { DependentUrls } from '../complaints/index.ts';
import { firstUses } from './first-uses.ts';
import { type Name, REDIRECTED_FROM } from './read-items.ts';
import { REDIRECT_TARGETS } from './tables/changes.ts';
import { DROP_REDIRECT } from './tables/write-media.ts';

const MAX_REDIRECTS = 50;

/** A statement over the uses that pages make. */
const byPage = (sql: string): BulkStatement<UrlKey> => ({ ...byKey(sql), shardBy: 'host' });

const MEDIA_OF_PAGES = byPage(
  'SELECT m.host, m.key FROM rows r, media_uses m WHERE m.page_host = r.host AND m.page_key = r.key',
);

/** A seed was asked for in its own right. */
const DISCOVERED_MEDIA = byKey(`SELECT u.host, u.key FROM rows r, urls u
  WHERE u.host = r.host AND u.key = r.key AND u.kind = 'media' AND u.seed = 0`);

const byName = (sql: string): BulkStatement<Name> => ({ columns: { key: 'text', item: 'text' }, sql });

const USED = byName('SELECT r.item AS item FROM rows r WHERE EXISTS (SELECT 1 FROM media_uses m WHERE m.key = r.key)');
const PAGES = byName('SELECT r.item AS item, m.page_key AS page FROM rows r, media_uses m WHERE m.key = r.key');

const DELETE_REFERENCES: BulkStatement<UrlKey>[] = [
  byKey('DELETE FROM media_uses USING rows r WHERE media_uses.key = r.key'),
  byPage('DELETE FROM media_uses USING rows r WHERE media_uses.page_host = r.host AND media_uses.page_key = r.key'),
  DROP_REDIRECT,
  byKey('DELETE FROM media_redirects USING rows r WHERE media_redirects.to_key = r.key'),
];

/** The keys of these URLs, and of those that redirect straight to them. */
async function namesOf(sql: Sql, media: readonly UrlKey[]): Promise<Name[]> {
  const own = media.map(({ key }) => ({ key, item: key }));
  return own.concat(await readAll<Name, Name>(sql, [REDIRECTED_FROM], own));
}

/** The names that some page uses. */
async function usedNames(sql: Sql, names: readonly Name[]): Promise<Pick<Name, 'item'>[]> {
  if (!sql.isDistributed) return sql.bulk(USED, names);
  const keys = names.map(({ key }) => key);
  const uses = await firstUses(sql, 'SELECT m.key FROM media_uses m WHERE true', keys, 1);
  return names.filter(({ key }) => uses.has(key));
}

async function unused(sql: Sql, used: UrlKey[], purged: readonly UrlKey[]): Promise<UrlKey[]> {
  const seen = new Set(purged.map(({ key }) => key));
  const found: UrlKey[][] = [];
  for (let next = used; next.length > 0 && found.length < MAX_REDIRECTS; ) {
    const unseen = next.filter(({ key }) => !seen.has(key) && seen.add(key));
    const discovered = await sql.bulk<UrlKey, UrlKey>(DISCOVERED_MEDIA, unseen);
    const stillUsed = new Set((await usedNames(sql, await namesOf(sql, discovered))).map(({ item }) => item));
    const media = discovered.filter(({ key }) => !stillUsed.has(key));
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
    const uses = await readAll<Name, { item: string; page: string }>(sql, [PAGES], await namesOf(sql, media));
    const stillUsed = new Set(uses.filter(({ page }) => !purged.has(page)).map(({ item }) => item));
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
