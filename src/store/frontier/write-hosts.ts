import { FLAG } from '../../policy/candidate.ts';
import { POSITIONS_PER_RANK, RETRY_OFFSET } from '../../policy/priority.ts';
import type { BulkStatement, Sql } from '../database.ts';
import { urlSql } from '../short-urls.ts';
import type { ClaimedHost } from './claim.ts';
import { CountChanges, type CountGroup } from './counts.ts';
import { HAS_CONTENT } from './update-urls.ts';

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
    needsRenderer: 'bigint', state: 'text',
  },
  sql: `UPDATE hosts SET not_before = NOW_MS + r.waitMs, delay_ms = r.delayMs, deferred = r.deferred, detail = r.detail,
          retry_at = NOW_MS + r.retryInMs, crashes = r.crashes, cycle = r.cycle, fetched = r.fetched, shells = r.shells,
          rejected = r.rejected, unrecorded = r.unrecorded, state = coalesce(r.state, hosts.state),
          needs_renderer = r.needsRenderer
        FROM rows r WHERE hosts.host = r.host`,
};

const IN_QUEUE = 'u.host = r.host AND u.place IS NOT NULL';

// The queue itself says when a host is next due, so a release is safe at any moment.
export const RELEASE_HOST: BulkStatement<Release> = {
  columns: { host: 'text', dueInMs: 'bigint' },
  sql: `UPDATE hosts SET owner = NULL, due_at = CASE
          WHEN EXISTS (SELECT 1 FROM urls u WHERE ${IN_QUEUE} AND QUEUE_ORDER(u.place) >= 0) THEN NOW_MS + r.dueInMs
          ELSE (SELECT GREATEST(u.place + ${RETRY_OFFSET}, NOW_MS + r.dueInMs) FROM urls u
                WHERE ${IN_QUEUE} AND QUEUE_ORDER(u.place) < 0 ORDER BY QUEUE_ORDER(u.place) LIMIT 1) END
        FROM rows r WHERE hosts.host = r.host`,
};

type HostWideChange = Pick<CountGroup, 'outcome' | 'reason'> & { host: string };

/**
 * Gives the function that changes the outcome of a leased host's URLs. They may be millions, so they are counted
 * beforehand and not returned. Only the lease owner changes a URL that is queued or deferred.
 */
function hostWideUpdate<Row extends HostWideChange>(
  fields: BulkStatement<Row>['columns'],
  set: string,
  condition: string,
): (tx: Sql, rows: readonly Row[]) => Promise<void> {
  const columns = { host: 'text', outcome: 'text', reason: 'text', ...fields } as BulkStatement<Row>['columns'];
  const where = `urls.host = r.host AND ${condition}`;
  const count = `SELECT r.outcome AS "newOutcome", r.reason AS "newReason", found.* FROM rows r, LATERAL (
    SELECT urls.cycle, urls.outcome, urls.reason, ${HAS_CONTENT} AS "hasContent", count(*) AS urls
    FROM urls WHERE ${where} GROUP BY 1, 2, 3, 4) found`;
  const update = `UPDATE urls SET outcome = r.outcome, reason = r.reason, ${set} FROM rows r WHERE ${where}`;
  const [counting, updating] = [count, update].map((sql) => ({ columns, sql })) as [
    BulkStatement<Row>,
    BulkStatement<Row>,
  ];
  return async (tx, rows) => {
    type Found = CountGroup & { newOutcome: string; newReason: string | null; urls: number };
    const counts = new CountChanges();
    for (const group of await tx.bulk<Row, Found>(counting, rows)) {
      counts.add(group, -group.urls);
      counts.add({ ...group, outcome: group.newOutcome, reason: group.newReason }, group.urls);
    }
    await tx.bulk(updating, rows);
    await counts.write(tx);
  };
}

// Seeds given without a scheme stay queued, since each of them goes on to try http.
const defer = hostWideUpdate<Deferral & HostWideChange>(
  { prefix: 'text', detail: 'text' },
  'detail = r.detail, place = NULL',
  `urls.place IS NOT NULL AND urls.outcome = 'queued' AND (urls.flags & ${FLAG.bare}) = 0
   AND substr(${urlSql('urls')}, 1, length(r.prefix)) = r.prefix`,
);

export async function deferUrls(tx: Sql, deferrals: readonly Deferral[]): Promise<void> {
  // Two for one host may cover the same URLs, which would then be counted twice.
  for (let left = deferrals; left.length > 0; ) {
    const firsts = new Map(left.toReversed().map((deferral) => [deferral.host, deferral]));
    await defer(
      tx,
      Array.from(firsts.values(), (deferral) => ({ ...deferral, outcome: 'deferred' })),
    );
    left = left.filter((deferral) => firsts.get(deferral.host) !== deferral);
  }
}

const resume = hostWideUpdate<HostWideChange & { cycle: number }>(
  { cycle: 'bigint' },
  `detail = NULL, place = CASE WHEN attempts > 0 THEN -${RETRY_OFFSET} ELSE rank * ${POSITIONS_PER_RANK} END`,
  "urls.cycle = r.cycle AND urls.outcome = 'deferred'",
);

export const resumeUrls = (tx: Sql, cycle: number, hosts: readonly string[]): Promise<void> =>
  resume(
    tx,
    Array.from(new Set(hosts), (host) => ({ host, cycle, outcome: 'queued', reason: null })),
  );
