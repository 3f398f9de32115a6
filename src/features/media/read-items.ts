import { isoTime } from '../../core/time.ts';
import type { BulkStatement, Sql } from '../../store/database.ts';
import { byHash, byKey } from '../../store/maintenance/batches.ts';
import { hostnameIn } from '../../store/read/records.ts';
import type { UrlKey } from '../../store/read/url-keys.ts';
import type { MediaItem, MediaRendition, MediaUse } from './types.ts';

export type MediaRow = UrlKey &
  Omit<MediaItem, 'fetchedAt' | 'alt' | 'caption' | 'pages' | 'renditions'> & { fetchedAt: number | null };

/** A logo is on every page of its site. */
const MAX_PAGES = 1000;

/** Of `urls u` and `media_files f`, with the condition that joins them. */
export const MEDIA_COLUMNS = `u.host, u.key, u.url, f.kind, f.type, f.extension, u.size, u.content_hash AS "contentHash",
  u.duplicate_of AS "duplicateOf", u.fetched_at AS "fetchedAt", f.width, f.height, f.duration,
  f.frame_rate AS "frameRate", f.state, f.reason, f.detail`;
export const IS_MEDIA = "u.kind = 'media' AND u.content_hash IS NOT NULL AND f.hash = u.content_hash";

const BY_KEY = byKey(
  `SELECT ${MEDIA_COLUMNS} FROM rows r, urls u, media_files f WHERE u.host = r.host AND u.key = r.key AND ${IS_MEDIA}`,
);

const REDIRECTED_FROM: BulkStatement<Name> = {
  columns: { key: 'text', item: 'text' },
  sql: 'SELECT m.key, r.item AS item FROM rows r, media_redirects m WHERE m.to_key = r.key',
};

const USES: BulkStatement<Name> = {
  columns: { key: 'text', item: 'text' },
  sql: `SELECT r.item AS item, x.url, x.alt, x.caption FROM rows r, LATERAL (
          SELECT p.url, m.alt, m.caption FROM media_uses m, urls p
          WHERE m.key = r.key AND p.host = m.page_host AND p.key = m.page_key AND p.content_hash IS NOT NULL
          ORDER BY m.page_host, m.page_key LIMIT ${MAX_PAGES}
        ) x`,
};

const RENDITIONS = byHash(`SELECT n.hash AS item, n.name, n.type, n.size, n.width, n.height, n.frame_rate AS "frameRate"
  FROM rows r, renditions n WHERE n.hash = r.hash`);

/** A key by which pages name the item with the key `item`. */
interface Name {
  key: string;
  item: string;
}

async function namesOf(sql: Sql, rows: readonly MediaRow[]): Promise<Name[]> {
  const names = new Map<string, Name>();
  for (let found = rows.map(({ key }) => ({ key, item: key })); found.length > 0; ) {
    for (const name of found) names.set(name.key, name);
    found = (await sql.bulk<Name, Name>(REDIRECTED_FROM, found)).filter(({ key }) => !names.has(key));
  }
  return [...names.values()];
}

function byItem<T>(rows: readonly (T & { item: string })[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const { item, ...rest } of rows) {
    const group = groups.get(item) ?? [];
    groups.set(item, group);
    group.push(rest as T);
  }
  return groups;
}

/** One item for each row, in order. */
export async function itemsOfRows(sql: Sql, rows: readonly MediaRow[]): Promise<MediaItem[]> {
  const hashes = Array.from(new Set(rows.map((row) => row.contentHash)), (hash) => ({ hash }));
  const renditions = byItem<MediaRendition>(await sql.bulk(RENDITIONS, hashes));
  const uses = byItem<MediaUse>(await sql.bulk(USES, await namesOf(sql, rows)));
  return rows.map(({ key, url, host: _unit, ...row }) => {
    const pages = (uses.get(key) ?? []).slice(0, MAX_PAGES).sort((a, b) => (a.url < b.url ? -1 : 1));
    return {
      url,
      host: hostnameIn(url),
      ...row,
      fetchedAt: isoTime(row.fetchedAt),
      alt: pages.find(({ alt }) => alt !== null)?.alt ?? null,
      caption: pages.find(({ caption }) => caption !== null)?.caption ?? null,
      pages,
      renditions: (renditions.get(row.contentHash) ?? []).toSorted(
        (a, b) => a.width - b.width || (a.name < b.name ? -1 : 1),
      ),
    };
  });
}

/** Each item after its `key`. A URL that has no file, or no longer has one, is left out. */
export async function mediaByKey(sql: Sql, keys: readonly UrlKey[]): Promise<[string, MediaItem][]> {
  const rows = await sql.bulk<UrlKey, MediaRow>(BY_KEY, [...new Map(keys.map((each) => [each.key, each])).values()]);
  const items = await itemsOfRows(sql, rows);
  return rows.map(({ key }, i) => [key, items[i] as MediaItem]);
}
