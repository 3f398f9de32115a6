import { isIP } from 'node:net';
import type { Outcome } from '../../core/record.ts';
import { isoTime } from '../../core/time.ts';
import { describeDisallowed } from '../../engine/rules/crawl-rules.ts';
import { askHooks } from '../../engine/rules/link-hooks.ts';
import { ScopeCache } from '../../engine/rules/scope-cache.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { addressGuard, allowNetFor } from '../../http/address-guard.ts';
import type { Sql } from '../../store/database.ts';
import { frontierOf } from '../../store/frontier/frontier.ts';
import { readRobots } from '../../store/frontier/robots.ts';
import { idOf, locatorOf } from '../../store/read/url-keys.ts';
import { type UrlRow, urlRowsByKey } from '../../store/read/url-rows.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { pageParserOf } from '../../url/routes.ts';

export interface UrlStanding {
  /** As it was given. */
  url: string;
  /** Whether it has ever been fetched, with a final response of any kind. */
  crawled: boolean;
  /** Null for a URL that the store does not know. */
  outcome: Outcome | null;
  reason: string | null;
  fetchedAt: string | null;
  hasContent: boolean;
}

export interface UrlVerdict {
  /** As it was given. */
  url: string;
  allowed: boolean;
  reason: string | null;
  /** The rule that rejects it, in words. */
  detail: string | null;
  /** False when the store has no robots.txt of its origin yet. A worker reads that before it fetches. */
  robotsKnown: boolean;
}

type Rejection = { reason: string; detail: string | null };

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

/** A URL that waits for a retry has been requested, but has no final response yet. */
const isCrawled = ({ fetched_at, content_hash, outcome, attempts }: UrlRow): boolean =>
  content_hash !== null || (fetched_at !== null && !(attempts > 0 && ['queued', 'deferred'].includes(outcome)));

export async function checkUrls(context: CrawlContext, urls: readonly string[]): Promise<UrlStanding[]> {
  const parse = pageParserOf(await context.settings());
  const targets = urls.map((url) => parse(url));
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

/** For each URL, the rule or stored robots.txt that would reject a link to it, or null. It makes no request. */
export async function rejectionsOf(
  context: CrawlContext,
  targets: readonly (ParsedUrl | null)[],
): Promise<(Rejection | null)[]> {
  const [db, rules] = [await context.database(), await context.rules()];
  const valid = targets.filter((target) => target !== null);
  const covered = await new ScopeCache(frontierOf(db), rules.settings.scope).covers(valid);
  const inScope = new Set(valid.filter((_, i) => covered[i]));
  async function rejectionOf(target: ParsedUrl | null): Promise<Rejection | null> {
    if (!target) return { reason: 'invalid-url', detail: 'it is no http or https URL' };
    const link = { url: target.url, foundOn: null, kind: 'page', depth: 1, flags: 0 } as const;
    const rejection = rules.rejectionOf(target, link, inScope.has(target)) ?? askHooks(rules.hooks, link);
    if (typeof rejection !== 'number') return rejection;
    const robots = await readRobots(db, target.origin);
    const detail = robots && describeDisallowed(robots.rules, target);
    return detail ? { reason: 'robots', detail } : null;
  }
  const rejections: (Rejection | null)[] = [];
  for (const target of targets) rejections.push(await rejectionOf(target));
  return rejections;
}

/** Checks only a URL whose host is an IP address. A name is checked when a worker resolves it. */
function refusedAddress(hostname: string, mayFetch: (address: string) => boolean): Rejection | null {
  const address = hostname.replace(/^\[|\]$/g, '');
  if (!isIP(address) || mayFetch(address)) return null;
  return { reason: 'address', detail: `${address} is not public, and needs --allow-net ${allowNetFor(address)}` };
}

export async function filterUrls(context: CrawlContext, urls: readonly string[]): Promise<UrlVerdict[]> {
  const parse = pageParserOf(await context.settings());
  const targets = urls.map((url) => parse(url));
  const origins = targets.map((target) => target?.origin);
  const withRobots = await (await context.database()).bulk<{ origin: string }, { origin: string }>(
    {
      columns: { origin: 'text' },
      shardBy: 'origin',
      sql: 'SELECT k.origin FROM rows r, robots k WHERE k.origin = r.origin',
    },
    [...new Set(origins)].flatMap((origin) => (origin ? { origin } : [])),
  );
  const known = new Set<string | undefined>(withRobots.map(({ origin }) => origin));
  const mayFetch = addressGuard((await context.settings()).allowNet);
  return (await rejectionsOf(context, targets)).map((rejection, i) => {
    const { reason = null, detail = null } = rejection ?? refusedAddress(targets[i]?.hostname ?? '', mayFetch) ?? {};
    return { url: urls[i] as string, allowed: reason === null, reason, detail, robotsKnown: known.has(origins[i]) };
  });
}
