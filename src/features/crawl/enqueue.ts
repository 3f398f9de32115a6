import { sleep } from '../../core/clock.ts';
import { TreadlightError } from '../../core/errors.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { CrawlRules } from '../../engine/rules/crawl-rules.ts';
import { askHooks } from '../../engine/rules/link-hooks.ts';
import { ScopeCache } from '../../engine/rules/scope-cache.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Candidate, Chain, Rejection } from '../../policy/candidate.ts';
import { rankOf } from '../../policy/priority.ts';
import type { Database } from '../../store/database.ts';
import { frontierOf } from '../../store/frontier/frontier.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { hostOf } from '../../url/host.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { pageParserOf, parseWithRoute } from '../../url/routes.ts';
import { rowsOf } from '../inspect/index.ts';
import { enterCycle } from './enter-cycle.ts';
import { admit } from './seeds/add-seeds.ts';
import { seedLineOf } from './seeds/seed-input.ts';
import { seed } from './seeds/seeding.ts';
import type { Enqueued, EnqueueOptions } from './types.ts';

const POLL_MS = 100;

export const targetOf = (settings: Settings, url: string, priority?: number): ParsedUrl =>
  pageParserOf(settings)(seedLineOf({ url, priority }).url) as ParsedUrl;

/** A new URL starts at depth 0. A known one keeps its kind and depth, so that naming it does not lift --max-depth. */
export async function candidatesOf(
  db: Database,
  rules: CrawlRules,
  targets: ParsedUrl[],
  weight: number,
  flags = 0,
): Promise<Candidate[]> {
  const { scope, politeBy, maxDepth } = rules.settings;
  const covered = await new ScopeCache(frontierOf(db), scope).covers(targets);
  const rows = await rowsOf(db, targets);
  return targets.map((target, i) => {
    const { kind = 'page', depth: knownDepth = 0, seed: isSeed = 0 } = rows[i] ?? {};
    const depth = Math.min(knownDepth, maxDepth ?? knownDepth);
    const link = { url: target.url, foundOn: null, kind: kind === 'probe' ? 'page' : kind, depth, flags };
    const weightOrRejection =
      rules.rejectionOf(target, { ...link, seed: isSeed }, covered[i] as boolean) ??
      (isSeed ? 1 : askHooks(rules.hooks, link));
    const identity = { host: hostOf(target.hostname, politeBy), key: target.key, weight };
    return typeof weightOrRejection === 'number'
      ? { ...link, ...identity, rank: rankOf(depth, weight * weightOrRejection) }
      : { ...link, ...identity, rank: rankOf(depth, weight), rejection: weightOrRejection };
  });
}

async function admitNow(context: CrawlContext, rules: CrawlRules, candidates: readonly Candidate[]): Promise<void> {
  await admit(context, await enterCycle(context, { hasSeeds: true, signal: context.closing }), rules, candidates);
}

export async function enqueue(
  context: CrawlContext,
  urls: readonly string[],
  { seed: asSeeds, priority }: EnqueueOptions,
): Promise<Enqueued[]> {
  const settings = await context.settings();
  const targets = urls.map((url) => targetOf(settings, url, priority));
  if (asSeeds) {
    const seeds = urls.map((url) => ({ url, priority }));
    await seed(context, seeds);
  }
  const [db, rules] = [await context.database(), await context.rules()];
  const candidates = await candidatesOf(db, rules, targets, priority ?? 1);
  if (!asSeeds) await admitNow(context, rules, candidates);
  const rows = await rowsOf(db, targets);
  return candidates.map(({ url, rejection }, i) => {
    const { outcome = 'skipped', reason = null, detail = null } = rejection ?? rows[i] ?? {};
    return { url, outcome, reason, detail };
  });
}

export interface ChainEnd {
  row: UrlRow;
  /** A worker has still to act on it. */
  isWaiting: boolean;
  /** The first hop that was not fetched after the redirect to it, since this cycle had already fetched it. */
  stale: { url: string; chain: Chain } | null;
}

export async function endOf(db: Database, target: ParsedUrl): Promise<ChainEnd> {
  const [start] = await rowsOf(db, [target]);
  if (!start) throw new TreadlightError('not-found', `${target.url} was removed while it waited. Ask for it again.`);
  const hops = start.outcome === 'redirect' ? ((await followRedirects(db, [start]))[0]?.hops ?? []) : [];
  const keys = [start.key];
  let [row, stale]: [UrlRow, ChainEnd['stale']] = [start, null];
  for (const next of await rowsOf(
    db,
    hops.map((url) => parseWithRoute(url)),
  )) {
    // A row that is queued again still names the target of its last redirect.
    if (row.outcome !== 'redirect') break;
    if (!next) return { row: start, isWaiting: true, stale };
    const isOlder = next.outcome !== 'queued' && (next.fetched_at ?? Number.POSITIVE_INFINITY) < (row.fetched_at ?? 0);
    if (isOlder && !keys.includes(next.key)) stale ??= { url: next.url, chain: { keys: [...keys], newCookie: false } };
    keys.push(next.key);
    row = next;
  }
  return { row, isWaiting: row.outcome === 'queued', stale };
}

/** Resolves, for each, to the rule that keeps it out of the queue, if one does. */
export async function enqueueAtFront(
  context: CrawlContext,
  targets: ParsedUrl[],
  flags: number,
  chain?: Chain,
): Promise<(Rejection | undefined)[]> {
  const rules = await context.rules();
  const candidates = await candidatesOf(await context.database(), rules, targets, 1, flags);
  const accepted = candidates.filter(({ rejection }) => !rejection);
  const atFront = accepted.map((candidate): Candidate => ({ ...candidate, front: true, again: true, chain }));
  if (atFront.length > 0) await admitNow(context, rules, atFront);
  return candidates.map(({ rejection }) => rejection);
}

export interface Wait {
  /** For a URL that is queued during the wait. */
  flags: number;
  /** On the monotonic clock. */
  giveUpAt: number;
  signal: AbortSignal;
  /** Told of a URL that is queued during the wait. */
  onQueued?(target: ParsedUrl): void;
}

/** Waits until a queued URL and its redirects have been fetched, or the wait is over. */
export async function waitForEnd(context: CrawlContext, target: ParsedUrl, wait: Wait): Promise<ChainEnd> {
  const { clock } = context;
  const { flags, giveUpAt, signal } = wait;
  const db = await context.database();
  const requeued = new Set<string>();
  for (;;) {
    const end = await endOf(db, target);
    if (end.stale && !requeued.has(end.stale.url)) {
      const hop = parseWithRoute(end.stale.url) as ParsedUrl;
      requeued.add(end.stale.url);
      // Without its chain, the last hop of a loop would pass for an ordinary redirect.
      const [rejection] = await enqueueAtFront(context, [hop], flags, end.stale.chain);
      if (!rejection) wait.onQueued?.(hop);
    } else if (!end.isWaiting || clock.monotonic() >= giveUpAt) return end;
    else {
      await sleep(clock, POLL_MS, signal);
      if (signal.aborted) return end;
    }
  }
}
