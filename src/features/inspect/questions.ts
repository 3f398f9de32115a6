import { isIP } from 'node:net';
import { isoTime } from '../../core/time.ts';
import { skip } from '../../engine/rules/crawl-rules.ts';
import { isKnownDead, newIdentity } from '../../engine/worker/identity.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { addressGuard, allowNetFor } from '../../http/address-guard.ts';
import type { Rejection } from '../../policy/candidate.ts';
import { readControl } from '../../store/control/control.ts';
import type { Sql } from '../../store/database.ts';
import { listWorkers } from '../../store/frontier/workers.ts';
import type { Listing } from '../../store/read/listing.ts';
import { idOf, locatorOf } from '../../store/read/url-keys.ts';
import { type UrlRow, urlRowsByKey } from '../../store/read/url-rows.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { applyRulesTo } from './apply-rules.ts';
import { type HostQuery, type HostSummary, listHosts } from './hosts.ts';
import type { UrlStanding, UrlVerdict } from './types.ts';

export async function hasWorkers(sql: Sql): Promise<boolean> {
  const self = newIdentity(0);
  return (await listWorkers(sql)).some((peer) => !peer.expired && !isKnownDead(peer, self));
}

/** The row of each target, if it has one. */
export async function rowsOf(sql: Sql, targets: readonly (ParsedUrl | null)[]): Promise<(UrlRow | undefined)[]> {
  const { keyOf } = await locatorOf(sql);
  const keys = targets.map((target) => target && keyOf(target));
  const found = await urlRowsByKey(
    sql,
    keys.filter((key) => key !== null),
  );
  return keys.map((key) => (key ? found.get(idOf(key)) : undefined));
}

/** A URL that waits for a retry has been requested, but has no answer yet. */
const isCrawled = ({ fetched_at, content_hash, outcome, attempts }: UrlRow): boolean =>
  content_hash !== null || (fetched_at !== null && !(attempts > 0 && ['queued', 'deferred'].includes(outcome)));

export async function checkUrls(context: CrawlContext, urls: readonly string[]): Promise<UrlStanding[]> {
  const targets = urls.map((url) => parseUrl(url));
  const rows = await rowsOf(await context.database(), targets);
  return urls.map((url, i) => {
    const row = rows[i];
    return {
      url,
      crawled: row !== undefined && isCrawled(row),
      outcome: row?.outcome ?? null,
      reason: targets[i] ? (row?.reason ?? null) : 'invalid-url',
      fetchedAt: isoTime(row?.fetched_at ?? null),
      hasContent: Boolean(row?.content_hash),
    };
  });
}

/** Only of a URL that spells its address out. A name is judged when a worker resolves it. */
function refusedAddress(
  target: ParsedUrl | null | undefined,
  mayFetch: (address: string) => boolean,
): Rejection | null {
  const address = target?.hostname.replace(/^\[|\]$/g, '') ?? '';
  if (!isIP(address) || mayFetch(address)) return null;
  return skip('address', `${address} is not public, and needs --allow-net ${allowNetFor(address)}`);
}

export async function filterUrls(context: CrawlContext, urls: readonly string[]): Promise<UrlVerdict[]> {
  const targets = urls.map((url) => parseUrl(url));
  const origins = targets.map((target) => target?.origin);
  const kept = await (await context.database()).bulk<{ origin: string }, { origin: string }>(
    { columns: { origin: 'text' }, sql: 'SELECT k.origin FROM rows r, robots k WHERE k.origin = r.origin' },
    [...new Set(origins)].flatMap((origin) => (origin ? { origin } : [])),
  );
  const known = new Set<string | undefined>(kept.map(({ origin }) => origin));
  const mayFetch = addressGuard((await context.settings()).allowNet);
  return (await applyRulesTo(context, urls)).map((ruleResult, i) => {
    const { reason, detail } = (ruleResult.reason === null && refusedAddress(targets[i], mayFetch)) || ruleResult;
    return { url: urls[i] as string, allowed: reason === null, reason, detail, robotsKnown: known.has(origins[i]) };
  });
}

export async function hostsOf(context: CrawlContext, query: HostQuery): Promise<Listing<HostSummary>> {
  const [db, rules] = [await context.database(), await context.rules()];
  const blockOf = (host: string): string | null => {
    const root = parseUrl(`http://${host}/`);
    return (root && rules.blocked(root)?.detail) ?? null;
  };
  return listHosts(db, query, { paused: (await readControl(db)).paused, hasWorkers: await hasWorkers(db), blockOf });
}
