import { invalidUsage } from '../../core/errors.ts';
import { formatDuration } from '../../core/settings/setting-values.ts';
import { isoTime } from '../../core/time.ts';
import { isKnownDead, newIdentity } from '../../engine/worker/identity.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readControl } from '../../store/control/control.ts';
import type { BulkStatement, Sql, SqlValue } from '../../store/database.ts';
import { listWorkers, type Peer, takesShare } from '../../store/frontier/workers.ts';
import { type Listing, listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';

export interface HostQuery extends Paging {
  /** `host` by default. */
  sort?: 'host' | 'fetched' | 'delay' | 'next' | undefined;
  order?: 'asc' | 'desc' | undefined;
  /** Only hosts that a worker has leased, that wait for one, or that are deferred. */
  only?: 'active' | 'waiting' | 'deferred' | undefined;
  /** Only names that start with this. */
  prefix?: string | undefined;
}

export interface HostSummary {
  host: string;
  state: 'fetching' | 'delay' | 'retry' | 'ready' | 'deferred' | 'paused' | 'blocked' | 'idle';
  /** Why it is in that state, in words. */
  why: string;
  /** The worker that has leased it. */
  worker: string | null;
  /** Counted up to 1,000. */
  queued: number;
  /** Pages fetched in the latest cycle. */
  fetched: number;
  delayMs: number;
  /** The earliest time of its next request, if it has work. */
  nextAt: string | null;
}

const MAX_QUEUED = 1000;
const NEVER = Number.MAX_SAFE_INTEGER;
const NO_RENDERER = 'Its pages need rendering, and no running worker has the role "render"';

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
  throw invalidUsage(`${option} takes ${Object.keys(table).join(', ')}, not ${JSON.stringify(name)}.`);
}

interface HostRow {
  host: string;
  owner: string | null;
  /** False when it has no owner, or that worker's lease has run out. */
  isLeased: boolean;
  dueAt: number | null;
  notBefore: number;
  delayMs: number;
  deferred: string | null;
  detail: string | null;
  needsRenderer: number;
  queued: number;
  fetched: number;
  next: number;
  /** What the list is sorted by. */
  value: number;
  /** By the database's clock. */
  now: number;
}

const COUNT_QUEUED: BulkStatement<{ host: string }> = {
  columns: { host: 'text' },
  sql: `SELECT head.host, count(*) AS queued FROM rows r, LATERAL (
          SELECT u.host FROM urls u WHERE u.host = r.host AND u.place IS NOT NULL LIMIT ${MAX_QUEUED}) head
        GROUP BY head.host`,
};

async function readRows(sql: Sql, query: HostQuery, list: string, limit: number): Promise<HostRow[]> {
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
  const rows = await sql.all<Omit<HostRow, 'queued' | 'isLeased'>>(
    `SELECT host, ${value} AS value, ${SORT_VALUES.fetched} AS fetched, ${SORT_VALUES.next} AS next, owner,
       due_at AS "dueAt", not_before AS "notBefore", delay_ms AS "delayMs", deferred, detail,
       needs_renderer AS "needsRenderer", NOW_MS AS now
     FROM hosts WHERE ${conditions.join(' AND ')} ${ordering} LIMIT ${limit}`,
    parameters,
  );
  const counts = await sql.bulk<{ host: string }, { host: string; queued: number }>(COUNT_QUEUED, rows);
  const queued = new Map(counts.map((count) => [count.host, count.queued]));
  const living = new Set<string | null>((await listWorkers(sql)).filter(({ expired }) => !expired).map(({ id }) => id));
  return rows.map((row) => ({ ...row, queued: queued.get(row.host) ?? 0, isLeased: living.has(row.owner) }));
}

async function livingWorkers(sql: Sql): Promise<Peer[]> {
  const self = newIdentity(0);
  return (await listWorkers(sql)).filter((peer) => takesShare(peer) && !peer.expired && !isKnownDead(peer, self));
}

export const hasWorkers = async (sql: Sql): Promise<boolean> => (await livingWorkers(sql)).length > 0;

const noneRenders = (workers: readonly Peer[]): boolean =>
  workers.length > 0 && workers.every(({ lacksRenderer }) => lacksRenderer);

/** Why a host is not served although workers are running, or null if that is not for lack of a renderer. */
export async function describeMissingRenderer(sql: Sql, host: string): Promise<string | null> {
  const isLeft = await sql.get('SELECT 1 AS found FROM hosts WHERE host = ? AND needs_renderer = 1', [host]);
  return isLeft && noneRenders(await livingWorkers(sql)) ? NO_RENDERER : null;
}

/** Of several things that keep a host waiting, it names the one that will last longest. `block` is the rule that blocks it. */
function stateOf(
  row: HostRow,
  block: string | undefined,
  paused: boolean,
  workers: readonly Peer[],
): Pick<HostSummary, 'state' | 'why'> {
  if (block) return { state: 'blocked', why: `Refused by ${block}` };
  if (row.deferred !== null) return { state: 'deferred', why: `${row.deferred}: ${row.detail ?? 'no detail'}` };
  if (row.queued === 0 && row.dueAt === null) return { state: 'idle', why: 'Nothing is queued' };
  if (paused) return { state: 'paused', why: 'The crawl is paused' };
  if (workers.length === 0) return { state: 'ready', why: 'No worker is running' };
  if (row.needsRenderer && noneRenders(workers)) return { state: 'ready', why: NO_RENDERER };
  if (row.owner !== null && !row.isLeased)
    return { state: 'ready', why: 'Its worker was lost; another will take over' };
  if (row.notBefore > row.now) {
    const isPause = row.notBefore - row.now > row.delayMs;
    const why = isPause ? 'Backing off after an error' : `Keeping ${formatDuration(row.delayMs)} between requests`;
    return { state: 'delay', why };
  }
  if (row.isLeased) return { state: 'fetching', why: 'A worker is fetching from it' };
  if ((row.dueAt ?? 0) > row.now) return { state: 'retry', why: 'Waiting to try a URL again' };
  return { state: 'ready', why: 'Waiting for a free worker' };
}

export async function listHosts(context: CrawlContext, query: HostQuery): Promise<Listing<HostSummary>> {
  const [sql, rules] = [await context.database(), await context.rules()];
  const [{ paused }, workers] = [await readControl(sql), await livingWorkers(sql)];
  const blockOf = (root: ParsedUrl | null) => (root ? rules.blocked(root)?.detail : undefined);
  const limit = pageSize(query);
  const list = `hosts ${query.sort ?? 'host'} ${query.order ?? 'asc'}`;
  const rows = await readRows(sql, query, list, limit + 1);
  const items = rows.slice(0, limit).map((row) => ({
    host: row.host,
    ...stateOf(row, blockOf(parseUrl(`http://${row.host}/`)), paused, workers),
    worker: row.isLeased ? row.owner : null,
    queued: row.queued,
    fetched: row.fetched,
    delayMs: row.delayMs,
    nextAt: row.next === NEVER ? null : isoTime(Math.max(row.next, row.now)),
  }));
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return listingOf(items, list, last && [last.value, last.host]);
}
