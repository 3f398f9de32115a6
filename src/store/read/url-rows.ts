import type { Outcome } from '../../core/record.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import type { Sql } from '../database.ts';
import { idOf, type UrlKey } from './url-keys.ts';

/** The columns of `urls` that reports read. */
export interface UrlRow extends UrlKey {
  url: string;
  kind: UrlKind;
  depth: number;
  found_on: string | null;
  seed: number;
  label: string | null;
  outcome: Outcome;
  reason: string | null;
  detail: string | null;
  status: number | null;
  attempts: number;
  fetched_at: number | null;
  redirect_to: string | null;
  content_hash: string | null;
  changed_at: number | null;
  content_type: string | null;
  charset: string | null;
  size: number | null;
  title: string | null;
  description: string | null;
  language: string | null;
  canonical: string | null;
  duplicate_of: string | null;
  data: string | null;
}

const OF_URL = 'host key url kind depth found_on seed'.split(' ');
const OF_VISIT = 'outcome reason status attempts fetched_at redirect_to'.split(' ');
/** The columns that `urls` and `versions` share. */
// biome-ignore format: a table
export const OF_VERSION = [
  'content_hash', 'changed_at', 'content_type', 'charset', 'size', 'title', 'description', 'language', 'canonical', 'data',
] as const;
const COLUMNS = [...OF_URL, ...OF_VISIT, ...OF_VERSION, 'detail', 'duplicate_of'].map((name) => `u.${name}`).join(', ');
const SELECT = `SELECT ${COLUMNS}, (SELECT label FROM cycles c WHERE c.id = u.cycle) AS label`;

/** `urls` as it stood in one cycle. It is one statement, so a URL that moves on meanwhile is still seen once. */
function urlsInCycle(cycle: number): string {
  const isLatest = `n.cycle = ${cycle}`;
  const sameVersion = `${isLatest} OR (p.version = n.version AND n.content_hash IS NOT NULL)`;
  const columns = [
    ...OF_URL.map((name) => `n.${name}`),
    ...OF_VISIT.map((name) => `CASE WHEN ${isLatest} THEN n.${name} ELSE p.${name} END AS ${name}`),
    ...OF_VERSION.map((name) => `CASE WHEN ${sameVersion} THEN n.${name} ELSE v.${name} END AS ${name}`),
    `CASE WHEN ${isLatest} THEN n.detail END AS detail`,
    `CASE WHEN ${sameVersion} THEN n.duplicate_of END AS duplicate_of`,
    `${cycle} AS cycle`,
  ];
  return `(SELECT ${columns.join(', ')} FROM urls n
    LEFT JOIN past_outcomes p ON p.cycle = ${cycle} AND p.host = n.host AND p.key = n.key
    LEFT JOIN versions v ON v.host = n.host AND v.key = n.key AND v.version = p.version
    WHERE ${isLatest} OR p.key IS NOT NULL)`;
}

const sourceOf = (cycle: number | null): string => `${cycle === null ? 'urls' : urlsInCycle(cycle)} u`;

/** The start of a query for UrlRows, which it calls `u`: as they are now, or as they were in a cycle. */
export const selectUrls = (cycle: number | null): string => `${SELECT} FROM ${sourceOf(cycle)}`;

/** The rows that exist, by `idOf`. */
export async function urlRowsByKey(
  sql: Sql,
  keys: readonly UrlKey[],
  cycle: number | null = null,
): Promise<Map<string, UrlRow>> {
  if (keys.length === 0) return new Map();
  const lookup = `${SELECT} FROM rows r, ${sourceOf(cycle)} WHERE u.host = r.host AND u.key = r.key`;
  const rows = await sql.bulk<UrlKey, UrlRow>({ columns: { host: 'text', key: 'text' }, sql: lookup }, keys);
  return new Map(rows.map((row) => [idOf(row), row]));
}
