import { createMutex } from '../../core/mutex.ts';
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

const READ: BulkStatement<{ origin: string }> = {
  columns: { origin: 'text' },
  shardBy: 'origin',
  sql: `SELECT f.origin, f.host, f.status, f.rules, f.fetched_at AS "fetchedAt", f.cycle, f.usage, f.tdm
        FROM rows r, robots f WHERE f.origin = r.origin`,
};

function fileOf({ rules, usage, tdm, ...rest }: RobotsRow): StoredRobots {
  return {
    ...rest,
    rules: { ...JSON.parse(rules), ...(usage !== null && { usage: JSON.parse(usage) }) },
    ...(tdm !== null && { tdm: JSON.parse(tdm) }),
  };
}

/** However old it is. */
export async function readRobots(sql: Sql, origin: string): Promise<StoredRobots | null> {
  const [row] = await sql.bulk<{ origin: string }, RobotsRow>(READ, [{ origin }]);
  return row ? fileOf(row) : null;
}

/** A file's rules can take half a megabyte. */
const MOST_READ_TOGETHER = 200;

/** As `readRobots`, but calls that are made together, as for the hosts of one claim, share a statement. */
export function robotsReader(sql: Sql): (origin: string) => Promise<StoredRobots | null> {
  type Group = { origins: Set<string>; rows: Promise<RobotsRow[]> };
  const inTurn = createMutex();
  let open: Group | null = null;

  function startGroup(): Group {
    const origins = new Set<string>();
    const read = (): Promise<RobotsRow[]> => {
      if (open?.origins === origins) open = null;
      return sql.bulk<{ origin: string }, RobotsRow>(
        READ,
        Array.from(origins, (origin) => ({ origin })),
      );
    };
    return { origins, rows: new Promise(setImmediate).then(() => inTurn(read)) };
  }

  return async (origin) => {
    if (!open || open.origins.size >= MOST_READ_TOGETHER) open = startGroup();
    open.origins.add(origin);
    const row = (await open.rows).find((each) => each.origin === origin);
    return row ? fileOf(row) : null;
  };
}
