import type { Outcome } from '../../core/record.ts';
import { QUEUE_RUN } from '../../core/sql.ts';
import type { UrlKind } from '../../core/url-kinds.ts';
import type { BulkStatement, Sql } from '../database.ts';
import type { UrlKey } from '../read/url-keys.ts';
import { foundOnSql, urlSql } from '../short-urls.ts';

/** A URL in its host's queue, with what its visit needs to know of the last one. */
export interface QueuedUrl extends UrlKey {
  url: string;
  kind: UrlKind;
  depth: number;
  foundOn: string | null;
  seed: number;
  flags: number;
  weight: number;
  rank: number;
  queuePosition: number;
  chain: string | null;
  strikes: number;
  cycle: number;
  /** Anything but `queued` means that it is here only to pass on its links. */
  outcome: Outcome;
  attempts: number;
  fetchedAt: number | null;
  redirectTo: string | null;
  misses: number;
  revisitState: string | null;
  version: number;
  contentHash: string | null;
  replyHash: string | null;
  textHash: string | null;
  etag: string | null;
  lastModified: string | null;
  signals: string | null;
}

export interface Refill {
  host: string;
  count: number;
}

const COLUMNS = `u.host, key, ${urlSql('u')} AS url, kind, depth, ${foundOnSql('u')} AS "foundOn", seed, flags,
  coalesce(weight, 1) AS weight, rank, place AS "queuePosition", chain, cycle, outcome, attempts,
  coalesce(strikes, 0) AS strikes, coalesce(misses, 0) AS misses,
  fetched_at AS "fetchedAt", redirect_to AS "redirectTo", revisit_state AS "revisitState", version,
  content_hash AS "contentHash", reply_hash AS "replyHash", text_hash AS "textHash",
  signals, etag, last_modified AS "lastModified"`;

function head(condition: string, isIndexedByRuns: boolean): string {
  const first = (count: string): string =>
    `SELECT * FROM urls u WHERE u.host = r.host AND u.place IS NOT NULL AND QUEUE_ORDER(u.place) ${condition}
     ORDER BY QUEUE_ORDER(u.place) LIMIT ${count}`;
  // A run is in no order, so the last one is read to its end.
  if (!isIndexedByRuns) return first('r.count');
  return `SELECT * FROM (${first(`r.count + ${QUEUE_RUN - 1}`)}) runs ORDER BY place LIMIT r.count`;
}

/** Retries have negative positions. */
const heads = (isIndexedByRuns: boolean): BulkStatement<Refill> => ({
  columns: { host: 'text', count: 'bigint' },
  sql: `SELECT ${COLUMNS} FROM rows r, LATERAL (
          SELECT * FROM (${head('< 0', isIndexedByRuns)}) retries
          UNION ALL SELECT * FROM (${head('>= 0', isIndexedByRuns)}) fresh) u`,
});

const HEADS = { sqlite: heads(false), postgres: heads(true) };

/** The first `count` URLs and the first `count` retries of each host, in order. */
export async function readQueues(sql: Sql, refills: readonly Refill[]): Promise<Map<string, QueuedUrl[]>> {
  const queues = new Map<string, QueuedUrl[]>(refills.map(({ host }) => [host, []]));
  for (const row of await sql.bulk<Refill, QueuedUrl>(HEADS[sql.dialect], refills)) queues.get(row.host)?.push(row);
  for (const queue of queues.values()) queue.sort((a, b) => a.queuePosition - b.queuePosition);
  return queues;
}
