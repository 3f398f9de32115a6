import type { Outcome } from '../../core/record.ts';
import type { Sql } from '../../store/database.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import { locatorOf } from '../../store/read/url-keys.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { findInInbox, type RejectionOf } from './why.ts';

/** What became of a seed. All but `url` and `state` describe the end of its redirects. */
export interface SeedOutcome {
  url: string;
  /** `fetched` when it, or the end of its redirects, got a 2xx or 304 answer or has content. */
  state: 'fetched' | 'queued' | 'failed';
  endUrl: string;
  outcome: Outcome;
  reason: string | null;
  status: number | null;
  detail: string | null;
}

const wasFetched = ({ content_hash, status }: UrlRow): boolean =>
  content_hash !== null || status === 304 || (status !== null && status >= 200 && status < 300);

async function withoutRow(sql: Sql, url: string, endUrl: string, rejectionOf: RejectionOf): Promise<SeedOutcome> {
  const target = parseUrl(endUrl);
  const isWaiting = target && (await findInInbox(sql, (await locatorOf(sql)).keyOf(target)));
  const { reason = null, detail = null } = (!isWaiting && target && (await rejectionOf(endUrl))) || {};
  const state = reason === null ? 'queued' : 'failed';
  return { url, state, endUrl, outcome: reason === null ? 'queued' : 'skipped', reason, status: null, detail };
}

export async function seedOutcome(sql: Sql, url: string, rejectionOf: RejectionOf): Promise<SeedOutcome> {
  const row = await rowByUrl(sql, url);
  if (!row) return withoutRow(sql, url, url, rejectionOf);
  const [trail] = await followRedirects(sql, [row]);
  const end = wasFetched(row) ? row : trail?.end;
  if (!end) return withoutRow(sql, url, trail?.hops.at(-1) ?? url, rejectionOf);
  const { outcome, status } = end;
  const state = wasFetched(end) ? 'fetched' : outcome === 'queued' ? 'queued' : 'failed';
  const host =
    outcome === 'deferred'
      ? await sql.get<{ detail: string | null }>('SELECT detail FROM hosts WHERE host = ?', [end.host])
      : undefined;
  const reason = end.reason ?? (trail?.loops ? 'redirect-loop' : null);
  return { url, state, endUrl: end.url, outcome, reason, status, detail: end.detail ?? host?.detail ?? null };
}
