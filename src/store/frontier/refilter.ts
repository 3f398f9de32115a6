import type { UrlKind } from '../../core/url-kinds.ts';
import type { Sql } from '../database.ts';
import { foundOnSql, urlSql } from '../short-urls.ts';
import { REQUEUE_BATCH, type UrlKey } from './requeue.ts';

export interface RefilterRequest {
  /** `*` for every host. */
  host: string;
  askedAt: number;
}

export interface SkippedUrl extends UrlKey {
  url: string;
  kind: UrlKind;
  depth: number;
  foundOn: string | null;
  seed: number;
  flags: number;
  reason: string;
}

export function listRefilterRequests(sql: Sql, olderThanMs: number): Promise<RefilterRequest[]> {
  return sql.all(
    'SELECT host, asked_at AS "askedAt" FROM rejudge WHERE asked_at <= NOW_MS - ? ORDER BY host LIMIT 500',
    [olderThanMs],
  );
}

/** A request that was made again meanwhile stays. */
export async function finishRefilterRequest(sql: Sql, { host, askedAt }: RefilterRequest): Promise<void> {
  await sql.run('DELETE FROM rejudge WHERE host = ? AND asked_at = ?', [host, askedAt]);
}

/** Batches of the URLs that a rule has skipped since the last pass from the seeds. Each read is bounded. */
export async function* skippedUrls(sql: Sql, host: string): AsyncGenerator<SkippedUrl[]> {
  const first = await sql.get<{ id: number | null }>(
    "SELECT max(id) AS id FROM cycles WHERE mode <> 'due' AND id <= (SELECT cycle FROM crawl)",
  );
  const range = host === '*' ? '(host, key) > (?, ?)' : 'host = ? AND key > ?';
  for (let after = [host === '*' ? '' : host, '']; ; ) {
    const rows = await sql.all<SkippedUrl & { wanted: number }>(
      `SELECT host, key, ${urlSql('urls')} AS url, kind, depth, ${foundOnSql('urls')} AS "foundOn", seed, flags, reason,
         CASE WHEN outcome = 'skipped' AND cycle >= ? THEN 1 ELSE 0 END AS wanted
       FROM urls WHERE ${range} ORDER BY host, key LIMIT ${REQUEUE_BATCH}`,
      [first?.id ?? 0, ...after],
    );
    yield rows.filter(({ wanted }) => wanted === 1);
    const last = rows[REQUEUE_BATCH - 1];
    if (!last) return;
    after = [last.host, last.key];
  }
}
