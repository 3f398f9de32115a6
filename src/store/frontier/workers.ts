import { waitForDataNodes } from '../citus.ts';
import type { Database, Sql, Transaction } from '../database.ts';

export const LEASE_MS = 15_000;
/** A dead worker's last request may still occupy the server, whatever the delay. */
const LEAST_TAKEOVER_WAIT_MS = 500;

export interface WorkerIdentity {
  id: string;
  name: string;
  machine: string;
  pid: number;
  processStart: string | null;
  concurrency: number;
}

export interface Peer extends WorkerIdentity {
  hosts: number;
  lacksRenderer: number;
  expired: number;
}

/** False for a guest, which leases hosts only for requests of its own. */
export const takesShare = ({ concurrency }: WorkerIdentity): boolean => concurrency > 0;

/** SQL over `workers`, for those that are alive and take a share. */
export const IS_WORKING = 'expires_at > NOW_MS AND concurrency > 0';

export interface WorkerLoad {
  hosts: number;
  fetched: number;
  rate: number;
  /** 1 if the crawl renders pages, and this worker cannot. */
  lacksRenderer?: number;
}

/** Joining again, after an answer was lost, renews the lease: the worker times it from the try that succeeded. */
export async function join(
  sql: Sql,
  { id, name, machine, pid, processStart, concurrency }: WorkerIdentity,
): Promise<void> {
  await sql.run(
    `INSERT INTO workers (id, name, machine, pid, process_start, concurrency, started_at, expires_at)
     VALUES (?, ?, ?, ?, ?, ?, NOW_MS, NOW_MS + ${LEASE_MS})
     ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`,
    [id, name, machine, pid, processStart, concurrency],
  );
}

/** False when the worker has been taken over. Until then it may renew, even late. */
export async function renew(sql: Sql, worker: string, load: WorkerLoad): Promise<boolean> {
  const { hosts, fetched, rate, lacksRenderer = 0 } = load;
  const changed = await sql.run(
    `UPDATE workers SET expires_at = NOW_MS + ${LEASE_MS}, hosts = ?, fetched = ?, rate = ?, lacks_renderer = ?
     WHERE id = ?`,
    [hosts, fetched, rate, lacksRenderer, worker],
  );
  return changed > 0;
}

export function listWorkers(sql: Sql): Promise<Peer[]> {
  return sql.all<Peer>(
    `SELECT id, name, machine, pid, process_start AS "processStart", concurrency, hosts,
       lacks_renderer AS "lacksRenderer", CASE WHEN expires_at < NOW_MS THEN 1 ELSE 0 END AS expired FROM workers`,
  );
}

/**
 * Every write by a worker starts here. Resolves to its last batch, or to null if it has been taken over.
 * The row's lock holds off a takeover but not a heartbeat, so a long commit does not cost the lease.
 */
export async function lockWorker(tx: Transaction, worker: string): Promise<number | null> {
  await tx.lock('commits', 'shared');
  await tx.lock(`worker ${worker}`, 'exclusive');
  const row = await tx.get<{ batch: number }>('SELECT batch FROM workers WHERE id = ? FOR KEY SHARE', [worker]);
  return row?.batch ?? null;
}

export interface Removal {
  /** Do not remove it if it has renewed its lease meanwhile. */
  onlyIfExpired: boolean;
  /** Whether its hosts count a crash. */
  crashed: boolean;
  /** The crawl's delay, for hosts that have not committed theirs yet. */
  delayMs: number;
  /** Whether it committed all that it wrote. */
  filesAreWhole?: boolean;
}

/** Frees a worker's hosts, each after its delay, and its unspent budget. */
export function removeWorker(db: Database, worker: string, removal: Removal): Promise<boolean> {
  return db.transaction(async (tx) => {
    await tx.lock('commits', 'shared');
    const condition = removal.onlyIfExpired ? 'AND expires_at < NOW_MS' : '';
    if (!(await tx.get(`SELECT id FROM workers WHERE id = ? ${condition} FOR UPDATE SKIP LOCKED`, [worker])))
      return false;
    await waitForDataNodes(tx);
    await tx.run(
      `UPDATE hosts SET owner = NULL, due_at = NOW_MS, crashes = crashes + ?,
         not_before = GREATEST(not_before, NOW_MS + GREATEST(delay_ms, ?)) WHERE owner = ?`,
      [Number(removal.crashed), Math.max(removal.delayMs, LEAST_TAKEOVER_WAIT_MS), worker],
    );
    await tx.run('DELETE FROM reservations WHERE worker = ?', [worker]);
    await tx.run('DELETE FROM workers WHERE id = ?', [worker]);
    if (!removal.filesAreWhole)
      await tx.run('INSERT INTO revoked_workers (id) VALUES (?) ON CONFLICT DO NOTHING', [worker]);
    return true;
  });
}

export async function listRevoked(sql: Sql): Promise<string[]> {
  return (await sql.all<{ id: string }>('SELECT id FROM revoked_workers')).map(({ id }) => id);
}

export async function forgetRevoked(sql: Sql, worker: string): Promise<void> {
  await sql.run('DELETE FROM revoked_workers WHERE id = ?', [worker]);
}

export async function committedLength(sql: Sql, file: string): Promise<number> {
  return (await sql.get<{ length: number }>('SELECT length FROM files WHERE name = ?', [file]))?.length ?? 0;
}
