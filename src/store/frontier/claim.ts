import { TIME_SLICE_MS } from '../../policy/priority.ts';
import { shardsOf } from '../citus.ts';
import { betweenCommits } from '../control/control.ts';
import type { BulkStatement, Database, Sql, Transaction } from '../database.ts';
import { type Waking, wakeHosts } from './wake-hosts.ts';
import { lockWorker } from './workers.ts';

export interface ClaimedHost {
  host: string;
  /** Until its next allowed request. */
  waitMs: number;
  delayMs: number;
  deferred: string | null;
  detail: string | null;
  /** Until its deferred URLs are taken up again. */
  retryInMs: number | null;
  crashes: number;
  ordinal: number;
  cycle: number | null;
  fetched: number;
  shells: number;
  rejected: number;
  unrecorded: number;
  needsRenderer: number;
  state: string | null;
}

/** On Citus each shard reads up to the limit. */
const mostCounted = (sql: Sql): number => (sql.isDistributed ? 2000 : 20_000);

const CLAIMED_COLUMNS = `hosts.host, not_before - NOW_MS AS "waitMs", delay_ms AS "delayMs", deferred, detail,
  retry_at - NOW_MS AS "retryInMs", crashes, ordinal, cycle, fetched, shells, rejected, unrecorded, state,
  needs_renderer AS "needsRenderer"`;

const IS_DUE = 'due_at <= (SELECT NOW_MS)';
/** Its deferred URLs are to be taken up again. */
const IS_RECOVERING = 'retry_at <= (SELECT NOW_MS) AND owner IS NULL AND due_at IS NULL';

const fitFor = (lacksRenderer = false): string => (lacksRenderer ? ' AND needs_renderer = 0' : '');

const waitingFor = (lacksRenderer?: boolean): string =>
  `(SELECT host, due_at AS at FROM hosts WHERE ${IS_DUE}${fitFor(lacksRenderer)}
  UNION ALL SELECT host, retry_at AS at FROM hosts WHERE ${IS_RECOVERING}${fitFor(lacksRenderer)}) waiting`;

async function leaseFirst(tx: Transaction, { worker, count, lacksRenderer }: Claim): Promise<ClaimedHost[]> {
  await tx.run(
    `UPDATE hosts SET due_at = retry_at WHERE host IN (
       SELECT host FROM hosts WHERE ${IS_RECOVERING} LIMIT 1000 FOR UPDATE SKIP LOCKED)`,
  );
  return tx.all<ClaimedHost>(
    `UPDATE hosts SET owner = ?, due_at = NULL WHERE host IN (
       SELECT host FROM hosts WHERE ${IS_DUE}${fitFor(lacksRenderer)} ORDER BY due_at LIMIT ? FOR UPDATE SKIP LOCKED)
     RETURNING ${CLAIMED_COLUMNS}`,
    [worker, count],
  );
}

const LEASE: BulkStatement<{ host: string; worker: string }> = {
  columns: { host: 'text', worker: 'text' },
  sql: `UPDATE hosts SET owner = r.worker, due_at = NULL FROM rows r
        WHERE hosts.host = r.host AND owner IS NULL AND coalesce(due_at, retry_at) <= NOW_MS RETURNING ${CLAIMED_COLUMNS}`,
};

/** How many due hosts are looked at for each one that is wanted, and in all. */
const CHOICES_PER_HOST = 48;
const MOST_CHOICES = 4096;
/** A host may be taken before one that was due this much earlier. It is less than what a doubled priority gives. */
const MOST_OVERTAKING_MS = TIME_SLICE_MS / 2;

/**
 * On Citus a commit costs about as much again for each shard that it writes. So of the hosts that are first in line,
 * a worker takes those in the shards that it writes already, and then a shard at a time.
 * Rows cannot be locked across shards, so a host that another worker takes first is left out.
 */
async function leaseByShard(tx: Transaction, { worker, count, leased, lacksRenderer }: Claim): Promise<ClaimedHost[]> {
  if (count === 0) return [];
  const limit = Math.max(count, Math.min(MOST_CHOICES, count * CHOICES_PER_HOST));
  const due = await tx.all<{ host: string; at: number }>(
    `SELECT host, at FROM ${waitingFor(lacksRenderer)} ORDER BY at LIMIT ${limit}`,
  );
  const latest = (due[count - 1]?.at ?? Number.POSITIVE_INFINITY) + MOST_OVERTAKING_MS;
  const choices = due.filter(({ at }) => at <= latest).map(({ host }) => host);
  const shards = await shardsOf(tx, 'text', [...leased, ...choices]);
  const byShard = new Map<number | undefined, string[]>([...leased, ...choices].map((host) => [shards.get(host), []]));
  for (const host of choices) byShard.get(shards.get(host))?.push(host);
  const chosen = [...new Set([...byShard.values()].flat())].slice(0, count).sort();
  return tx.bulk(
    LEASE,
    chosen.map((host) => ({ host, worker })),
  );
}

export interface Claim {
  worker: string;
  count: number;
  /** Hosts to make due first. */
  idle: readonly Waking[];
  /** The hosts that the worker has already. */
  leased: readonly string[];
  lacksRenderer?: boolean;
}

/** Leases up to `count` due hosts. Null when the worker has been taken over. */
export function claim(db: Database, request: Claim): Promise<ClaimedHost[] | null> {
  return db.transaction(async (tx) => {
    if ((await lockWorker(tx, request.worker)) === null) return null;
    await wakeHosts(tx, request.idle);
    return tx.isDistributed ? leaseByShard(tx, request) : leaseFirst(tx, request);
  });
}

/** Leases those of these hosts that are free, however far back in line. Null when the worker has been taken over. */
export function claimByName(db: Database, worker: string, hosts: readonly string[]): Promise<ClaimedHost[] | null> {
  return db.transaction(async (tx) => {
    if ((await lockWorker(tx, worker)) === null) return null;
    const rows = hosts.toSorted().map((host) => ({ host, worker, headStartMs: 0 }));
    await wakeHosts(tx, rows);
    return tx.bulk(LEASE, rows);
  });
}

/** After a claim whose answer was lost, this is how a worker learns what it got. */
export function hostsOf(db: Database, worker: string): Promise<ClaimedHost[]> {
  return db.transaction(async (tx) => {
    // That claim may yet be committed, and the lock waits for it.
    await lockWorker(tx, worker);
    return tx.all<ClaimedHost>(`SELECT ${CLAIMED_COLUMNS} FROM hosts WHERE owner = ?`, [worker]);
  });
}

/** Hosts that could be claimed now, counted up to a limit. */
export async function countWaiting(sql: Sql, lacksRenderer = false): Promise<number> {
  const row = await sql.get<{ waiting: number }>(
    `SELECT count(*) AS waiting FROM (SELECT host FROM ${waitingFor(lacksRenderer)} LIMIT ${mostCounted(sql)}) counted`,
  );
  return row?.waiting ?? 0;
}

/** The first host in line that only a worker with a renderer may claim. It may read every due host. */
export async function firstForRenderer(sql: Sql): Promise<string | null> {
  const query = `SELECT host FROM hosts WHERE ${IS_DUE} AND needs_renderer = 1 ORDER BY due_at LIMIT 1`;
  return (await sql.get<{ host: string }>(query))?.host ?? null;
}

export interface PendingWork {
  /** Whether any host is leased, or has rows in the inbox. */
  busy: boolean;
  mustRefilter: boolean;
  /** Until the next host is due. Null when only deferred URLs are left. */
  nextDueInMs: number | null;
}

/** One statement, so that work which moves from a worker to the inbox or a queue is seen in one of them. */
export async function readPendingWork(sql: Sql): Promise<PendingWork> {
  const row = await sql.get<{ busy: number; refilter: number; due: number | null }>(
    `SELECT CASE WHEN EXISTS (SELECT 1 FROM (SELECT 1 FROM hosts WHERE owner IS NOT NULL LIMIT 1) leased)
              OR EXISTS (SELECT 1 FROM (SELECT 1 FROM inbox LIMIT 1) sent)
              THEN 1 ELSE 0 END AS busy,
            CASE WHEN EXISTS (SELECT 1 FROM rejudge) THEN 1 ELSE 0 END AS refilter,
            (SELECT min(due_at) FROM hosts WHERE due_at IS NOT NULL) - NOW_MS AS due`,
  );
  return { busy: row?.busy === 1, mustRefilter: row?.refilter === 1, nextDueInMs: row?.due ?? null };
}

/** On Citus even one statement reads each shard at another moment, so a quiet store is read again between commits. */
export async function confirmPendingWork(db: Database): Promise<PendingWork> {
  const work = await readPendingWork(db);
  return work.busy || !db.isDistributed ? work : betweenCommits(db, readPendingWork);
}
