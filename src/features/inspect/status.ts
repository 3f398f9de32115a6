import { isoTime } from '../../core/time.ts';
import { type CrawlContext, contributionOf } from '../../feature-support/context.ts';
import type { Sql } from '../../store/database.ts';
import { IS_WORKING } from '../../store/frontier/workers.ts';
import { type Counts, cycleIdOf } from '../../store/read/counts.ts';
import { type CycleStatus, readCountsByDeadline, readCycles } from '../../store/read/cycles.ts';
import { deferralOf, deferredOriginOf, IS_DEFERRED, IS_WAITING, readHostRows } from './host-rows.ts';
import { readStoreSize, type StoreSize } from './store-size.ts';

/** A count that has to walk an index stops here. */
const MAX_COUNTED = 100_000;
const MAX_LISTED = 100;
const MAX_HOSTS_PER_WORKER = 10;

export interface DeferredHost {
  host: string;
  /** Present when the host has been fetched from, and the trouble is with this origin only. */
  origin?: string;
  reason: string;
  detail: string | null;
  retryAt: string | null;
}

export interface WorkerStatus {
  id: string;
  /** Its machine's name. */
  name: string;
  pid: number;
  startedAt: string | null;
  /** How many hosts it has leased; `holding` names the first ten. */
  hosts: number;
  holding: string[];
  fetched: number;
  /** Requests a second. */
  rate: number;
}

/** Media files in each state but `done`. Each count stops at 100,000. */
export interface MediaQueue extends Record<'queued' | 'processing' | 'waiting' | 'dead', number> {
  /** The age of the oldest file that is neither done nor dead, or 0. */
  lagSeconds: number;
}

/** Lists hold at most 100 entries, and counts of hosts, traps and overdue URLs stop at 100,000. */
export interface Status extends Counts {
  store: string;
  size: StoreSize;
  /** The cycle that the counts are of, or null for every URL's latest outcome. */
  cycle: string | null;
  paused: boolean;
  /** Requests a second, over all workers. */
  rate: number;
  /** URLs whose revisit is due. */
  overdue: number;
  /** Leased by a worker, waiting for one, and deferred. */
  hosts: { active: number; waiting: number; deferred: number };
  deferredHosts: DeferredHost[];
  workers: WorkerStatus[];
  /** The newest first. */
  cycles: CycleStatus[];
  /** Media files that are still to be processed, or could not be. */
  media: MediaQueue;
  /** How many URL patterns were blocked as traps; `traps` lists them. */
  trapsCut: number;
  traps: { host: string; pattern: string; cutAt: string | null }[];
  /** Hosts with pages that are empty without JavaScript, in the latest cycle. */
  shells: { host: string; pages: number; fetched: number }[];
  /** Hosts whose rejected links passed the cap, and were counted instead of recorded. */
  unrecorded: { host: string; links: number }[];
}

async function cappedCount(sql: Sql, from: string, parameters: number[] = []): Promise<number> {
  const query = `SELECT count(*) AS n FROM (SELECT 1 FROM ${from} LIMIT ${MAX_COUNTED}) AS found`;
  return (await sql.get<{ n: number }>(query, parameters))?.n ?? 0;
}

/** A row whose named fields are still in milliseconds. */
type Stored<T, Times extends keyof T> = Omit<T, Times> & Record<Times, number | null>;

async function readWorkers(sql: Sql): Promise<WorkerStatus[]> {
  const rows = await sql.all<Stored<Omit<WorkerStatus, 'holding'>, 'startedAt'>>(
    `SELECT id, name, pid, started_at AS "startedAt", hosts, fetched, rate FROM workers
     WHERE ${IS_WORKING} ORDER BY started_at, id`,
  );
  const workers: WorkerStatus[] = [];
  for (const row of rows) {
    const held = await sql.all<{ host: string }>('SELECT host FROM hosts WHERE owner = ? LIMIT ?', [
      row.id,
      MAX_HOSTS_PER_WORKER,
    ]);
    const holding = held.map(({ host }) => host).sort();
    workers.push({ ...row, startedAt: isoTime(row.startedAt), hosts: Math.max(row.hosts, holding.length), holding });
  }
  return workers;
}

async function readDeferredHosts(sql: Sql): Promise<DeferredHost[]> {
  const listed = await sql.all<Stored<DeferredHost, 'retryAt'> & { fetched: number }>(
    `SELECT host, deferred AS reason, detail, retry_at AS "retryAt", fetched FROM hosts WHERE ${IS_DEFERRED}
     ORDER BY retry_at LIMIT ${MAX_LISTED}`,
  );
  const rows = await readHostRows(
    sql,
    listed.flatMap(({ host, fetched }) => (fetched > 0 ? host : [])),
  );
  return listed.map(({ fetched: _, retryAt, ...host }) => {
    const row = rows.get(host.host);
    const origin = row && deferredOriginOf(row);
    return { ...host, ...(origin && { origin, ...deferralOf(row, origin) }), retryAt: isoTime(retryAt) };
  });
}

export async function readStatus(context: CrawlContext, label: string | undefined): Promise<Status> {
  const db = await context.database();
  const queue = await contributionOf(context, 'processingQueue')?.();
  const cycle = label === undefined ? null : await cycleIdOf(db, label);
  const crawl = await db.get<{ paused: number; cycle: number | null }>('SELECT paused, cycle FROM crawl');
  const hostCycle = cycle ?? crawl?.cycle ?? 0;
  const traps = await db.all<{ host: string; pattern: string; cutAt: number }>(
    `SELECT host, pattern, cut_at AS "cutAt" FROM traps ORDER BY host, pattern LIMIT ${MAX_LISTED}`,
  );
  const workers = await readWorkers(db);
  return {
    store: db.label,
    size: await readStoreSize(db),
    cycle: label ?? null,
    paused: crawl?.paused === 1,
    ...(await readCountsByDeadline(db, cycle)),
    rate: workers.reduce((sum, { rate }) => sum + rate, 0),
    overdue: await cappedCount(db, 'urls WHERE next_visit_at <= ?', [Math.floor(context.clock.now())]),
    hosts: {
      active: await cappedCount(db, 'hosts WHERE owner IS NOT NULL'),
      waiting: await cappedCount(db, `hosts WHERE ${IS_WAITING}`),
      deferred: await cappedCount(db, `hosts WHERE ${IS_DEFERRED}`),
    },
    deferredHosts: await readDeferredHosts(db),
    workers,
    cycles: await readCycles(db, cycle, MAX_LISTED),
    media: (await queue?.count(db)) ?? { queued: 0, processing: 0, waiting: 0, dead: 0, lagSeconds: 0 },
    trapsCut: await cappedCount(db, 'traps'),
    traps: traps.map((row) => ({ ...row, cutAt: isoTime(row.cutAt) })),
    shells: await db.all(
      `SELECT host, shells AS pages, fetched FROM hosts WHERE shells > 0 AND cycle = ?
       ORDER BY shells DESC, host LIMIT ${MAX_LISTED}`,
      [hostCycle],
    ),
    unrecorded: await db.all(
      `SELECT host, unrecorded AS links FROM hosts WHERE unrecorded > 0 AND cycle = ?
       ORDER BY unrecorded DESC, host LIMIT ${MAX_LISTED}`,
      [hostCycle],
    ),
  };
}
