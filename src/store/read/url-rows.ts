import type { Outcome } from '../../core/record.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import type { Sql, SqlValue } from '../database.ts';
import { hasCycleSql, pastFieldSql } from '../past-outcomes.ts';
import { foundOnSql, urlSql } from '../short-urls.ts';
import { withLabels } from './lookups.ts';
import { idOf, type UrlKey } from './url-keys.ts';

/** The columns of `urls` that reports read. */
export interface UrlRow extends UrlKey {
  url: string;
  kind: UrlKind;
  depth: number;
  found_on: string | null;
  seed: number;
  cycle: number;
  label: string | null;
  outcome: Outcome;
  reason: string | null;
  detail: string | null;
  status: number | null;
  attempts: number;
  fetched_at: number | null;
  redirect_to: string | null;
  content_hash: string | null;
  reply_hash: string | null;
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
  /** Always those of its latest visit, since what a site refuses now holds for its past versions too. */
  signals: string | null;
}

const OF_URL = 'host key short_url kind depth found_on_prefix found_on_suffix seed signals'.split(' ');
/** The columns of a visit, and their names in a past outcome. */
// biome-ignore format: a table
const OF_VISIT = {
  outcome: 'outcome', reason: 'reason', status: 'status', attempts: 'attempts', fetched_at: 'fetchedAt',
  redirect_to: 'redirectTo',
} as const;
/** The columns that `urls` and `versions` share. */
// biome-ignore format: a table
export const OF_VERSION = [
  'content_hash', 'changed_at', 'content_type', 'charset', 'size', 'title', 'description', 'language', 'canonical', 'data',
  'reply_hash',
] as const;
const AS_STORED = [
  ...'host key kind depth seed cycle detail duplicate_of signals'.split(' '),
  ...Object.keys(OF_VISIT),
  ...OF_VERSION,
];
const SELECT = `SELECT ${AS_STORED.map((name) => `u.${name}`).join(', ')}, ${urlSql('u')} AS url, ${foundOnSql('u')} AS found_on`;

/**
 * `urls` as it stood in one cycle. It is one statement, so a URL that moves on meanwhile is still seen once.
 * Each table is restricted to `host`, which is SQL.
 */
function urlsInCycle(cycle: number, host: string, condition: string): string {
  const isLatest = `n.cycle = ${cycle}`;
  const version = pastFieldSql('p', cycle, 'version');
  const sameVersion = `${isLatest} OR (${version} = n.version AND n.content_hash IS NOT NULL)`;
  const columns = [
    ...OF_URL.map((name) => `n.${name}`),
    ...Object.entries(OF_VISIT).map(
      ([name, field]) => `CASE WHEN ${isLatest} THEN n.${name} ELSE ${pastFieldSql('p', cycle, field)} END AS ${name}`,
    ),
    ...OF_VERSION.map((name) => `CASE WHEN ${sameVersion} THEN n.${name} ELSE v.${name} END AS ${name}`),
    `CASE WHEN ${isLatest} THEN n.detail END AS detail`,
    `CASE WHEN ${sameVersion} THEN n.duplicate_of END AS duplicate_of`,
    `${cycle} AS cycle`,
  ];
  return `(SELECT ${columns.join(', ')} FROM urls n
    LEFT JOIN past_outcomes p ON p.host = ${host} AND p.key = n.key AND ${hasCycleSql('p', cycle)}
    LEFT JOIN versions v ON v.host = ${host} AND v.key = n.key AND v.version = ${version}
    WHERE ${condition} AND (${isLatest} OR p.key IS NOT NULL))`;
}

/** SQL for `urls` as it is now, or as it was in a cycle. */
export const urlsAsOf = (cycle: number | null): string =>
  cycle === null ? 'urls' : urlsInCycle(cycle, 'n.host', 'true');

/** UrlRows as they are now, or as they were in a cycle. `rest` is SQL from WHERE on, which calls a row `u`. */
export async function readUrlRows(
  sql: Sql,
  cycle: number | null,
  rest: string,
  parameters: readonly SqlValue[],
): Promise<UrlRow[]> {
  return withLabels(sql, await sql.all<UrlRow>(`${SELECT} FROM ${urlsAsOf(cycle)} u ${rest}`, parameters));
}

/** The rows that exist, by `idOf`. */
export async function urlRowsByKey(
  sql: Sql,
  keys: readonly UrlKey[],
  cycle: number | null = null,
): Promise<Map<string, UrlRow>> {
  const source =
    cycle === null
      ? 'urls u WHERE u.host = r.host AND u.key = r.key'
      : `LATERAL ${urlsInCycle(cycle, 'r.host', 'n.host = r.host AND n.key = r.key')} u`;
  const lookup = { columns: { host: 'text', key: 'text' }, sql: `${SELECT} FROM rows r, ${source}` } as const;
  const rows = await withLabels(sql, await sql.bulk<UrlKey, UrlRow>(lookup, keys));
  return new Map(rows.map((row) => [idOf(row), row]));
}
