import type { Sql } from '../database.ts';
import { REQUEUE_BATCH, type UrlKey } from '../frontier/requeue.ts';
import type { LatestCycle } from './close-cycle.ts';

export interface KnownUrl extends UrlKey {
  weight: number;
  /** Since when it has waited, if its last cycle closed before it was fetched. */
  passedOverAt: number | null;
}

const COLUMNS = `host, key, coalesce(weight, 1) AS weight, CASE WHEN reason = 'cycle-closed' THEN next_visit_at END AS "passedOverAt"`;

/**
 * Reads one batch of the known URLs that a cycle starts with, and says how to read the next.
 * It keeps no state, so a transaction that is tried again reads the same batch.
 */
export type UrlReader = (sql: Sql) => Promise<{ urls: KnownUrl[]; next: UrlReader | null }>;

/** Links that a rule rejected are left to be filtered again when they are found again. */
const WAS_TRIED =
  "(outcome <> 'skipped' OR fetched_at IS NOT NULL OR seed = 1 OR reason IN ('robots', 'opt-out', 'budget', 'cycle-closed'))";

/** The condition of the partial index `urls_sitemaps`, which must match for the index to be used. */
const IS_SITEMAP = "(kind = 'sitemap' OR reason = 'sitemap')";
const SITEMAP_EXISTS = `${WAS_TRIED} AND coalesce(reason, '') <> 'no-sitemap'`;

/** Walks the rows that are `within` in key order. A batch reads a bounded number, however few are `wanted`. */
function byKey(cycle: number, wanted: string, within = 'true', after: UrlKey = { host: '', key: '' }): UrlReader {
  return async (sql) => {
    const rows = await sql.all<KnownUrl & { wanted: number }>(
      `SELECT ${COLUMNS}, CASE WHEN cycle <> ? AND ${wanted} THEN 1 ELSE 0 END AS wanted FROM urls
       WHERE ${within} AND (host, key) > (?, ?) ORDER BY host, key LIMIT ${REQUEUE_BATCH}`,
      [cycle, after.host, after.key],
    );
    const last = rows[REQUEUE_BATCH - 1];
    return { urls: rows.filter((row) => row.wanted === 1), next: last ? byKey(cycle, wanted, within, last) : null };
  };
}

/** Walks the index `urls_due`. Rows that share the time `from` are told apart by being in the cycle already. */
function byDueTime(cycle: number, now: number, afterwards: UrlReader | null, from = 0): UrlReader {
  return async (sql) => {
    const urls = await sql.all<KnownUrl & { dueAt: number }>(
      `SELECT ${COLUMNS}, next_visit_at AS "dueAt" FROM urls WHERE next_visit_at BETWEEN ? AND ? AND cycle <> ?
       ORDER BY next_visit_at LIMIT ${REQUEUE_BATCH}`,
      [from, now, cycle],
    );
    const last = urls[REQUEUE_BATCH - 1];
    return { urls, next: last ? byDueTime(cycle, now, afterwards, last.dueAt) : afterwards };
  };
}

export function knownUrlsOf({ id, mode, takesSeeds, takesSitemaps }: LatestCycle, now: number): UrlReader | null {
  if (mode === 'all') return byKey(id, WAS_TRIED);
  if (mode === 'seeds') return takesSeeds ? byKey(id, 'seed = 1') : null;
  return byDueTime(id, Math.floor(now), takesSitemaps ? byKey(id, SITEMAP_EXISTS, IS_SITEMAP) : null);
}

export async function hasSitemaps(sql: Sql): Promise<boolean> {
  return Boolean(await sql.get(`SELECT 1 FROM urls WHERE ${IS_SITEMAP} AND ${SITEMAP_EXISTS} LIMIT 1`));
}

/** When the next revisit is due. Deferred URLs do not count: their hosts have a time of their own to be tried again. */
export async function nextDueTime(sql: Sql): Promise<number | null> {
  const row = await sql.get<{ dueAt: number }>(
    `SELECT next_visit_at AS "dueAt" FROM urls WHERE next_visit_at IS NOT NULL AND outcome <> 'deferred'
     ORDER BY next_visit_at LIMIT 1`,
  );
  return row?.dueAt ?? null;
}
