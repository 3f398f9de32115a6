import { invalidUsage } from '../../core/errors.ts';
import type { Sql } from '../../store/database.ts';
import type { HostFilter } from '../../store/read/host-filter.ts';
import { type Paging, pageSize } from '../../store/read/listing.ts';
import { itemsOf, selectedHosts } from '../../store/read/selection.ts';
import { locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { urlSql } from '../../store/short-urls.ts';
import { IS_MEDIA, itemsOfRows, type MediaRow, URL_COLUMNS, type UrlRow, withFiles } from './read-items.ts';
import { MEDIA_KINDS, MEDIA_STATES, type MediaFilter, type MediaItem, type MediaList } from './types.ts';

/** How many URLs are read at a time once a filter has left too few of the first. */
const FILTERED_BATCH = 1000;

// With a condition on the host, SQLite would read all the media of that host for each file.
const URLS_OF_FILE = `SELECT ${urlSql('u')} AS url FROM urls u WHERE ${IS_MEDIA} AND u.content_hash = HASH(?)`;

/** The words that were given, or null for no filter. */
function oneOf(name: string, known: readonly string[], given: string | readonly string[] | undefined): string[] | null {
  const words = itemsOf(given).map((word) => {
    if (known.includes(word.toLowerCase())) return word.toLowerCase();
    throw invalidUsage(`--${name} takes ${known.join(', ')}, not ${JSON.stringify(word)}.`);
  });
  return words.length === 0 ? null : words;
}

const among = (column: string, words: string[] | null): string =>
  words ? ` AND ${column} IN (${words.map((word) => `'${word}'`)})` : '';

const cursorOf = ({ host, key }: UrlKey): string => Buffer.from(`${host} ${key}`).toString('base64url');

function readCursor(cursor: string): UrlKey {
  const [, host, key] = /^([!-~]+) ([!-~]+)$/.exec(Buffer.from(String(cursor), 'base64url').toString()) ?? [];
  if (host && key) return { host, key };
  throw invalidUsage('That is not a cursor. Pass the "next" of the page before, or none.');
}

/** Gives the function that leaves one URL for each file: its original, or if that is on another host, its first URL. */
function uniqueAmong(sql: Sql, hosts: HostFilter): (rows: MediaRow[]) => Promise<MediaRow[]> {
  const firsts = new Map<string, string | undefined>();
  async function firstUrlOf(hash: string): Promise<string | undefined> {
    if (!firsts.has(hash)) {
      const urls = await sql.all<{ url: string }>(URLS_OF_FILE, [hash]);
      firsts.set(
        hash,
        urls
          .map(({ url }) => url)
          .filter(hosts.matches)
          .sort()[0],
      );
    }
    return firsts.get(hash);
  }
  return async (rows) => {
    const kept: MediaRow[] = [];
    for (const row of rows) {
      const { duplicateOf: original, contentHash, url } = row;
      if (original === null || (!hosts.matches(original) && (await firstUrlOf(contentHash)) === url)) kept.push(row);
    }
    return kept;
  };
}

export async function listMedia(sql: Sql, options: MediaFilter & Paging): Promise<MediaList> {
  const limit = pageSize(options);
  const hosts = selectedHosts(options.host);
  const units = [...new Set(hosts.hostnames.map((await locatorOf(sql)).unitOf))];
  const unique = options.unique && units.length > 0 ? uniqueAmong(sql, hosts) : null;
  const [kinds, states] = [oneOf('kind', MEDIA_KINDS, options.kind), oneOf('state', MEDIA_STATES, options.state)];
  const isWanted = ({ url, file }: MediaRow): boolean =>
    hosts.matches(url) && (kinds?.includes(file.kind) ?? true) && (states?.includes(file.state) ?? true);
  const ofFile = among('f.kind', kinds) + among('f.state', states);
  // Citus cannot join a URL to its file. CROSS JOIN keeps SQLite reading `urls` first, in the order of the cursor.
  const isJoined = ofFile !== '' && !sql.isDistributed;
  const conditions = [
    isJoined ? ` AND f.hash = u.content_hash${ofFile}` : '',
    options.unique && !unique ? ' AND u.duplicate_of IS NULL' : '',
    units.length > 0 ? ` AND u.host IN (${units.map(() => '?').join(', ')})` : '',
  ];
  const query = `SELECT ${URL_COLUMNS} FROM urls u ${isJoined ? 'CROSS JOIN media_files f' : ''}
    WHERE ${IS_MEDIA} AND (u.host, u.key) > (?, ?)${conditions.join('')} ORDER BY u.host, u.key LIMIT ?`;
  const found: MediaRow[] = [];
  let after: UrlKey | undefined = options.cursor ? readCursor(options.cursor) : { host: '', key: '' };
  for (let batch = limit + 1; after && found.length <= limit; batch = Math.max(batch, FILTERED_BATCH)) {
    const rows: UrlRow[] = await sql.all<UrlRow>(query, [after.host, after.key, ...units, batch]);
    const wanted = (await withFiles(sql, rows)).filter(isWanted);
    found.push(...((await unique?.(wanted)) ?? wanted));
    after = rows[batch - 1];
  }
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { items: await itemsOfRows(sql, found.slice(0, limit)), next: last ? cursorOf(last) : null };
}

export async function* streamMedia(sql: Sql, filter: MediaFilter): AsyncGenerator<MediaItem, void> {
  let cursor: string | undefined;
  do {
    const { items, next } = await listMedia(sql, { ...filter, cursor });
    yield* items;
    cursor = next ?? undefined;
  } while (cursor);
}
