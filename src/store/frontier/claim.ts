import type { Database, Sql } from '../database.ts';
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
  state: string | null;
}

const MOST_COUNTED = 20_000;

const CLAIMED_COLUMNS = `host, not_before - NOW_MS AS "waitMs", delay_ms AS "delayMs", deferred, detail,
  retry_at - NOW_MS AS "retryInMs", crashes, ordinal, cycle, fetched, shells, rejected, unrecorded, state`;

/** Makes the hosts in `idle` due, then leases up to `count` due hosts. Null when the worker has been taken over. */
export function claim(
  db: Database,
  worker: string,
  count: number,
  idle: readonly Waking[],
): Promise<ClaimedHost[] | null> {
  return db.transaction(async (tx) => {
    if ((await lockWorker(tx, worker)) === null) return null;
    await wakeHosts(tx, idle);
    await tx.run(
      `UPDATE hosts SET due_at = retry_at WHERE host IN (
         SELECT host FROM hosts WHERE retry_at <= (SELECT NOW_MS) AND owner IS NULL AND due_at IS NULL
         LIMIT 1000 FOR UPDATE SKIP LOCKED)`,
    );
    return tx.all<ClaimedHost>(
      `UPDATE hosts SET owner = ?, due_at = NULL WHERE host IN (
         SELECT host FROM hosts WHERE due_at <= (SELECT NOW_MS) ORDER BY due_at LIMIT ? FOR UPDATE SKIP LOCKED)
       RETURNING ${CLAIMED_COLUMNS}`,
      [worker, count],
    );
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
export async function countWaiting(sql: Sql): Promise<number> {
  const row = await sql.get<{ waiting: number }>(
    `SELECT (SELECT count(*) FROM (SELECT 1 FROM hosts WHERE due_at <= (SELECT NOW_MS) LIMIT ${MOST_COUNTED}) due)
       + (SELECT count(*) FROM (SELECT 1 FROM hosts WHERE retry_at <= (SELECT NOW_MS) AND owner IS NULL
                                AND due_at IS NULL LIMIT 100) recovering) AS waiting`,
  );
  return row?.waiting ?? 0;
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
    `SELECT CASE WHEN EXISTS (SELECT 1 FROM hosts WHERE owner IS NOT NULL) OR EXISTS (SELECT 1 FROM inbox)
              THEN 1 ELSE 0 END AS busy,
            CASE WHEN EXISTS (SELECT 1 FROM rejudge) THEN 1 ELSE 0 END AS refilter,
            (SELECT min(due_at) FROM hosts WHERE due_at IS NOT NULL) - NOW_MS AS due`,
  );
  return { busy: row?.busy === 1, mustRefilter: row?.refilter === 1, nextDueInMs: row?.due ?? null };
}
