import { invalidUsage } from '../../core/errors.ts';
import type { Sql } from '../../store/database.ts';
import { type Paging, pageSize } from '../../store/read/listing.ts';
import { hostnameIn } from '../../store/read/records.ts';
import { itemsOf } from '../../store/read/selection.ts';
import { hostnameOf, locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { IS_MEDIA, itemsOfRows, type MediaRow, URL_COLUMNS, type UrlRow, withFiles } from './read-items.ts';
import { MEDIA_KINDS, MEDIA_STATES, type MediaFilter, type MediaItem, type MediaList } from './types.ts';

/** How many URLs are read at a time once a filter has left too few of the first. */
const FILTERED_BATCH = 1000;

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

export async function listMedia(sql: Sql, options: MediaFilter & Paging): Promise<MediaList> {
  const limit = pageSize(options);
  const hostnames = itemsOf(options.host).map(hostnameOf);
  const units = [...new Set(hostnames.map((await locatorOf(sql)).unitOf))];
  const [kinds, states] = [oneOf('kind', MEDIA_KINDS, options.kind), oneOf('state', MEDIA_STATES, options.state)];
  const isWanted = ({ url, file }: MediaRow): boolean =>
    (hostnames.length === 0 || hostnames.includes(hostnameIn(url))) &&
    (kinds?.includes(file.kind) ?? true) &&
    (states?.includes(file.state) ?? true);
  const ofFile = among('f.kind', kinds) + among('f.state', states);
  // Citus cannot join a URL to its file. CROSS JOIN keeps SQLite reading `urls` first, in the order of the cursor.
  const isJoined = ofFile !== '' && !sql.isDistributed;
  const conditions = [
    isJoined ? ` AND f.hash = u.content_hash${ofFile}` : '',
    options.unique ? ' AND u.duplicate_of IS NULL' : '',
    units.length > 0 ? ` AND u.host IN (${units.map(() => '?').join(', ')})` : '',
  ];
  const query = `SELECT ${URL_COLUMNS} FROM urls u ${isJoined ? 'CROSS JOIN media_files f' : ''}
    WHERE ${IS_MEDIA} AND (u.host, u.key) > (?, ?)${conditions.join('')} ORDER BY u.host, u.key LIMIT ?`;
  const found: MediaRow[] = [];
  let after: UrlKey | undefined = options.cursor ? readCursor(options.cursor) : { host: '', key: '' };
  for (let batch = limit + 1; after && found.length <= limit; batch = Math.max(batch, FILTERED_BATCH)) {
    const rows: UrlRow[] = await sql.all<UrlRow>(query, [after.host, after.key, ...units, batch]);
    found.push(...(await withFiles(sql, rows)).filter(isWanted));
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
