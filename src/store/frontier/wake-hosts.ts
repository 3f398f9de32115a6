import { domainOf } from '../../url/host.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';
import { GUEST_TURN_MS } from './inbox.ts';

export interface Waking {
  host: string;
  /** How far ahead of other due hosts it is claimed. */
  headStartMs: number;
  /** A seed's host is outside its domain's budget. */
  seeded?: boolean;
}

const HOSTS_PER_SWEEP = 2000;

const FIND: BulkStatement<Waking> = {
  columns: { host: 'text' },
  sql: 'SELECT h.host, h.owner FROM rows r, hosts h WHERE h.host = r.host',
};

const COUNT_IN_DOMAIN: BulkStatement<{ domain: string; hosts: number }> = {
  columns: { domain: 'text', hosts: 'bigint' },
  sql: `INSERT INTO domains (domain, hosts) SELECT r.domain, r.hosts FROM rows r WHERE true
        ON CONFLICT (domain) DO UPDATE SET hosts = domains.hosts + excluded.hosts RETURNING domain, hosts`,
};

const CREATE: BulkStatement<Waking & { ordinal: number }> = {
  columns: { host: 'text', headStartMs: 'bigint', ordinal: 'bigint' },
  sql: `INSERT INTO hosts (host, due_at, ordinal) SELECT r.host, NOW_MS - r.headStartMs, r.ordinal FROM rows r WHERE true
        ON CONFLICT (host) DO NOTHING`,
};

// Being due early is safe: whoever claims a host waits for its not_before.
const MAKE_DUE: BulkStatement<Waking> = {
  columns: { host: 'text', headStartMs: 'bigint' },
  sql: `UPDATE hosts SET due_at = NOW_MS - r.headStartMs FROM rows r
        WHERE hosts.host = r.host AND owner IS NULL AND (due_at IS NULL OR due_at > NOW_MS - r.headStartMs)`,
};

async function createHosts(tx: Transaction, hosts: readonly Waking[]): Promise<void> {
  const counted = (each: Waking): boolean => !each.seeded && domainOf(each.host) !== each.host;
  const added = new Map<string, number>();
  for (const { host } of hosts.filter(counted)) added.set(domainOf(host), (added.get(domainOf(host)) ?? 0) + 1);
  const increments = [...added.keys()].sort().map((domain) => ({ domain, hosts: added.get(domain) as number }));
  const totals = await tx.bulk<(typeof increments)[number], (typeof increments)[number]>(COUNT_IN_DOMAIN, increments);
  const highest = new Map(totals.map((row) => [row.domain, row.hosts]));
  const nextOrdinal = (domain: string): number => {
    const ordinal = highest.get(domain) as number;
    highest.set(domain, ordinal - 1);
    return ordinal;
  };
  await tx.bulk(
    CREATE,
    hosts.map((each) => ({ ...each, ordinal: counted(each) ? nextOrdinal(domainOf(each.host)) : 0 })),
  );
}

/** Creates these hosts or makes them due. Resolves to those that are leased, and so need no waking. */
export async function wakeHosts(tx: Transaction, hosts: readonly Waking[]): Promise<string[]> {
  const sorted = hosts.toSorted((a, b) => (a.host < b.host ? -1 : 1));
  const found = await tx.bulk<Waking, { host: string; owner: string | null }>(FIND, sorted);
  const owners = new Map(found.map((row) => [row.host, row.owner]));
  await createHosts(
    tx,
    sorted.filter(({ host }) => !owners.has(host)),
  );
  await tx.bulk(
    MAKE_DUE,
    sorted.filter(({ host }) => owners.get(host) === null),
  );
  return found.filter((row) => row.owner !== null).map((row) => row.host);
}

/** One that is about to be due is not woken, since it may have been released for a guest. */
const IS_IDLE = `CASE WHEN h.owner IS NOT NULL OR h.due_at <= NOW_MS + ${GUEST_TURN_MS} THEN 0 ELSE 1 END`;

/** It takes one index step a host, however many rows each has. */
const SWEEP = `WITH RECURSIVE walk (host, step) AS (
    SELECT (SELECT min(host) FROM inbox WHERE host > ?), 1
    UNION ALL
    SELECT (SELECT min(i.host) FROM inbox i WHERE i.host > walk.host), step + 1 FROM walk
    WHERE walk.host IS NOT NULL AND step < ${HOSTS_PER_SWEEP})
  SELECT * FROM (
    SELECT host, step, (SELECT ${IS_IDLE} FROM hosts h WHERE h.host = walk.host) AS idle
    FROM walk WHERE host IS NOT NULL) found
  WHERE coalesce(idle, 1) = 1 OR step = ${HOSTS_PER_SWEEP}`;

/** Citus runs no recursive query across shards. */
const SWEEP_ACROSS_SHARDS = `SELECT * FROM (
    SELECT host, idle, row_number() OVER (ORDER BY host) AS step FROM (
      SELECT i.host, ${IS_IDLE} AS idle FROM (SELECT host FROM inbox WHERE host > ? GROUP BY host) i
      LEFT JOIN hosts h ON h.host = i.host ORDER BY i.host LIMIT ${HOSTS_PER_SWEEP}) first) found
  WHERE idle = 1 OR step = ${HOSTS_PER_SWEEP}`;

/**
 * Hosts after `cursor` that have inbox rows, and are neither leased nor due.
 * It reads the inbox itself, so a link that arrives as its host goes idle cannot be stranded.
 */
export async function idleHostsWithInbox(sql: Sql, cursor: string): Promise<{ hosts: string[]; cursor: string }> {
  const rows = await sql.all<{ host: string; idle: number | null; step: number }>(
    sql.isDistributed ? SWEEP_ACROSS_SHARDS : SWEEP,
    [cursor],
  );
  return {
    hosts: rows.filter((row) => row.idle !== 0).map((row) => row.host),
    cursor: rows.find((row) => row.step === HOSTS_PER_SWEEP)?.host ?? '',
  };
}
