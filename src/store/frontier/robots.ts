import type { RobotsRules } from '../../parse/robots/robots.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';

export const ROBOTS_LIFETIME_MS = 24 * 3_600_000;

export interface StoredRobots {
  origin: string;
  host: string;
  status: number;
  rules: RobotsRules;
  fetchedAt: number;
  /** The cycle in which it was fetched. */
  cycle: number;
}

const WRITE: BulkStatement<Omit<StoredRobots, 'rules'> & { rules: string }> = {
  columns: { origin: 'text', host: 'text', status: 'bigint', rules: 'text', fetchedAt: 'bigint', cycle: 'bigint' },
  sql: `INSERT INTO robots (origin, host, status, rules, fetched_at, cycle)
        SELECT r.origin, r.host, r.status, r.rules, r.fetchedAt, r.cycle FROM rows r WHERE true
        ON CONFLICT (origin) DO UPDATE SET status = excluded.status, rules = excluded.rules,
          fetched_at = excluded.fetched_at, cycle = excluded.cycle`,
};

export async function writeRobots(tx: Transaction, files: readonly StoredRobots[]): Promise<void> {
  const latest = new Map(files.map((file) => [file.origin, { ...file, rules: JSON.stringify(file.rules) }]));
  await tx.bulk(WRITE, [...latest.values()]);
}

/** However old it is. */
export async function readRobots(sql: Sql, origin: string): Promise<StoredRobots | null> {
  const row = await sql.get<Omit<StoredRobots, 'rules'> & { rules: string }>(
    'SELECT origin, host, status, rules, fetched_at AS "fetchedAt", cycle FROM robots WHERE origin = ?',
    [origin],
  );
  return row ? { ...row, rules: JSON.parse(row.rules) } : null;
}
