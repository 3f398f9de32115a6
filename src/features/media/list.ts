import { invalidUsage } from '../../core/errors.ts';
import type { Sql } from '../../store/database.ts';
import { type Paging, pageSize } from '../../store/read/listing.ts';
import { hostnameIn } from '../../store/read/records.ts';
import { itemsOf } from '../../store/read/selection.ts';
import { hostnameOf, locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { IS_MEDIA, itemsOfRows, MEDIA_COLUMNS, type MediaRow } from './read-items.ts';
import { MEDIA_KINDS, MEDIA_STATES, type MediaFilter, type MediaItem, type MediaList } from './types.ts';

function oneOf(name: string, known: readonly string[], given: string | readonly string[] | undefined): string {
  const words = itemsOf(given).map((word) => {
    if (known.includes(word.toLowerCase())) return `'${word.toLowerCase()}'`;
    throw invalidUsage(`--${name} takes ${known.join(', ')}, not ${JSON.stringify(word)}.`);
  });
  return words.length === 0 ? '' : ` AND f.${name} IN (${words.join(', ')})`;
}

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
  const conditions = [
    oneOf('kind', MEDIA_KINDS, options.kind),
    oneOf('state', MEDIA_STATES, options.state),
    options.unique ? ' AND u.duplicate_of IS NULL' : '',
    units.length > 0 ? ` AND u.host IN (${units.map(() => '?').join(', ')})` : '',
  ];
  // CROSS JOIN keeps SQLite reading `urls` first, in the order of the cursor.
  const query = `SELECT ${MEDIA_COLUMNS} FROM urls u CROSS JOIN media_files f
    WHERE ${IS_MEDIA} AND (u.host, u.key) > (?, ?)${conditions.join('')} ORDER BY u.host, u.key LIMIT ${limit + 1}`;
  const found: MediaRow[] = [];
  let after: UrlKey | undefined = options.cursor ? readCursor(options.cursor) : { host: '', key: '' };
  while (after && found.length <= limit) {
    const rows: MediaRow[] = await sql.all<MediaRow>(query, [after.host, after.key, ...units]);
    found.push(...rows.filter(({ url }) => hostnames.length === 0 || hostnames.includes(hostnameIn(url))));
    after = rows[limit];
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
