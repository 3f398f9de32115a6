import { TreadlightError } from '../../core/errors.ts';
import { isoTime } from '../../core/time.ts';
import type { Sql, SqlValue } from '../../store/database.ts';
import { type Listing, listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { type HostRow, type HostState, type Surroundings, stateOf } from './hosts-state.ts';

export interface HostQuery extends Paging {
  /** `host` by default. */
  sort?: 'host' | 'fetched' | 'delay' | 'next' | undefined;
  order?: 'asc' | 'desc' | undefined;
  /** Only hosts that a worker holds, that wait for one, or that are deferred. */
  only?: 'active' | 'waiting' | 'deferred' | undefined;
  /** Only names that start with this. */
  prefix?: string | undefined;
}

export interface HostSummary extends HostState {
  host: string;
  /** The worker that holds it. */
  worker: string | null;
  /** Counted up to 1,000. */
  queued: number;
  /** Pages fetched in the latest cycle. */
  fetched: number;
  delayMs: number;
  /** The earliest time of its next request, if it has work. */
  nextAt: string | null;
}

const MOST_QUEUED = 1000;
const NEVER = Number.MAX_SAFE_INTEGER;

// These change with every commit, so an index on them would cost the crawl more than it saves here.
const SORT_VALUES = {
  host: '0',
  fetched: 'CASE WHEN cycle = (SELECT cycle FROM crawl) THEN fetched ELSE 0 END',
  delay: 'delay_ms',
  next: `CASE WHEN owner IS NOT NULL THEN not_before WHEN due_at IS NOT NULL THEN GREATEST(due_at, not_before)
         ELSE coalesce(retry_at, ${NEVER}) END`,
};

const SUBSETS = {
  active: 'owner IS NOT NULL',
  waiting: 'due_at IS NOT NULL AND deferred IS NULL',
  deferred: 'retry_at IS NOT NULL AND deferred IS NOT NULL',
};

function chosen<T>(option: string, table: Record<string, T>, name: string): T {
  if (Object.hasOwn(table, name)) return table[name] as T;
  const message = `${option} takes ${Object.keys(table).join(', ')}, not ${JSON.stringify(name)}.`;
  throw new TreadlightError('invalid-usage', message);
}

type Row = HostRow & { value: number; fetched: number; next: number };

async function readRows(sql: Sql, query: HostQuery, list: string, limit: number): Promise<Row[]> {
  const { sort = 'host', order = 'asc', only, prefix, cursor } = query;
  const value = chosen('sort', SORT_VALUES, sort);
  const beyond = chosen('order', { asc: '>', desc: '<' }, order);
  const conditions = [only === undefined ? 'true' : chosen('only', SUBSETS, only)];
  const parameters: SqlValue[] = [];
  if (prefix) {
    const start = prefix.toLowerCase().replaceAll('\0', '');
    conditions.push('host >= ? AND host < ?');
    parameters.push(start, `${start}\x7f`);
  }
  if (cursor !== undefined) {
    const [last, host] = positionIn(cursor, list, ['number', 'string']);
    conditions.push(sort === 'host' ? `host ${beyond} ?` : `(${value}, host) ${beyond} (${last}, ?)`);
    parameters.push(host as string);
  }
  const ordering = `ORDER BY ${sort === 'host' ? '' : `value ${order}, `}host ${order}`;
  return sql.all<Row>(
    `SELECT h.*, (SELECT count(*) FROM (SELECT 1 FROM urls u WHERE u.host = h.host AND u.place IS NOT NULL
                                        LIMIT ${MOST_QUEUED}) AS head) AS queued,
       (SELECT count(*) FROM workers w WHERE w.id = h.owner AND w.expires_at > NOW_MS) AS "isHeld"
     FROM (SELECT host, ${value} AS value, ${SORT_VALUES.fetched} AS fetched, ${SORT_VALUES.next} AS next, owner,
             due_at AS "dueAt", not_before AS "notBefore", delay_ms AS "delayMs", deferred, detail, NOW_MS AS now
           FROM hosts WHERE ${conditions.join(' AND ')} ${ordering} LIMIT ${limit}) h
     ${ordering}`,
    parameters,
  );
}

export async function listHosts(sql: Sql, query: HostQuery, around: Surroundings): Promise<Listing<HostSummary>> {
  const limit = pageSize(query);
  const list = `hosts ${query.sort ?? 'host'} ${query.order ?? 'asc'}`;
  const rows = await readRows(sql, query, list, limit + 1);
  const items = rows.slice(0, limit).map((row) => ({
    host: row.host,
    ...stateOf(row, around),
    worker: row.isHeld ? row.owner : null,
    queued: row.queued,
    fetched: row.fetched,
    delayMs: row.delayMs,
    nextAt: row.next === NEVER ? null : isoTime(Math.max(row.next, row.now)),
  }));
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return listingOf(items, list, last && [last.value, last.host]);
}
