import type { BulkStatement, Sql } from '../database.ts';
import { shortUrl } from '../short-urls.ts';
import type { Attempt, VisitResult } from './visit-result.ts';

type AttemptRow = Attempt & { worker: string; shortUrl: string };

// biome-ignore format: a table
const RECORD: BulkStatement<AttemptRow> = {
  columns: {
    host: 'text', key: 'text', shortUrl: 'text', cycle: 'bigint', worker: 'text', startedAt: 'bigint',
    durationMs: 'bigint', sent: 'bigint', status: 'bigint', error: 'text', bytes: 'bigint',
  },
  sql: `INSERT INTO attempts (host, key, short_url, cycle, worker, started_at, duration_ms, sent, status, error, bytes)
        SELECT r.host, coalesce(r.key, ''), r.shortUrl, r.cycle, r.worker, r.startedAt, r.durationMs, r.sent,
          coalesce(r.status, 0), coalesce(r.error, ''), r.bytes FROM rows r`,
};

/** An attempt's URL is left out where one of `results` shows that its row in `urls` has the very same. */
export async function recordAttempts(
  tx: Sql,
  worker: string,
  attempts: readonly Attempt[],
  results: readonly VisitResult[],
): Promise<void> {
  const rows = new Map(results.map(({ queued }) => [queued.key as string | null, queued]));
  const storedUrl = ({ host, key, url }: Attempt): string => {
    const row = rows.get(key);
    return row?.url === url && row.host === host ? '' : shortUrl(url, host);
  };
  await tx.bulk(
    RECORD,
    attempts.map((attempt) => ({ worker, shortUrl: storedUrl(attempt), ...attempt })),
  );
}
