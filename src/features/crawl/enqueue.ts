import { sleep } from '../../core/clock.ts';
import { TreadlightError } from '../../core/errors.ts';
import type { CrawlRecord } from '../../core/record.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { CrawlRules } from '../../engine/rules/crawl-rules.ts';
import { askHooks } from '../../engine/rules/link-hooks.ts';
import { ScopeCache } from '../../engine/rules/scope-cache.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Candidate, Rejection } from '../../policy/candidate.ts';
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

const targetOf = (settings: Settings, url: string, priority?: number): ParsedUrl =>
  pageParserOf(settings)(seedLineOf({ url, priority }).url) as ParsedUrl;

/** A new URL starts at depth 0. A known one keeps its kind and depth, so that naming it does not lift --max-depth. */
async function candidatesOf(
  db: Database,
  rules: CrawlRules,
  targets: ParsedUrl[],
  weight: number,
): Promise<Candidate[]> {
  const { scope, politeBy, maxDepth } = rules.settings;
  const outside = await new ScopeCache(frontierOf(db), scope).outside(targets);
  const rows = await rowsOf(db, targets);
  return targets.map((target, i) => {
    const { kind = 'page', depth: knownDepth = 0, seed: isSeed = 0 } = rows[i] ?? {};
    const depth = Math.min(knownDepth, maxDepth ?? knownDepth);
    const link = { url: target.url, foundOn: null, kind: kind === 'probe' ? 'page' : kind, depth, flags: 0 };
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

interface ChainEnd {
  row: UrlRow;
  /** A worker has still to act on it. */
  isWaiting: boolean;
  /** It was not fetched after the redirect to it, since this cycle had already fetched it. */
  isStale: boolean;
}

async function endOf(db: Database, target: ParsedUrl): Promise<ChainEnd> {
  const [start] = await rowsOf(db, [target]);
  if (!start) throw new TreadlightError('not-found', `${target.url} was removed while it waited. Ask for it again.`);
  const end = start.outcome === 'redirect' ? (await followRedirects(db, [start]))[0]?.end : start;
  const isWaiting = !end || end.outcome === 'queued';
  const isStale = !isWaiting && (end.fetched_at ?? Number.POSITIVE_INFINITY) < (start.fetched_at ?? 0);
  return { row: end ?? start, isWaiting, isStale };
}

/** Resolves to the rule that keeps it out of the queue, if one does. */
async function enqueueAtFront(context: CrawlContext, target: ParsedUrl): Promise<Rejection | undefined> {
  const rules = await context.rules();
  const candidate = (await candidatesOf(await context.database(), rules, [target], 1))[0] as Candidate;
  if (!candidate.rejection) await admitNow(context, rules, [{ ...candidate, front: true, again: true }]);
  return candidate.rejection;
}

export async function fetchNow(context: CrawlContext, url: string, options: FetchNowOptions): Promise<FetchNowResult> {
  const { clock } = context;
  const target = targetOf(await context.settings(), url);
  const db = await context.database();
  if ((await readControl(db)).paused) return { state: 'paused' };
  if (!(await hasWorkers(db))) return { state: 'no-worker' };
  if (options.seed) await seed(context, [target.url]);
  const rejection = await enqueueAtFront(context, target);
  if (rejection) return { state: 'rejected', reason: rejection.reason, detail: rejection.detail };

  const signal = AbortSignal.any([context.closing, ...(options.signal ? [options.signal] : [])]);
  const giveUpAt = clock.monotonic() + (options.waitMs ?? DEFAULT_WAIT_MS);
  async function waitFor(start: ParsedUrl): Promise<ChainEnd> {
    for (;;) {
      const end = await endOf(db, start);
      if (end.isWaiting && clock.monotonic() < giveUpAt) await sleep(clock, POLL_MS, signal);
      else return end;
      if (signal.aborted) return end;
    }
  }
  let end = await waitFor(target);
  const last = parseWithRoute(end.row.url) as ParsedUrl;
  if (end.isStale && !(await enqueueAtFront(context, last))) end = await waitFor(last);
  const record = (await recordsOf(db, [end.row]))[0] as CrawlRecord;
  return { state: end.isWaiting ? 'waiting' : 'done', record, detail: end.row.detail };
}
