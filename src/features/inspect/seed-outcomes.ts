import type { Outcome } from '../../core/record.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import { locatorOf } from '../../store/read/url-keys.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { parseUrl } from '../../url/parse-url.ts';
import { rejectionsOf } from './url-checks.ts';
import { findInInbox } from './why.ts';

/** What became of a seed. All but `url` and `state` describe the end of its redirects. */
export interface SeedOutcome {
  url: string;
  /** `fetched` when it, or the end of its redirects, got a 2xx or 304 response or has content. */
  state: 'fetched' | 'queued' | 'failed';
  endUrl: string;
  outcome: Outcome;
  reason: string | null;
  status: number | null;
  detail: string | null;
}

const wasFetched = ({ content_hash, status }: UrlRow): boolean =>
  content_hash !== null || status === 304 || (status !== null && status >= 200 && status < 300);

async function withoutRow(context: CrawlContext, url: string, endUrl: string): Promise<SeedOutcome> {
  const [sql, target] = [await context.database(), parseUrl(endUrl)];
  const isWaiting = target && (await findInInbox(sql, (await locatorOf(sql)).keyOf(target)));
  const { reason = null, detail = null } = (!isWaiting && target && (await rejectionsOf(context, [target]))[0]) || {};
  const state = reason === null ? 'queued' : 'failed';
  return { url, state, endUrl, outcome: reason === null ? 'queued' : 'skipped', reason, status: null, detail };
}

async function seedOutcome(context: CrawlContext, url: string): Promise<SeedOutcome> {
  const sql = await context.database();
  const row = await rowByUrl(sql, url);
  if (!row) return withoutRow(context, url, url);
  const [trail] = await followRedirects(sql, [row]);
  const end = wasFetched(row) ? row : trail?.end;
  if (!end) return withoutRow(context, url, trail?.hops.at(-1) ?? url);
  const { outcome, status } = end;
  const state = wasFetched(end) ? 'fetched' : outcome === 'queued' ? 'queued' : 'failed';
  const host =
    outcome === 'deferred'
      ? await sql.get<{ detail: string | null }>('SELECT detail FROM hosts WHERE host = ?', [end.host])
      : undefined;
  const reason = end.reason ?? (trail?.loops ? 'redirect-loop' : null);
  return { url, state, endUrl: end.url, outcome, reason, status, detail: end.detail ?? host?.detail ?? null };
}

export async function seedOutcomes(context: CrawlContext, urls: readonly string[]): Promise<SeedOutcome[]> {
  const outcomes: SeedOutcome[] = [];
  for (const url of urls) outcomes.push(await seedOutcome(context, url));
  return outcomes;
}
