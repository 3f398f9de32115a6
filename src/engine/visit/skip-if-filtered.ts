import { FLAG } from '../../policy/candidate.ts';
import { parseTarget, type Target } from '../../url/parse-url.ts';
import type { Trouble } from '../host/host-health.ts';
import type { Task } from '../host/host-queue.ts';
import type { HeldHost } from '../host/leased-host.ts';
import { describeDisallowed, hasSeedRights, skip } from '../rules/crawl-rules.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { finish, type Verdict } from './finish.ts';
import { offer } from './links.ts';
import { hasRobots } from './robots.ts';
import { cutAsTrap } from './traps.ts';

/** Three of these are tries alone. Some suspect is nearly always being tried, so one kill from outside proves nothing. */
const STRIKES_OF_POISON = 5;
const MAX_SITEMAPS_PER_HOST = 50_000;

function overBudget(worker: WorkerState, host: HeldHost, task: Task): Verdict | null {
  const { maxPagesPerHost, maxPagesPerCycle, maxHostsPerDomain, minRevisit } = worker.rules.settings;
  const over = (detail: string): Verdict => {
    return { ...skip('budget', detail), nextVisitAt: task.fetchedAt === null ? null : worker.clock.now() + minRevisit };
  };
  const isCounted = task.kind === 'page' || task.kind === 'sitemap';
  if (isCounted && host.counts.fetched >= maxPagesPerHost)
    return over(`--max-pages-per-host ${maxPagesPerHost} is used up`);
  if (isCounted && worker.cycleBudget?.usedUp) return over(`--max-pages-per-cycle ${maxPagesPerCycle} is used up`);
  if (host.ordinal > maxHostsPerDomain && !hasSeedRights(task))
    return over(`--max-hosts-per-domain ${maxHostsPerDomain} is used up`);
  const hasTooMany = task.kind === 'sitemap' && host.counts.sitemaps >= MAX_SITEMAPS_PER_HOST;
  return hasTooMany ? over(`more than ${MAX_SITEMAPS_PER_HOST} sitemaps on one host`) : null;
}

function whileDown(worker: WorkerState, host: HeldHost, task: Task, trouble: Trouble): Verdict {
  const triesHttp =
    task.flags & FLAG.bare && task.url.startsWith('https:') && ['connect', 'tls'].includes(trouble.reason);
  if (!triesHttp || task.contentHash !== null) return { outcome: 'deferred', ...trouble };
  const http = parseTarget(task.url.replace('https:', 'http:')) as Target;
  const candidate = offer(worker, host, http, { depth: 0, foundOn: task.url, weight: task.weight });
  Object.assign(candidate, { seed: true, front: true });
  return { ...skip('no-https', `https failed (${trouble.detail}), so http is tried`), redirectTo: http.url };
}

function disallowed(worker: WorkerState, host: HeldHost, task: Task): Verdict | null {
  const robots = hasRobots(worker, host, task.target.origin) ? host.origins.get(task.target.origin)?.robots : null;
  if (!robots) return null;
  const target = task.spelling ? (parseTarget(task.spelling.url) as Target) : task.target;
  const detail = describeDisallowed(robots, target);
  return detail === null ? null : { ...skip('robots', detail), version: 'remove' };
}

function verdictByRule(worker: WorkerState, host: HeldHost, task: Task): Verdict | null {
  if (task.strikes >= STRIKES_OF_POISON) {
    return { outcome: 'dead', reason: 'poison', detail: `a worker died during each of its last ${task.strikes} tries` };
  }
  const { origin } = task.target;
  const rejection =
    worker.rules.judge(task.target, task, task.inScope) ??
    host.origins.get(origin)?.refusal ??
    disallowed(worker, host, task) ??
    cutAsTrap(worker, host, task) ??
    overBudget(worker, host, task);
  const trouble = host.health.troubleOf(origin);
  return rejection ?? (trouble ? whileDown(worker, host, task, trouble) : null);
}

/** Rules are applied again as a URL comes up, since they may have changed while it waited. True if one ended it. */
export function settleByRule(worker: WorkerState, host: HeldHost, task: Task): boolean {
  const verdict = verdictByRule(worker, host, task);
  if (!verdict) return false;
  host.queue.take(task);
  finish(worker, host, task, verdict);
  return true;
}
