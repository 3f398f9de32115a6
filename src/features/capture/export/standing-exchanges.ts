// Reads the exchanges that stand for some URLs, now or as a cycle left them, and works out how they bear on each other.
import { newRecordId } from '../../../blobs/warc/warc-record.ts';
import type { BulkStatement, Sql } from '../../../store/database.ts';
import type { UrlKey } from '../../../store/read/url-keys.ts';
import { EXCHANGE_COLUMNS, type Exchange, hasContent } from '../tables/exchanges.ts';

/** What one WARC record needs to know of another in order to refer to it. */
export interface Referent {
  id: string;
  url: string;
  startedAt: number;
}

export interface StandingExchange extends Exchange, Referent {
  /** For a 304: the reply that it confirmed, whose `hash` and `size` it has taken. */
  confirms?: Referent;
  /** Whether it lacks content that another exchange for the same request has. */
  isSuperseded: boolean;
}

/** For one URL at a time. An endpoint that every page loads has as many exchanges as the site has pages. */
const PAGE_ROWS = 50;

type Position = UrlKey & Pick<Exchange, 'startedAt' | 'serial'>;

function pageAfter(cycle: number | null): BulkStatement<Position> {
  const stands =
    cycle === null ? 'e.ended_at IS NULL' : `e.cycle <= ${cycle} AND coalesce(e.ended_cycle > ${cycle}, true)`;
  return {
    columns: { host: 'text', key: 'text', startedAt: 'bigint', serial: 'bigint' },
    sql: `SELECT page.* FROM rows r, LATERAL (
            SELECT ${EXCHANGE_COLUMNS} FROM exchanges e WHERE e.host = r.host AND e.key = r.key
              AND (e.started_at, e.serial) > (r.startedAt, r.serial) AND ${stands}
            ORDER BY e.started_at, e.serial LIMIT ${PAGE_ROWS}) page`,
  };
}

/** `latest` has each URL's last GET with content so far, by key. */
function relate(rows: Exchange[], latest: Map<string, StandingExchange>): StandingExchange[] {
  const requestOf = ({ url, variant }: Exchange): string => `${variant} ${url}`;
  const answered = new Set(rows.filter(hasContent).map(requestOf));
  rows.sort((a, b) => a.startedAt - b.startedAt || a.serial - b.serial);
  return rows.map((row) => {
    const isSuperseded = !hasContent(row) && (row.status === 304 || answered.has(requestOf(row)));
    const exchange: StandingExchange = { ...row, id: newRecordId(), isSuperseded };
    const confirmed = row.status === 304 ? latest.get(row.key) : undefined;
    if (hasContent(row) && row.variant === '') latest.set(row.key, exchange);
    if (!confirmed) return exchange;
    const { id, url, startedAt, hash, size } = confirmed;
    return { ...exchange, hash, size, confirms: { id, url, startedAt } };
  });
}

/** In pages. Each URL's come in the order in which they happened. */
export async function* standingExchanges(
  sql: Sql,
  urls: readonly UrlKey[],
  cycle: number | null,
): AsyncGenerator<StandingExchange[]> {
  const statement = pageAfter(cycle);
  const latest = new Map<string, StandingExchange>();
  let positions: Position[] = urls.map(({ host, key }) => ({ host, key, startedAt: -1, serial: 0 }));
  while (positions.length > 0) {
    const exchanges = relate(await sql.bulk<Position, Exchange>(statement, positions), latest);
    const counts = new Map<string, number>();
    positions = exchanges.filter(({ key }) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key) === PAGE_ROWS);
    yield exchanges;
  }
}
