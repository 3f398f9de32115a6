import type { BulkStatement, Sql } from '../database.ts';
import { withTiers } from './lookups.ts';
import { idOf, type UrlKey } from './url-keys.ts';
import { OF_VERSION, type UrlRow } from './url-rows.ts';

export type VersionFields = Pick<UrlRow, (typeof OF_VERSION)[number]>;

export const NO_VERSION = Object.fromEntries(OF_VERSION.map((name) => [name, null])) as VersionFields;

export interface VersionRow extends VersionFields {
  version: number;
  content_hash: string;
  changed_at: number;
  /** Null for the current version. */
  ended_at: number | null;
  ended_by: 'changed' | 'removed' | null;
  tier: string | null;
}

type VersionKey = UrlKey & { version: number };

const COLUMNS = ['version', ...OF_VERSION].map((name) => `v.${name}`).join(', ');

const lookupIn = (table: string): BulkStatement<VersionKey> => ({
  columns: { host: 'text', key: 'text', version: 'bigint' },
  sql: `SELECT v.host, v.key, ${COLUMNS} FROM rows r, ${table} v
        WHERE v.host = r.host AND v.key = r.key AND v.version = r.version AND v.content_hash IS NOT NULL`,
});

// In this order, since a version only ever moves from the first to the second.
const LOOKUPS = [lookupIn('urls'), lookupIn('versions')];

/** Reads these versions, current or past, and gives the function that picks one. */
export async function versionsByNumber(
  sql: Sql,
  wanted: readonly VersionKey[],
): Promise<(version: VersionKey) => VersionFields | undefined> {
  const found = new Map<string, VersionFields>();
  const nameOf = (each: VersionKey): string => `${idOf(each)} ${each.version}`;
  for (const lookup of LOOKUPS) {
    const missing = wanted.filter((each) => !found.has(nameOf(each)));
    for (const row of await sql.bulk<VersionKey, VersionKey & VersionFields>(lookup, missing))
      found.set(nameOf(row), row);
  }
  return (each) => found.get(nameOf(each));
}

const FILES: BulkStatement<{ hash: string }> = {
  columns: { hash: 'hash' },
  shardBy: 'hash',
  sql: 'SELECT c.hash, c.file FROM rows r, contents c WHERE c.hash = r.hash',
};

/** Every version of a URL that is stored, oldest first. */
export async function versionsOf(sql: Sql, { host, key }: UrlKey): Promise<VersionRow[]> {
  const rows = await sql.all<VersionRow>(
    `SELECT ${COLUMNS}, v.ended_at, v.ended_by FROM versions v WHERE v.host = ? AND v.key = ?
     UNION ALL
     SELECT ${COLUMNS}, NULL, NULL FROM urls v WHERE v.host = ? AND v.key = ? AND v.content_hash IS NOT NULL
     ORDER BY 1`,
    [host, key, host, key],
  );
  const hashes = Array.from(new Set(rows.map((row) => row.content_hash)), (hash) => ({ hash }));
  const bodies = await withTiers(sql, await sql.bulk<{ hash: string }, { hash: string; file: string }>(FILES, hashes));
  const tiers = new Map(bodies.map(({ hash, tier }) => [hash, tier]));
  return rows.map((row) => ({ ...row, tier: tiers.get(row.content_hash) ?? null }));
}
