import { domainToASCII } from 'node:url';
import { invalidUsage } from '../../core/errors.ts';
import { formatDuration } from '../../core/settings/setting-values.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { isoTime } from '../../core/time.ts';
import { isKnownDead, newIdentity } from '../../engine/worker/identity.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readControl } from '../../store/control/control.ts';
import type { BulkStatement, Sql, SqlValue } from '../../store/database.ts';
import { listWorkers, type Peer, takesShare } from '../../store/frontier/workers.ts';
import { type Listing, listingOf, type Paging, pageSize, positionIn } from '../../store/read/listing.ts';
import { hostOf, withoutFinalDot } from '../../url/host.ts';
import { blocksReader, type HostBlocks, type SampledUrl, sampleUrls, whyIdle } from './host-refusals.ts';
import {
  type DelayCause,
  type DelayInForce,
  deferralOf,
  deferredOriginOf,
  delayReader,
  type HostRow,
  IS_DEFERRED,
  IS_WAITING,
  readHostRows,
  readyAtOf,
} from './host-rows.ts';

export interface HostQuery extends Paging {
  /** `host` by default. */
  sort?: 'host' | 'fetched' | 'delay' | 'next' | undefined;
  order?: 'asc' | 'desc' | undefined;
  /** Only hosts that a worker has leased, that wait for one, or that are deferred. */
  only?: 'active' | 'waiting' | 'deferred' | undefined;
  /** Only names that start with this. */
  prefix?: string | undefined;
  /** A name or its start, `name:port` or a URL, as a person would type it. `www.` makes no difference. */
  name?: string | undefined;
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
  /** The delay in force. */
  delayMs: number;
  delayCause: DelayCause;
  /** The blocks that refuse some or all of its URLs, in words. */
  blocks: string[];
  /** The earliest time of its next request, if it has work. */
  nextAt: string | null;
}

const MAX_QUEUED = 1000;
const NEVER = Number.MAX_SAFE_INTEGER;
const NO_RENDERER = 'Its pages need rendering, and no running worker has the role "render"';

// These change with every commit, so an index on them would cost the crawl more than it saves here.
const sortValues = ({ delay }: Settings) => ({
  host: '0',
  fetched: 'CASE WHEN cycle = (SELECT cycle FROM crawl) THEN fetched ELSE 0 END',
  delay: `GREATEST(delay_ms, coalesce(own_ms, ${delay}))`,
  next: `CASE WHEN owner IS NOT NULL THEN not_before WHEN due_at IS NOT NULL THEN GREATEST(due_at, not_before)
         WHEN ${IS_DEFERRED} THEN retry_at ELSE ${NEVER} END`,
});

const SUBSETS = {
  active: 'owner IS NOT NULL',
  waiting: IS_WAITING,
  deferred: IS_DEFERRED,
};

function chosen<T>(option: string, table: Record<string, T>, name: string): T {
  if (Object.hasOwn(table, name)) return table[name] as T;
  throw invalidUsage(`${option} takes ${Object.keys(table).join(', ')}, not ${JSON.stringify(name)}.`);
}

interface ListedHost {
  host: string;
  fetched: number;
  /** What the list is sorted by. */
  value: number;
}

/** All that decides a host's state. */
interface HostFacts extends HostRow, HostBlocks {
  /** False when it has no owner, or that worker's lease has run out. */
  isLeased: boolean;
  queued: number;
  /** It has queued URLs, or links in the inbox. */
  hasWork: boolean;
  delay: DelayInForce;
  sample: SampledUrl[];
}

type State = Pick<HostSummary, 'state' | 'why'>;
type Work = { host: string; queued: number; sent: number };

const COUNT_WORK: BulkStatement<{ host: string }> = {
  columns: { host: 'text' },
  sql: `SELECT h.host,
          (SELECT count(*) FROM (
            SELECT 1 FROM urls u WHERE u.host = r.host AND u.place IS NOT NULL LIMIT ${MAX_QUEUED}) head) AS queued,
          (SELECT count(*) FROM (
            SELECT 1 FROM inbox i WHERE i.host = r.host AND i.links IS NOT NULL LIMIT 1) head) AS sent
        FROM rows r, hosts h WHERE h.host = r.host`,
};

/** The ranges of names that a typed one may mean. A name that a port or a path follows is complete. */
function rangesOf(typed: string, { politeBy }: Settings): [first: string, last: string][] {
  const text = typed.trim().toLowerCase().replaceAll('\0', '');
  const [, written = '', rest] = /^(?:[a-z]+:\/\/)?(?:[^/@]*@)?(\[[^\]]*\]?|[^/:?#]*)(.*)$/s.exec(text) ?? [];
  const ascii = /[^ -~]/.test(written) ? domainToASCII(written) || written : written;
  const name = (rest ? withoutFinalDot(ascii) : ascii).replace(/^www\.(?=.)/, '');
  const end = rest ? '' : '\x7f';
  const unit = hostOf(name, politeBy);
  return [
    [name, name + end],
    [`www.${name}`, `www.${name}${end}`],
    [unit, unit],
  ];
}

async function readPage(
  sql: Sql,
  settings: Settings,
  query: HostQuery,
  list: string,
  limit: number,
): Promise<ListedHost[]> {
  const { sort = 'host', order = 'asc', only, prefix, name, cursor } = query;
  const values = sortValues(settings);
  const value = chosen('sort', values, sort);
  const beyond = chosen('order', { asc: '>', desc: '<' }, order);
  const conditions = [only === undefined ? 'true' : chosen('only', SUBSETS, only)];
  const parameters: SqlValue[] = [];
  if (prefix) {
    const start = prefix.toLowerCase().replaceAll('\0', '');
    conditions.push('host >= ? AND host < ?');
    parameters.push(start, `${start}\x7f`);
  }
  if (name) {
    const ranges = rangesOf(name, settings);
    conditions.push(`(${ranges.map(() => 'host BETWEEN ? AND ?').join(' OR ')})`);
    parameters.push(...ranges.flat());
  }
  if (cursor !== undefined) {
    const [last, host] = positionIn(cursor, list, ['number', 'string']);
    conditions.push(sort === 'host' ? `host ${beyond} ?` : `(${value}, host) ${beyond} (${last}, ?)`);
    parameters.push(host as string);
  }
  const ownDelays = 'LEFT JOIN (SELECT host AS delayed, delay_ms AS own_ms FROM host_delays) own ON delayed = host';
  const ordering = `ORDER BY ${sort === 'host' ? '' : `value ${order}, `}host ${order}`;
  return sql.all<ListedHost>(
    `SELECT host, ${value} AS value, ${values.fetched} AS fetched FROM hosts ${sort === 'delay' ? ownDelays : ''}
     WHERE ${conditions.join(' AND ')} ${ordering} LIMIT ${limit}`,
    parameters,
  );
}

async function readFacts(context: CrawlContext, hosts: readonly string[]): Promise<Map<string, HostFacts>> {
  const sql = await context.database();
  const [rows, samples] = [await readHostRows(sql, hosts), await sampleUrls(sql, hosts)];
  const [delayOf, blocksOf] = [await delayReader(context), await blocksReader(sql, await context.rules())];
  const living = new Set<string | null>((await listWorkers(sql)).filter(({ expired }) => !expired).map(({ id }) => id));
  const facts = new Map<string, HostFacts>();
  const names = hosts.map((host) => ({ host }));
  for (const { host, queued, sent } of await sql.bulk<{ host: string }, Work>(COUNT_WORK, names)) {
    const [row, sample = []] = [rows.get(host), samples.get(host)];
    if (!row) continue;
    const work = { queued, hasWork: queued + sent > 0, isLeased: living.has(row.owner) };
    facts.set(host, { ...row, ...work, ...blocksOf(host, sample), delay: delayOf(host, row), sample });
  }
  return facts;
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

/** The state of a host that nothing can be fetched from. Trouble with one origin counts only if no other is in use. */
function stoppedState(host: HostFacts): State | null {
  const { hasWork, sample } = host;
  if (host.coverHost || (host.coverSample && !hasWork))
    return { state: 'blocked', why: `Refused by ${host.blocks.join(' and ')}` };
  const origin = deferredOriginOf(host);
  const usesOtherOrigin =
    hasWork || sample.some(({ target, fetchedAt }) => fetchedAt && !deferralOf(host, target.origin));
  const isDown = origin === null ? hasWork || host.deferredUrl !== null : !usesOtherOrigin;
  const deferral = isDown && deferralOf(host, origin ?? undefined);
  return deferral ? { state: 'deferred', why: `${deferral.reason}: ${deferral.detail || 'no detail'}` } : null;
}

/** Of several things that keep a host with work waiting, it names the one that will last longest. */
function waitingState(host: HostFacts, paused: boolean, workers: readonly Peer[]): State {
  const { delay, now } = host;
  if (paused) return { state: 'paused', why: 'The crawl is paused' };
  if (workers.length === 0) return { state: 'ready', why: 'No worker is running' };
  if (host.needsRenderer && noneRenders(workers)) return { state: 'ready', why: NO_RENDERER };
  if (host.owner !== null && !host.isLeased)
    return { state: 'ready', why: 'Its worker was lost; another will take over' };
  if (host.notBefore - now > host.delayMs) return { state: 'delay', why: 'Backing off after an error' };
  if (readyAtOf(host, delay) > now)
    return { state: 'delay', why: `Keeping ${formatDuration(delay.delayMs)} between requests` };
  if (host.isLeased) return { state: 'fetching', why: 'A worker is fetching from it' };
  if ((host.dueAt ?? 0) > now) return { state: 'retry', why: 'Waiting to try a URL again' };
  return { state: 'ready', why: 'Waiting for a free worker' };
}

/** Adds what stops only a part of the host. */
function withExceptions(host: HostFacts, { state, why }: State): State {
  const origin = deferredOriginOf(host);
  const deferral = origin !== null && deferralOf(host, origin);
  const sentences = [
    why,
    deferral && `Only ${origin} is deferred (${deferral.reason}: ${deferral.detail})`,
    host.blocks.length > 0 && `Part of it is refused by ${host.blocks.join(' and ')}`,
  ];
  return { state, why: sentences.filter(Boolean).join('. ') };
}

function nextAtOf(host: HostFacts, { state }: State): number | null {
  if (state === 'blocked') return null;
  if (state === 'deferred' || !host.hasWork) return state === 'deferred' || host.deferredUrl ? host.retryAt : null;
  return Math.max(readyAtOf(host, host.delay), host.dueAt ?? 0);
}

export async function listHosts(context: CrawlContext, query: HostQuery): Promise<Listing<HostSummary>> {
  const [sql, rules] = [await context.database(), await context.rules()];
  const [{ paused }, workers] = [await readControl(sql), await livingWorkers(sql)];
  const limit = pageSize(query);
  const list = `hosts ${query.sort ?? 'host'} ${query.order ?? 'asc'}`;
  const listed = await readPage(sql, rules.settings, query, list, limit + 1);
  const page = listed.slice(0, limit);
  const facts = await readFacts(
    context,
    page.map(({ host }) => host),
  );
  async function openState(host: HostFacts, fetched: number): Promise<State> {
    if (host.hasWork) return waitingState(host, paused, workers);
    return { state: 'idle', why: (await whyIdle(sql, rules, fetched, host.sample)) ?? 'Nothing is queued' };
  }
  const items: HostSummary[] = [];
  for (const { host: name, fetched } of page) {
    const host = facts.get(name);
    if (!host) continue;
    const state = stoppedState(host) ?? withExceptions(host, await openState(host, fetched));
    const nextAt = nextAtOf(host, state);
    items.push({
      host: name,
      ...state,
      worker: host.isLeased ? host.owner : null,
      queued: host.queued,
      fetched,
      delayMs: host.delay.delayMs,
      delayCause: host.delay.cause,
      blocks: host.blocks,
      nextAt: nextAt === null ? null : isoTime(Math.max(nextAt, host.now)),
    });
  }
  const last = listed.length > limit ? listed[limit - 1] : undefined;
  return listingOf(items, list, last && [last.value, last.host]);
}
