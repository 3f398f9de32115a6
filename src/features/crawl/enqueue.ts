import { sleep } from '../../core/clock.ts';
import { invalidUsage, TreadlightError } from '../../core/errors.ts';
import type { CrawlRecord } from '../../core/record.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { CrawlRules } from '../../engine/rules/crawl-rules.ts';
import { askHooks } from '../../engine/rules/link-hooks.ts';
import { ScopeCache } from '../../engine/rules/scope-cache.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import { type Candidate, FLAG, type Rejection } from '../../policy/candidate.ts';
import { rankOf } from '../../policy/priority.ts';
import { readControl } from '../../store/control/control.ts';
import type { Database } from '../../store/database.ts';
import { frontierOf } from '../../store/frontier/frontier.ts';
import { recordsOf } from '../../store/read/records.ts';
import { followRedirects } from '../../store/read/redirects.ts';
import type { UrlRow } from '../../store/read/url-rows.ts';
import { hostOf } from '../../url/host.ts';
import type { ParsedUrl } from '../../url/parse-url.ts';
import { pageParserOf, parseWithRoute } from '../../url/routes.ts';
import { hasWorkers, rowsOf } from '../inspect/index.ts';
import { enterCycle } from './enter-cycle.ts';
import { admit } from './seeds/add-seeds.ts';
import { seedLineOf } from './seeds/seed-input.ts';
import { seed } from './seeds/seeding.ts';
import type { Enqueued, EnqueueOptions, FetchNowOptions, FetchNowResult } from './types.ts';

const DEFAULT_WAIT_MS = 30_000;
const POLL_MS = 100;

export const targetOf = (settings: Settings, url: string, priority?: number): ParsedUrl =>
  pageParserOf(settings)(seedLineOf({ url, priority }).url) as ParsedUrl;

/** A new URL starts at depth 0. A known one keeps its kind and depth, so that naming it does not lift --max-depth. */
async function candidatesOf(
  db: Database,
  rules: CrawlRules,
  targets: ParsedUrl[],
  weight: number,
  flags = 0,
): Promise<Candidate[]> {
  const { scope, politeBy, maxDepth } = rules.settings;
  const outside = await new ScopeCache(frontierOf(db), scope).outside(targets);
  const rows = await rowsOf(db, targets);
  return targets.map((target, i) => {
    const { kind = 'page', depth: knownDepth = 0, seed: isSeed = 0 } = rows[i] ?? {};
    const depth = Math.min(knownDepth, maxDepth ?? knownDepth);
    const link = { url: target.url, foundOn: null, kind: kind === 'probe' ? 'page' : kind, depth, flags };
    const weightOrRejection =
      rules.rejectionOf(target, { ...link, seed: isSeed }, !outside.has(target)) ??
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
  /** It was not fetched after the redirect to it, since this cycle had already fetched it. */
  isStale: boolean;
}

export async function endOf(db: Database, target: ParsedUrl): Promise<ChainEnd> {
  const [start] = await rowsOf(db, [target]);
  if (!start) throw new TreadlightError('not-found', `${target.url} was removed while it waited. Ask for it again.`);
  const end = start.outcome === 'redirect' ? (await followRedirects(db, [start]))[0]?.end : start;
  const isWaiting = !end || end.outcome === 'queued';
  const isStale = !isWaiting && (end.fetched_at ?? Number.POSITIVE_INFINITY) < (start.fetched_at ?? 0);
  return { row: end ?? start, isWaiting, isStale };
}

/** Resolves, for each, to the rule that keeps it out of the queue, if one does. */
export async function enqueueAtFront(
  context: CrawlContext,
  targets: ParsedUrl[],
  alone: boolean,
): Promise<(Rejection | undefined)[]> {
  const rules = await context.rules();
  const candidates = await candidatesOf(await context.database(), rules, targets, 1, alone ? FLAG.alone : 0);
  const accepted = candidates.filter(({ rejection }) => !rejection);
  const atFront = accepted.map((candidate): Candidate => ({ ...candidate, front: true, again: true }));
  if (atFront.length > 0) await admitNow(context, rules, atFront);
  return candidates.map(({ rejection }) => rejection);
}

export interface Wait {
  alone: boolean;
  /** On the monotonic clock. */
  giveUpAt: number;
  signal: AbortSignal;
  /** Told of a URL that is queued during the wait. */
  onQueued?(target: ParsedUrl): void;
}

/** Waits until a queued URL and its redirects have been fetched, or the wait is over. */
export async function waitForEnd(context: CrawlContext, target: ParsedUrl, wait: Wait): Promise<ChainEnd> {
  const { clock } = context;
  const { alone, giveUpAt, signal } = wait;
  const db = await context.database();
  async function waitFor(start: ParsedUrl): Promise<ChainEnd> {
    for (;;) {
      const end = await endOf(db, start);
      if (end.isWaiting && clock.monotonic() < giveUpAt) await sleep(clock, POLL_MS, signal);
      else return end;
      if (signal.aborted) return end;
    }
  }
  const end = await waitFor(target);
  const last = parseWithRoute(end.row.url) as ParsedUrl;
  if (!end.isStale || (await enqueueAtFront(context, [last], alone))[0]) return end;
  wait.onQueued?.(last);
  return waitFor(last);
}

export async function fetchNow(context: CrawlContext, url: string, options: FetchNowOptions): Promise<FetchNowResult> {
  const { alone = false } = options;
  if (alone && options.seed)
    throw invalidUsage('A seed brings its whole site into scope. Give seed or alone, not both.');
  const target = targetOf(await context.settings(), url);
  const db = await context.database();
  if ((await readControl(db)).paused) return { state: 'paused' };
  if (!(await hasWorkers(db))) return { state: 'no-worker' };
  if (options.seed) await seed(context, [target.url]);
  const [rejection] = await enqueueAtFront(context, [target], alone);
  if (rejection) return { state: 'rejected', reason: rejection.reason, detail: rejection.detail };

  const signal = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const giveUpAt = context.clock.monotonic() + (options.waitMs ?? DEFAULT_WAIT_MS);
  const end = await waitForEnd(context, target, { alone, giveUpAt, signal });
  const record = (await recordsOf(db, [end.row]))[0] as CrawlRecord;
  return { state: end.isWaiting ? 'waiting' : 'done', record, detail: end.row.detail };
}
