import { isoTime } from '../../core/time.ts';
import type { RobotsRules } from '../../parse/robots/robots.ts';
import type { Sql } from '../../store/database.ts';
import { lookUpAttemptUrlSql } from '../../store/short-urls.ts';

export interface AuditedRequest {
  startedAt: string;
  durationMs: number;
  /** Since the end of the request before it. Null for the first. */
  gapMs: number | null;
  worker: string;
  url: string;
  status: number | null;
  error: string | null;
  /** Of the body, as it came over the wire. */
  bytes: number;
}

/** What an origin's robots.txt asked of this crawler when it was last read. */
export interface AuditedRobots {
  url: string;
  status: number;
  fetchedAt: string;
  crawlDelayMs: number | null;
  rules: { line: number; text: string }[];
  /** Present when the file was longer than the 512 KiB that count. */
  truncated?: true;
}

export interface AuditTotals {
  requests: number;
  firstAt: string | null;
  lastAt: string | null;
  /** From the end of one response to the next request. */
  shortestGapMs: number | null;
  /** The most requests that started within any one second, and any one minute. */
  peakPerSecond: number;
  peakPerMinute: number;
  bytes: number;
  /** Requests by the status of their response; `none` counts those without one. */
  statuses: Record<string, number>;
  /** Requests by worker. */
  workers: Record<string, number>;
}

type Row = Omit<AuditedRequest, 'startedAt' | 'gapMs'> & { at: number };

const PAGE = 2000;

/** The index has only the minute, so a page ends with the whole of one. */
const LAST_MINUTE = `SELECT started_at / 60000 AS minute FROM attempts
  WHERE host = ? AND started_at / 60000 >= ? ORDER BY started_at / 60000 LIMIT 1 OFFSET ${PAGE}`;

const REQUESTS = `SELECT started_at AS at, duration_ms AS "durationMs", worker, ${lookUpAttemptUrlSql('a')} AS url,
    NULLIF(status, 0) AS status, NULLIF(error, '') AS error, bytes FROM attempts a
  WHERE host = ? AND started_at / 60000 BETWEEN ? AND ? AND started_at >= ? AND sent = 1
  ORDER BY started_at, duration_ms, url`;

/** The requests that reached a host (with `politeBy: 'domain'`, a domain) from `since` on, oldest first, read a page at a time. */
export async function* auditedRequests(sql: Sql, host: string, since: number): AsyncGenerator<AuditedRequest, void> {
  let endedAt: number | null = null;
  for (let from = Math.floor(since); ; ) {
    const first = Math.floor(from / 60_000);
    const last = await sql.get<{ minute: number }>(LAST_MINUTE, [host, first]);
    const rows = await sql.all<Row>(REQUESTS, [host, first, last?.minute ?? Number.MAX_SAFE_INTEGER, from]);
    for (const { at, durationMs, ...rest } of rows) {
      yield { startedAt: isoTime(at) as string, durationMs, gapMs: endedAt === null ? null : at - endedAt, ...rest };
      endedAt = at + durationMs;
    }
    if (!last) return;
    from = (last.minute + 1) * 60_000;
    // SQLite is synchronous, so yield to a worker or a server in this process.
    await new Promise(setImmediate);
  }
}

/** Takes times in order, and returns how many of them lie within the last `spanMs`. */
function slidingCount(spanMs: number): (at: number) => number {
  const times: number[] = [];
  return (at) => {
    times.push(at);
    while ((times[0] as number) <= at - spanMs) times.shift();
    return times.length;
  };
}

export async function totalsOf(requests: AsyncIterable<AuditedRequest>): Promise<AuditTotals> {
  const [inSecond, inMinute] = [slidingCount(1000), slidingCount(60_000)];
  const totals: AuditTotals = {
    requests: 0,
    firstAt: null,
    lastAt: null,
    shortestGapMs: null,
    peakPerSecond: 0,
    peakPerMinute: 0,
    bytes: 0,
    statuses: {},
    workers: {},
  };
  for await (const { startedAt, gapMs, worker, status, bytes } of requests) {
    const at = Date.parse(startedAt);
    totals.requests++;
    totals.firstAt ??= startedAt;
    totals.lastAt = startedAt;
    if (gapMs !== null) totals.shortestGapMs = Math.min(totals.shortestGapMs ?? gapMs, gapMs);
    totals.peakPerSecond = Math.max(totals.peakPerSecond, inSecond(at));
    totals.peakPerMinute = Math.max(totals.peakPerMinute, inMinute(at));
    totals.bytes += bytes;
    totals.statuses[status ?? 'none'] = (totals.statuses[status ?? 'none'] ?? 0) + 1;
    totals.workers[worker] = (totals.workers[worker] ?? 0) + 1;
  }
  return totals;
}

export async function robotsInForce(sql: Sql, host: string): Promise<AuditedRobots[]> {
  const rows = await sql.all<{ origin: string; status: number; rules: string; fetched_at: number }>(
    'SELECT origin, status, rules, fetched_at FROM robots WHERE host = ? ORDER BY origin',
    [host],
  );
  return rows.map((row) => {
    const { rules, crawlDelayMs, truncated }: RobotsRules = JSON.parse(row.rules);
    return {
      url: `${row.origin}/robots.txt`,
      status: row.status,
      fetchedAt: isoTime(row.fetched_at) as string,
      crawlDelayMs,
      rules: rules.map(([, , line, text]) => ({ line, text })).sort((a, b) => a.line - b.line),
      ...(truncated && { truncated }),
    };
  });
}
