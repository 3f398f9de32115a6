import { FLAG } from '../../policy/candidate.ts';
import { POSITIONS_PER_RANK, RETRY_OFFSET } from '../../policy/priority.ts';
import type { BulkStatement } from '../database.ts';
import type { ClaimedHost } from './claim.ts';

/** A leased host as its worker sees it. Waits are durations, so that only the database's clock dates them. */
export type HostUpdate = Omit<ClaimedHost, 'ordinal'>;

export interface Release {
  host: string;
  /** The earliest that it should be claimed again, if it has work. A head start makes this negative. */
  dueInMs: number;
}

/** Takes a host's URLs, or those of one of its origins, out of the queue. */
export interface Deferral {
  host: string;
  /** What their URLs start with. Empty for the whole host. */
  prefix: string;
  reason: string;
  detail: string;
}

// biome-ignore format: a table
export const UPDATE_HOST: BulkStatement<HostUpdate> = {
  columns: {
    host: 'text', waitMs: 'bigint', delayMs: 'bigint', deferred: 'text', detail: 'text', retryInMs: 'bigint',
    crashes: 'bigint', cycle: 'bigint', fetched: 'bigint', shells: 'bigint', rejected: 'bigint', unrecorded: 'bigint',
    state: 'text',
  },
  sql: `UPDATE hosts SET not_before = NOW_MS + r.waitMs, delay_ms = r.delayMs, deferred = r.deferred, detail = r.detail,
          retry_at = NOW_MS + r.retryInMs, crashes = r.crashes, cycle = r.cycle, fetched = r.fetched, shells = r.shells,
          rejected = r.rejected, unrecorded = r.unrecorded, state = coalesce(r.state, hosts.state)
        FROM rows r WHERE hosts.host = r.host`,
};

// The queue itself says when a host is next due, so a release is safe at any moment.
export const RELEASE_HOST: BulkStatement<Release> = {
  columns: { host: 'text', dueInMs: 'bigint' },
  sql: `UPDATE hosts SET owner = NULL, due_at = CASE
          WHEN EXISTS (SELECT 1 FROM urls u WHERE u.host = r.host AND u.place >= 0) THEN NOW_MS + r.dueInMs
          ELSE (SELECT GREATEST(u.place + ${RETRY_OFFSET}, NOW_MS + r.dueInMs) FROM urls u
                WHERE u.host = r.host AND u.place < 0 ORDER BY u.place LIMIT 1) END
        FROM rows r WHERE hosts.host = r.host`,
};

// Seeds given without a scheme stay queued, since each of them goes on to try http.
export const DEFER_URLS: BulkStatement<Deferral> = {
  columns: { host: 'text', prefix: 'text', reason: 'text', detail: 'text' },
  sql: `UPDATE urls SET outcome = 'deferred', reason = r.reason, detail = r.detail, place = NULL FROM rows r
        WHERE urls.host = r.host AND place IS NOT NULL AND outcome = 'queued' AND (flags & ${FLAG.bare}) = 0
          AND substr(url, 1, length(r.prefix)) = r.prefix`,
};

export const RESUME_URLS: BulkStatement<{ host: string; cycle: number }> = {
  columns: { host: 'text', cycle: 'bigint' },
  sql: `UPDATE urls SET outcome = 'queued', reason = NULL, detail = NULL,
          place = CASE WHEN attempts > 0 THEN -${RETRY_OFFSET} ELSE rank * ${POSITIONS_PER_RANK} END
        FROM rows r WHERE urls.host = r.host AND urls.cycle = r.cycle AND outcome = 'deferred'`,
};
