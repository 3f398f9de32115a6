import { type Purpose, purposesIn } from '../../core/purposes.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import { refusedBy } from '../../parse/opt-outs/refusals.ts';
import { withoutFinalDot } from '../../url/host.ts';
import { withRouteOf } from '../../url/routes.ts';
import type { Sql } from '../database.ts';
import { refusalsOfRow, siteSignalsFor } from './opt-outs.ts';
import { followRedirects, type RedirectChain } from './redirects.ts';
import { idOf, locatorOf, parseTypedUrl, type UrlKey } from './url-keys.ts';
import { type UrlRow, urlRowsByKey } from './url-rows.ts';

/** A stored URL is normalised, and has no userinfo. */
const HOSTNAME = /\/\/(\[[^\]]*\]|[^/:]*)/;

export const hostnameIn = (url: string): string => withoutFinalDot(HOSTNAME.exec(url)?.[1] ?? '');

function recordOf(row: UrlRow, { hops, loops }: RedirectChain, optOuts: Purpose[]): CrawlRecord {
  return {
    url: row.url,
    host: hostnameIn(row.url),
    depth: row.depth,
    foundOn: row.found_on,
    seed: row.seed !== 0,
    cycle: row.label,
    outcome: row.outcome,
    reason: row.reason,
    status: row.status,
    attempts: row.attempts,
    fetchedAt: isoTime(row.fetched_at),
    redirectTo: row.redirect_to,
    finalUrl: loops ? null : (hops.at(-1) ?? (row.fetched_at === null ? null : row.url)),
    hasContent: row.content_hash !== null,
    changedAt: isoTime(row.changed_at),
    contentType: row.content_type,
    charset: row.charset,
    size: row.size,
    title: row.title,
    description: row.description,
    language: row.language,
    canonical: row.canonical,
    contentHash: row.content_hash,
    duplicateOf: row.duplicate_of,
    data: row.data === null ? null : JSON.parse(row.data),
    rendered: row.reply_hash !== null,
    optOuts,
  };
}

/** One record for each row, in order. */
export async function recordsOf(
  sql: Sql,
  rows: readonly UrlRow[],
  cycle: number | null = null,
): Promise<CrawlRecord[]> {
  const chains = await followRedirects(sql, rows, cycle);
  const sites = await siteSignalsFor(sql, rows);
  return rows.map((row, index) =>
    recordOf(row, chains[index] as RedirectChain, purposesIn(refusedBy(refusalsOfRow(sites, row)))),
  );
}

/** The records of these keys, in their order. A key without a row is left out. */
export async function recordsByKey(sql: Sql, keys: readonly UrlKey[]): Promise<CrawlRecord[]> {
  const found = await urlRowsByKey(sql, keys);
  return recordsOf(
    sql,
    keys.flatMap((key) => found.get(idOf(key)) ?? []),
  );
}

/** The row of a URL as a user typed it. */
export async function rowByUrl(sql: Sql, typed: string): Promise<UrlRow | undefined> {
  // A route has a row of its own only if the crawl renders.
  const targets = parseTypedUrl(typed);
  const keys = [...targets.map((target) => withRouteOf(target, String(typed).trim())), ...targets].map(
    (await locatorOf(sql)).keyOf,
  );
  const found = await urlRowsByKey(sql, keys);
  return keys.flatMap((key) => found.get(idOf(key)) ?? [])[0];
}
