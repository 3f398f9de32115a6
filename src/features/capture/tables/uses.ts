import { hash } from 'node:crypto';
import type { RowType } from '../../../engine/handler.ts';
import type { BulkStatement, Sql } from '../../../store/database.ts';
import { byKey, scan } from '../../../store/maintenance/batches.ts';
import type { UrlKey } from '../../../store/read/url-keys.ts';
import { KEY_LENGTH } from '../../../url/key.ts';
import type { Removal } from './exchanges.ts';

/** A request that a page or an asset needs. */
export interface Use extends UrlKey {
  variant: string;
}

/** Some of what one visit found that its URL needs. */
export interface NewUses extends UrlKey {
  cycle: number;
  at: number;
  uses: Use[];
  /** Whether the visit went well, so that what it found replaces what earlier cycles did. */
  replaces: boolean;
}

const USE_BYTES = 150;

export const USES: RowType<NewUses> = { bytesOf: ({ uses }) => uses.length * USE_BYTES };

export const shortDigest = (data: string | Buffer): string => hash('sha256', data, 'base64url').slice(0, KEY_LENGTH);

/** Tells apart the POSTs to one URL. */
export const variantOf = (body: Buffer | undefined): string => (body ? shortDigest(body) : '');

function encodeUses(uses: readonly Use[]): string {
  const byHost = new Map<string, string[]>();
  for (const line of [...new Set(uses.map(({ host, key, variant }) => `${host} ${key}${variant}`))].sort()) {
    const [host, name] = line.split(' ') as [string, string];
    if (!byHost.get(host)?.push(name)) byHost.set(host, [name]);
  }
  return JSON.stringify(Object.fromEntries(byHost));
}

export const decodeUses = (json: string): Use[] =>
  Object.entries<string[]>(JSON.parse(json)).flatMap(([host, names]) =>
    names.map((name) => ({ host, key: name.slice(0, KEY_LENGTH), variant: name.slice(KEY_LENGTH) })),
  );

type Row = UrlKey & { cycle: number; digest: string; uses: string };

const UPSERT: BulkStatement<Row> = {
  columns: { host: 'text', key: 'text', cycle: 'bigint', digest: 'text', uses: 'text' },
  sql: `INSERT INTO asset_uses (host, key, digest, cycle, uses) SELECT r.host, r.key, r.digest, r.cycle, r.uses
        FROM rows r WHERE true
        ON CONFLICT (host, key, digest) DO UPDATE SET cycle = excluded.cycle, ended_at = NULL, ended_cycle = NULL`,
};

const END: BulkStatement<Removal> = {
  columns: { host: 'text', key: 'text', cycle: 'bigint', at: 'bigint' },
  sql: `UPDATE asset_uses SET ended_at = r.at, ended_cycle = r.cycle FROM rows r
        WHERE asset_uses.host = r.host AND asset_uses.key = r.key AND asset_uses.ended_at IS NULL
          AND asset_uses.cycle <> r.cycle`,
};

export async function writeUses(tx: Sql, found: readonly NewUses[], removed: readonly Removal[]): Promise<void> {
  if (found.length + removed.length === 0) return;
  const merged = new Map<string, NewUses>();
  for (const each of found) merged.set(each.key, { ...each, uses: each.uses.concat(merged.get(each.key)?.uses ?? []) });
  const rows = [...merged.values()].flatMap(({ host, key, cycle, uses }) => {
    const json = encodeUses(uses);
    return uses.length === 0 ? [] : { host, key, cycle, digest: shortDigest(json), uses: json };
  });
  await tx.bulk(UPSERT, rows);
  const endings = [...found.filter(({ replaces }) => replaces), ...removed];
  await tx.bulk(END, [...new Map(endings.map((url) => [url.key, url])).values()]);
}

/** What these URLs use. `condition` is SQL over `a`. */
export async function usesOf(sql: Sql, urls: readonly UrlKey[], condition = 'true'): Promise<Use[]> {
  const query = `SELECT a.uses FROM rows r, asset_uses a WHERE a.host = r.host AND a.key = r.key AND ${condition}`;
  return (await sql.bulk<UrlKey, { uses: string }>(byKey(query), urls)).flatMap(({ uses }) => decodeUses(uses));
}

/** Every row, with the key of the URL that it is about. No index says who uses an asset, as that would take a row a use. */
export async function* allUses(sql: Sql): AsyncGenerator<{ user: string; uses: Use[] }> {
  const table = { table: 'asset_uses', columns: 'key, uses', order: ['host', 'key', 'digest'] };
  for await (const rows of scan<{ key: string; uses: string }>(sql, table))
    for (const { key, uses } of rows) yield { user: key, uses: decodeUses(uses) };
}

const DELETE = byKey('DELETE FROM asset_uses USING rows r WHERE asset_uses.host = r.host AND asset_uses.key = r.key');

export async function deleteUses(tx: Sql, urls: readonly UrlKey[]): Promise<void> {
  await tx.bulk(DELETE, urls);
}
