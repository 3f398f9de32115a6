import type { TdmRule } from '../../parse/opt-outs/tdm-file.ts';
import type { RobotsRules } from '../../parse/robots/robots.ts';
import type { BulkStatement, Sql, Transaction } from '../database.ts';

export const ROBOTS_LIFETIME_MS = 24 * 3_600_000;

/** What came of asking for an origin's tdmrep.json. */
export interface StoredTdmFile {
  /** It is asked for again whenever robots.txt is. */
  robotsFetchedAt: number;
  /** From the last time that it could be read. Empty if the site has no such file. */
  rules?: TdmRule[];
  /** Why the latest try failed. */
  failure?: string;
  /** Present while it has tries left. */
  failedTries?: number;
}

export interface StoredRobots {
  origin: string;
  host: string;
  status: number;
  rules: RobotsRules;
  fetchedAt: number;
  /** The cycle in which it was fetched. */
  cycle: number;
  tdm?: StoredTdmFile;
}

type RobotsRow = Omit<StoredRobots, 'rules' | 'tdm'> & { rules: string; usage: string | null; tdm: string | null };

// biome-ignore format: a table
const WRITE: BulkStatement<RobotsRow> = {
  columns: {
    origin: 'text', host: 'text', status: 'bigint', rules: 'text', fetchedAt: 'bigint', cycle: 'bigint', usage: 'text',
    tdm: 'text',
  },
  sql: `INSERT INTO robots (origin, host, status, rules, fetched_at, cycle, usage, tdm)
        SELECT r.origin, r.host, r.status, r.rules, r.fetchedAt, r.cycle, r.usage, r.tdm FROM rows r WHERE true
        ON CONFLICT (origin) DO UPDATE SET status = excluded.status, rules = excluded.rules,
          fetched_at = excluded.fetched_at, cycle = excluded.cycle, usage = excluded.usage,
          tdm = coalesce(excluded.tdm, robots.tdm)`,
};

function rowOf({ rules: { usage, ...rules }, tdm, ...rest }: StoredRobots): RobotsRow {
  const json = (value: object | undefined): string | null => (value ? JSON.stringify(value) : null);
  return { ...rest, rules: JSON.stringify(rules), usage: json(usage), tdm: json(tdm) };
}

/** A file without `tdm` leaves what is stored of tdmrep.json. */
export async function writeRobots(tx: Transaction, files: readonly StoredRobots[]): Promise<void> {
  const latest = new Map(files.map((file) => [file.origin, file]));
  await tx.bulk(WRITE, Array.from(latest.values(), rowOf));
}

/** However old it is. */
export async function readRobots(sql: Sql, origin: string): Promise<StoredRobots | null> {
  const row = await sql.get<RobotsRow>(
    'SELECT origin, host, status, rules, fetched_at AS "fetchedAt", cycle, usage, tdm FROM robots WHERE origin = ?',
    [origin],
  );
  if (!row) return null;
  const { rules, usage, tdm, ...rest } = row;
  return {
    ...rest,
    rules: { ...JSON.parse(rules), ...(usage !== null && { usage: JSON.parse(usage) }) },
    ...(tdm !== null && { tdm: JSON.parse(tdm) }),
  };
}
