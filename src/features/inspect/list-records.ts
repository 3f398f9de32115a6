import type { CrawlRecord } from '../../core/record.ts';
import type { Sql } from '../../store/database.ts';
import { listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { recordsByKey, recordsOf } from '../../store/read/records.ts';
import { hasSelectedUrl, type RecordFilter, selectionOf } from '../../store/read/selection.ts';
import { locatorOf, type UrlKey } from '../../store/read/url-keys.ts';
import { readUrlRows } from '../../store/read/url-rows.ts';
import { listSorted, type RecordListing, type RecordOrder } from './sorted-records.ts';

export interface RecordQuery extends Paging, RecordOrder, Omit<RecordFilter, 'host'> {
  host?: string;
}

const LIST = 'records';

/** One call looks at no more URLs than this, so a filter that few of them match cannot hold the store up. */
const MAX_EXAMINED = 20_000;

export async function listRecords(sql: Sql, query: RecordQuery, now: number): Promise<RecordListing> {
  const limit = pageSize(query);
  const selection = await selectionOf(sql, query, now);
  const sorted = query.sort && (await listSorted(sql, selection, query));
  if (sorted) return sorted;
  const { cycle, condition, hostnames } = selection;
  const [hostname] = hostnames;
  const [host, key] = query.cursor === undefined ? ['', ''] : positionIn(query.cursor, LIST, ['string', 'string']);
  const range = hostname === undefined ? '(u.host, u.key) > (?, ?)' : 'u.host = ? AND u.key > ?';
  const start = [hostname === undefined ? host : (await locatorOf(sql)).unitOf(hostname), key] as string[];
  const hasOwnIndex = query.outcome === 'dead' && cycle === null;
  const edge = hasOwnIndex
    ? undefined
    : await sql.get<UrlKey>(
        `SELECT u.host, u.key FROM urls u WHERE ${range} ORDER BY u.host, u.key LIMIT 1 OFFSET ${MAX_EXAMINED}`,
        start,
      );
  const bound = hostname === undefined ? '(u.host, u.key) <= (?, ?)' : 'u.host = ? AND u.key <= ?';
  const found = await readUrlRows(
    sql,
    cycle,
    `WHERE ${range} AND ${edge ? bound : 'true'} AND ${condition}
     ORDER BY u.host, u.key LIMIT ${limit + 1}`,
    edge ? [...start, edge.host, edge.key] : start,
  );
  const rows = found.slice(0, limit).filter((row) => hasSelectedUrl(selection, row));
  const last = found.length > limit ? found[limit - 1] : edge;
  return listingOf(await recordsOf(sql, rows, cycle), LIST, last && [last.host, last.key]);
}

/** The URLs that were added, changed or removed last, the newest first. */
export async function latestRecords(sql: Sql, paging: Pick<Paging, 'limit'>): Promise<CrawlRecord[]> {
  const keys = await sql.all<UrlKey>(`SELECT host, key FROM changes ORDER BY id DESC LIMIT ${pageSize(paging)}`);
  return recordsByKey(sql, [...new Map(keys.map((each) => [each.key, each])).values()]);
}
