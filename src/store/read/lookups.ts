import type { BulkStatement, Sql } from '../database.ts';
import { urlSql } from '../short-urls.ts';
import type { UrlKey } from './url-keys.ts';

/** Each of these stands in for a join, which Citus cannot make between tables that are distributed differently. */

const TIERS: BulkStatement<{ file: string }> = {
  columns: { file: 'text' },
  shardBy: 'file',
  sql: 'SELECT f.name, f.tier FROM rows r, files f WHERE f.name = r.file AND f.tier IS NOT NULL',
};

/** Adds where each row's file was archived to. Null is the crawl's own blob store. */
export async function withTiers<Row extends { file: string }>(
  sql: Sql,
  rows: readonly Row[],
): Promise<(Row & { tier: string | null })[]> {
  const files = Array.from(new Set(rows.map(({ file }) => file)), (file) => ({ file }));
  const archived = await sql.bulk<{ file: string }, { name: string; tier: string }>(TIERS, files);
  const tiers = new Map(archived.map(({ name, tier }) => [name, tier]));
  return rows.map((row) => ({ ...row, tier: tiers.get(row.file) ?? null }));
}

const URLS: BulkStatement<UrlKey> = {
  columns: { host: 'text', key: 'text' },
  sql: `SELECT u.key, ${urlSql('u')} AS url FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key`,
};

/** Adds the URL that each row names, or null if the store has none. */
export async function withUrls<Row extends { host: string | null; key: string | null }>(
  sql: Sql,
  rows: readonly Row[],
): Promise<(Row & { url: string | null })[]> {
  const keys = new Map(rows.flatMap(({ host, key }) => (host === null || key === null ? [] : [[key, { host, key }]])));
  const found = await sql.bulk<UrlKey, { key: string | null; url: string }>(URLS, [...keys.values()]);
  const urls = new Map(found.map(({ key, url }) => [key, url]));
  return rows.map((row) => ({ ...row, url: urls.get(row.key) ?? null }));
}

const LABELS: BulkStatement<{ cycle: number }> = {
  columns: { cycle: 'bigint' },
  sql: 'SELECT c.id, c.label FROM rows r, cycles c WHERE c.id = r.cycle',
};

/** Sets `label` in each row to that of its cycle. */
export async function withLabels<Row extends { cycle: number }>(
  sql: Sql,
  rows: readonly Row[],
): Promise<(Row & { label: string | null })[]> {
  const cycles = Array.from(new Set(rows.map(({ cycle }) => cycle)), (cycle) => ({ cycle }));
  const found = await sql.bulk<{ cycle: number }, { id: number; label: string }>(LABELS, cycles);
  const labels = new Map(found.map(({ id, label }) => [id, label]));
  return rows.map((row) => Object.assign(row, { label: labels.get(row.cycle) ?? null }));
}
