// A host's row is as its lease owner last wrote it. These functions work out from it what holds now.
import { type DeferralReason, type SavedHealth, WHOLE_HOST } from '../../engine/host/host-health.ts';
import type { SavedPace } from '../../engine/host/host-pace.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { readOperatorRules } from '../../store/control/control.ts';
import type { BulkStatement, Sql } from '../../store/database.ts';
import { urlSql } from '../../store/short-urls.ts';

export interface HostRow {
  host: string;
  owner: string | null;
  dueAt: number | null;
  notBefore: number;
  /** The delay that `notBefore` was worked out with. */
  delayMs: number;
  deferred: string | null;
  detail: string | null;
  retryAt: number | null;
  needsRenderer: number;
  saved: SavedPace & SavedHealth;
  /** One of its deferred URLs. An origin can be down without any, as when https was only a guess. */
  deferredUrl: string | null;
  /** By the database's clock. */
  now: number;
}

/** The crawl's `delay`, the host's own, the site's Crawl-delay, or a wait added after a 429 or 503, or after slow replies. */
export type DelayCause = 'crawl' | 'host' | 'crawl-delay' | 'back-off' | 'slow-replies';

export interface DelayInForce {
  delayMs: number;
  cause: DelayCause;
}

/** SQL over `hosts`. */
export const IS_DEFERRED = `retry_at IS NOT NULL AND deferred IS NOT NULL
  AND EXISTS (SELECT 1 FROM urls u WHERE u.host = hosts.host AND u.outcome = 'deferred')`;
/** A host that is due before its deferred URLs are has other work. */
export const IS_WAITING = 'due_at IS NOT NULL AND (deferred IS NULL OR due_at < retry_at)';

/** These deferrals are the site's own wish. */
const ASKED_FOR = ['retry-after', 'crawl-delay'];
/** A back-off below this share of the delay is not given as its cause. */
const LEAST_NAMED_SHARE = 0.1;

const READ: BulkStatement<{ host: string }> = {
  columns: { host: 'text' },
  sql: `SELECT h.host, h.owner, h.due_at AS "dueAt", h.not_before AS "notBefore", h.delay_ms AS "delayMs", h.deferred,
          h.detail, h.retry_at AS "retryAt", h.needs_renderer AS "needsRenderer", h.state, NOW_MS AS now,
          CASE WHEN h.deferred IS NOT NULL THEN (
            SELECT ${urlSql('u')} FROM urls u WHERE u.host = r.host AND u.outcome = 'deferred' LIMIT 1) END AS "deferredUrl"
        FROM rows r, hosts h WHERE h.host = r.host`,
};

export async function readHostRows(sql: Sql, hosts: Iterable<string>): Promise<Map<string, HostRow>> {
  const rows = await sql.bulk<{ host: string }, Omit<HostRow, 'saved'> & { state: string | null }>(
    READ,
    Array.from(new Set(hosts), (host) => ({ host })),
  );
  return new Map(
    rows.map(({ state, ...row }) => {
      const { extraMs, slowdown, crawlDelays, down }: HostRow['saved'] = JSON.parse(state ?? '{}');
      return [row.host, { ...row, saved: { extraMs, slowdown, crawlDelays, down } }];
    }),
  );
}

export const readHostRow = async (sql: Sql, host: string): Promise<HostRow | undefined> =>
  (await readHostRows(sql, [host])).get(host);

/** While a host is leased, its saved state lags behind its row. */
function extraWaitOf({ owner, delayMs, saved: { extraMs = 0, slowdown } }: HostRow): number {
  return owner !== null && slowdown ? Math.max(0, delayMs - slowdown.addedToMs) : Math.ceil(extraMs);
}

/** Gives the function that works out a host's delay. A host that was never queued has no row. */
export async function delayReader(
  context: CrawlContext,
): Promise<(host: string, row: HostRow | undefined) => DelayInForce> {
  const { hostDelays } = await readOperatorRules(await context.database());
  const { delay } = await context.settings();
  return (host, row) => {
    const own = hostDelays.get(host);
    const ours: DelayInForce = own === undefined ? { delayMs: delay, cause: 'crawl' } : { delayMs: own, cause: 'host' };
    const asked = row?.saved.crawlDelays?.[0]?.[1] ?? 0;
    const base: DelayInForce = asked > ours.delayMs ? { delayMs: asked, cause: 'crawl-delay' } : ours;
    const extraMs = row ? extraWaitOf(row) : 0;
    const isNamed = extraMs > base.delayMs * LEAST_NAMED_SHARE;
    const cause = isNamed ? (row?.saved.slowdown?.cause ?? 'slow-replies') : base.cause;
    return { delayMs: base.delayMs + extraMs, cause };
  };
}

/** A longer delay counts from the end of the last request, and so holds before any worker has written it down. */
export const readyAtOf = (row: HostRow, { delayMs }: DelayInForce): number =>
  row.notBefore + Math.max(0, delayMs - row.delayMs);

/** What keeps requests from an origin, or without `origin`, from the whole host. */
export function deferralOf({ saved, deferred, detail }: HostRow, origin = WHOLE_HOST): DeferralReason | undefined {
  if (deferred === null) return undefined;
  // After a crash the row may be newer than the saved state.
  if (!saved.down) return { reason: deferred, detail: detail ?? '' };
  const down = new Map(saved.down);
  return down.get(origin) ?? down.get(WHOLE_HOST);
}

/** The origin that its deferred URLs wait for, unless the whole host is down. */
export const deferredOriginOf = (row: HostRow): string | null =>
  row.deferredUrl === null || deferralOf(row) ? null : new URL(row.deferredUrl).origin;

/** A long pause that the site has asked for, which nobody may cut short. */
export function pauseOf(row: HostRow): (DeferralReason & { until: number }) | null {
  const deferral = deferralOf(row);
  const until = row.retryAt ?? 0;
  return deferral && ASKED_FOR.includes(deferral.reason) && until > row.now ? { ...deferral, until } : null;
}
