import { FLAG, isExemptFromBudgets } from '../../policy/candidate.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { hasRoute } from '../../url/routes.ts';
import type { VisitOutcome } from '../handler.ts';
import { hasRobots } from '../handlers/robots.ts';
import type { DeferralReason } from '../host/host-health.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { describeDisallowed, hasSeedRights, skip } from '../rules/crawl-rules.ts';
import type { Worker } from '../worker/worker.ts';
import { skipIfRobotsOptsOut } from './opt-outs.ts';
import { skipIfTrap } from './traps.ts';
import { finish } from './visit.ts';
import { requestTargetOf, Visit } from './visit-context.ts';

/** The last three of these tries run alone. One crash proves nothing, since a worker may be killed from outside. */
const CRASHES_TO_GIVE_UP = 5;
const MAX_SITEMAPS_PER_HOST = 50_000;
const MAX_ASSETS_PER_HOST = 1_000_000;

function overBudget(worker: Worker, host: LeasedHost, task: Task): VisitOutcome | null {
  if (isExemptFromBudgets(task)) return null;
  const { maxPagesPerHost, maxPagesPerCycle, maxHostsPerDomain, minRevisit } = worker.rules.settings;
  const over = (detail: string): VisitOutcome => {
    return { ...skip('budget', detail), nextVisitAt: task.fetchedAt === null ? null : worker.clock.now() + minRevisit };
  };
  const isCounted = task.kind === 'page' || task.kind === 'sitemap';
  if (isCounted && host.counts.fetched + host.openVisits >= maxPagesPerHost)
    return over(`--max-pages-per-host ${maxPagesPerHost} is used up`);
  if (isCounted && worker.cycleBudget?.usedUp) return over(`--max-pages-per-cycle ${maxPagesPerCycle} is used up`);
  if (host.ordinal > maxHostsPerDomain && !hasSeedRights(task))
    return over(`--max-hosts-per-domain ${maxHostsPerDomain} is used up`);
  if (task.kind === 'asset' && host.counts.assets >= MAX_ASSETS_PER_HOST)
    return over(`more than ${MAX_ASSETS_PER_HOST} assets on one host`);
  const hasTooMany = task.kind === 'sitemap' && host.counts.sitemaps >= MAX_SITEMAPS_PER_HOST;
  return hasTooMany ? over(`more than ${MAX_SITEMAPS_PER_HOST} sitemaps on one host`) : null;
}

function whileDown(worker: Worker, host: LeasedHost, task: Task, deferral: DeferralReason): VisitOutcome {
  const triesHttp =
    task.flags & FLAG.bare && task.url.startsWith('https:') && ['connect', 'tls'].includes(deferral.reason);
  if (!triesHttp || task.contentHash !== null) return { outcome: 'deferred', ...deferral };
  const http = parseUrl(task.url.replace('https:', 'http:')) as ParsedUrl;
  const visit = new Visit(worker, host, task);
  Object.assign(visit.enqueue(http), { depth: 0, seed: true, front: true });
  visit.flush();
  return { ...skip('no-https', `https failed (${deferral.detail}), so http is tried`), redirectTo: http.url };
}

function disallowed(worker: Worker, host: LeasedHost, task: Task): VisitOutcome | null {
  const robots = hasRobots(worker, host, task.target.origin) ? host.origins.get(task.target.origin)?.robots : null;
  if (!robots) return null;
  const detail = describeDisallowed(robots, requestTargetOf(task));
  if (detail !== null) return { ...skip('robots', detail), version: 'remove' };
  return skipIfRobotsOptsOut(host, task, worker.rules.settings.purpose);
}

const unfollowedRoute = ({ state }: Worker, { url }: Task): VisitOutcome | null =>
  hasRoute(url) && !state.revision.steps.renderer?.followsRoutes
    ? skip('excluded', 'a route is a page only when rendering')
    : null;

function outcomeByRule(worker: Worker, host: LeasedHost, task: Task): VisitOutcome | null {
  if (task.strikes >= CRASHES_TO_GIVE_UP) {
    return { outcome: 'dead', reason: 'poison', detail: `a worker died during each of its last ${task.strikes} tries` };
  }
  const { origin } = task.target;
  const rejection =
    worker.rules.rejectionOf(task.target, task, task.inScope) ??
    unfollowedRoute(worker, task) ??
    host.origins.get(origin)?.refusal ??
    disallowed(worker, host, task) ??
    skipIfTrap(worker, host, task) ??
    overBudget(worker, host, task);
  const deferral = host.health.deferralOf(origin);
  return rejection ?? (deferral ? whileDown(worker, host, task, deferral) : null);
}

/** Rules are applied again as a URL comes up, since they may have changed while it waited. True if one ended it. */
export function skipIfFiltered(worker: Worker, host: LeasedHost, task: Task): boolean {
  const outcome = outcomeByRule(worker, host, task);
  if (!outcome) return false;
  host.queue.take(task);
  finish(worker, host, task, outcome);
  return true;
}
