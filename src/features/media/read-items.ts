import { isoTime } from '../../core/time.ts';
import type { BulkStatement, Sql } from '../../store/database.ts';
import { byHash, byKey } from '../../store/maintenance/batches.ts';
import { hostnameIn } from '../../store/read/records.ts';
import type { UrlKey } from '../../store/read/url-keys.ts';
import { urlSql } from '../../store/short-urls.ts';
import { firstUses } from './first-uses.ts';
import type { MediaItem, MediaRendition, MediaUse } from './types.ts';

export type UrlRow = UrlKey &
  Pick<MediaItem, 'url' | 'size' | 'contentHash' | 'duplicateOf'> & { fetchedAt: number | null };

type FileRow = Omit<MediaItem, keyof UrlRow | 'alt' | 'caption' | 'pages' | 'renditions'> & { hash: string };

export type MediaRow = UrlRow & { file: FileRow };

/** A logo is on every page of its site. */
const MAX_PAGES = 1000;

/** Of `urls u`. */
export const URL_COLUMNS = `u.host, u.key, ${urlSql('u')} AS url, u.size, u.content_hash AS "contentHash",
  u.duplicate_of AS "duplicateOf", u.fetched_at AS "fetchedAt"`;
export const IS_MEDIA = "u.kind = 'media' AND u.content_hash IS NOT NULL";

const BY_KEY = byKey(
  `SELECT ${URL_COLUMNS} FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key AND ${IS_MEDIA}`,
);

const FILES = byHash(`SELECT f.hash, f.kind, f.type, f.extension, f.width, f.height, f.duration,
  f.frame_rate AS "frameRate", f.state, f.reason, f.detail FROM rows r, media_files f WHERE f.hash = r.hash`);

const RENDITIONS = byHash(`SELECT n.hash, n.name, n.type, n.size, n.width, n.height, n.frame_rate AS "frameRate"
  FROM rows r, renditions n WHERE n.hash = r.hash`);

export const REDIRECTED_FROM: BulkStatement<Name> = {
  columns: { key: 'text', item: 'text' },
  sql: 'SELECT m.key, r.item AS item FROM rows r, media_redirects m WHERE m.to_key = r.key',
};

const IS_PAGE_OF_USE = 'p.host = m.page_host AND p.key = m.page_key AND p.content_hash IS NOT NULL';
const PAGE_URL = `(SELECT ${urlSql('p')} FROM urls p WHERE ${IS_PAGE_OF_USE})`;

/** For Citus. From a join its data nodes would expect few rows, and so read and sort every use of a file. */
const LIVE_USES = `SELECT m.key, ${PAGE_URL} AS url, m.alt, m.caption FROM media_uses m WHERE ${PAGE_URL} IS NOT NULL`;

const USES: BulkStatement<Name> = {
  columns: { key: 'text', item: 'text' },
  sql: `SELECT r.item AS item, x.url, x.alt, x.caption FROM rows r, LATERAL (
          SELECT ${urlSql('p')} AS url, m.alt, m.caption FROM media_uses m, urls p
          WHERE m.key = r.key AND ${IS_PAGE_OF_USE} ORDER BY m.page_host, m.page_key LIMIT ${MAX_PAGES}
        ) x`,
};

/** A key by which pages name the item with the key `item`. */
export interface Name {
  key: string;
  item: string;
}

const hashesOf = (rows: readonly UrlRow[]): { hash: string }[] =>
  Array.from(new Set(rows.map((row) => row.contentHash)), (hash) => ({ hash }));

/** Adds each URL's file, and leaves out a URL that has none. */
export async function withFiles(sql: Sql, rows: readonly UrlRow[]): Promise<MediaRow[]> {
  const found = await sql.bulk<{ hash: string }, FileRow>(FILES, hashesOf(rows));
  const files = new Map(found.map((file) => [file.hash, file]));
  return rows.flatMap((row) => {
    const file = files.get(row.contentHash);
    return file ? { ...row, file } : [];
  });
}

async function namesOf(sql: Sql, rows: readonly MediaRow[]): Promise<Name[]> {
  const names = new Map<string, Name>();
  for (let found = rows.map(({ key }) => ({ key, item: key })); found.length > 0; ) {
    for (const name of found) names.set(name.key, name);
    found = (await sql.bulk<Name, Name>(REDIRECTED_FROM, found)).filter(({ key }) => !names.has(key));
  }
  return [...names.values()];
}

async function usesOf(sql: Sql, names: readonly Name[]): Promise<(MediaUse & { item: string })[]> {
  if (!sql.isDistributed) return sql.bulk(USES, names);
  const keys = names.map(({ key }) => key);
  const uses = await firstUses<MediaUse & { key: string }>(sql, LIVE_USES, keys, MAX_PAGES);
  return names.flatMap(({ key, item }) => uses.get(key)?.map(({ key: _key, ...use }) => ({ item, ...use })) ?? []);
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
  const made = await sql.bulk<{ hash: string }, MediaRendition & { hash: string }>(RENDITIONS, hashesOf(rows));
  const renditions = byItem<MediaRendition>(made.map(({ hash, ...rendition }) => ({ item: hash, ...rendition })));
  const uses = byItem<MediaUse>(await usesOf(sql, await namesOf(sql, rows)));
  return rows.map(({ key, url, host: _unit, file, ...row }) => {
    const { hash: _hash, kind, type, extension, ...processing } = file;
    const pages = (uses.get(key) ?? []).slice(0, MAX_PAGES).sort((a, b) => (a.url < b.url ? -1 : 1));
    return {
      url,
      host: hostnameIn(url),
      kind,
      type,
      extension,
      ...row,
      fetchedAt: isoTime(row.fetchedAt),
      ...processing,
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
  const distinct = [...new Map(keys.map((each) => [each.key, each])).values()];
  const rows = await withFiles(sql, await sql.bulk<UrlKey, UrlRow>(BY_KEY, distinct));
  const items = await itemsOfRows(sql, rows);
  return rows.map(({ key }, i) => [key, items[i] as MediaItem]);
}
