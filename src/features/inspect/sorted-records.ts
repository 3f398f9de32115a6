// No index gives these orders, so the selection is read whole and sorted here, if it is small enough for that.
import type { CrawlRecord } from '../../core/record.ts';
import type { Sql } from '../../store/database.ts';
import { type Listing, listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { recordsOf } from '../../store/read/records.ts';
import { hasSelectedUrl, type Selection } from '../../store/read/selection.ts';
import { idOf, locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { urlRowsByKey, urlsAsOf } from '../../store/read/url-rows.ts';
import { urlSql } from '../../store/short-urls.ts';

/** The most URLs that the host, or else the store, may have. */
const MAX_SORTED = 50_000;

const VALUES = { url: '0', depth: 'u.depth', size: 'u.size', fetched: 'u.fetched_at' };

export interface RecordOrder {
  /** It applies only if the host, or else the store, has at most 50,000 URLs. The list then has a `total`. */
  sort?: keyof typeof VALUES;
  order?: 'asc' | 'desc';
}

export interface RecordListing extends Listing<CrawlRecord> {
  /** How many records all the pages of a sorted list hold. */
  total?: number;
}

type Entry = UrlKey & { url: string; value: number };
type Position = readonly [value: number, name: string];

/** A site's http and https URLs sort together. */
const positionOf = ({ value, url }: Entry): Position => [value, `${url.slice(url.indexOf('//'))} ${url.length}`];

const compare = (a: Position, b: Position): number => a[0] - b[0] || Number(a[1] > b[1]) - Number(a[1] < b[1]);

/** Null if there are too many URLs to sort. */
export async function listSorted(
  sql: Sql,
  selection: Selection,
  { sort = 'url', order = 'asc', ...paging }: RecordOrder & Paging,
): Promise<RecordListing | null> {
  const { cycle, condition, hostnames } = selection;
  const [limit, list] = [pageSize(paging), `records by ${sort} ${order}`];
  const units = hostnames.slice(0, 1).map((await locatorOf(sql)).unitOf);
  const range = units.length > 0 ? 'u.host = ?' : 'true';
  if (await sql.get(`SELECT 1 AS found FROM urls u WHERE ${range} LIMIT 1 OFFSET ${MAX_SORTED}`, units)) return null;

  const after = paging.cursor && (positionIn(paging.cursor, list, ['number', 'string']) as Position);
  const entries = await sql.all<Entry>(
    `SELECT u.host, u.key, ${urlSql('u')} AS url, coalesce(${VALUES[sort]}, -1) AS value
     FROM ${urlsAsOf(cycle)} u WHERE ${range} AND ${condition}`,
    units,
  );
  const sign = order === 'asc' ? 1 : -1;
  const selected = entries.filter((entry) => hasSelectedUrl(selection, entry));
  const rest = selected
    .map((entry) => ({ entry, position: positionOf(entry) }))
    .filter(({ position }) => !after || sign * compare(position, after) > 0)
    .sort((a, b) => sign * compare(a.position, b.position));
  const keys = rest.slice(0, limit).map(({ entry }) => entry);
  const found = await urlRowsByKey(sql, keys, cycle);
  const rows = keys.flatMap((key) => found.get(idOf(key)) ?? []);
  const last = rest.length > limit ? rest[limit - 1]?.position : undefined;
  return { ...listingOf(await recordsOf(sql, rows, cycle), list, last), total: selected.length };
}
