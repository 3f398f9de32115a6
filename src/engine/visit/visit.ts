// One visit, from taking a task off its host's queue to putting its result in the commit buffer.
import { fetchesAssets } from '../../core/settings/assets.ts';
import { URL_KINDS } from '../../core/url-kinds.ts';
import { FLAG, isExemptFromBudgets } from '../../policy/candidate.ts';
import { planRevisit, sitemapIntervalMs } from '../../policy/revisit.ts';
import { parseWithRoute } from '../../url/routes.ts';
import type { PendingResult } from '../commit/commit-buffer.ts';
import type { LoadedSteps } from '../extension.ts';
import { type HandlerResult, TRY_AGAIN, type VisitOutcome } from '../handler.ts';
import { pageHandler, sitemapHandler } from '../handlers/document.ts';
import { enqueueStoredLinks } from '../handlers/page.ts';
import { enqueueSitemaps } from '../handlers/sitemap.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { skip } from '../rules/crawl-rules.ts';
import type { PageBudget } from '../worker/page-budget.ts';
import type { Worker } from '../worker/worker.ts';
import { enqueueRedirect } from './redirect.ts';
import { checkSeeded } from './request.ts';
import { Visit } from './visit-context.ts';

const HANDLERS: LoadedSteps['handlers'] = { page: pageHandler, sitemap: sitemapHandler };
/** A URL that was being tried during this many crashes is tried alone. */
const CRASHES_TO_ISOLATE = 2;

/** Visits a task, or puts it back if that came to no result. */
export async function visitTask(worker: Worker, host: LeasedHost, task: Task): Promise<void> {
  let isFinished = false;
  host.queue.take(task);
  try {
    isFinished = await (host.trackedVisitsLeft > 0 || task.strikes > 0 ? visitTracked : runVisit)(worker, host, task);
  } finally {
    if (!isFinished) host.queue.putBack(task);
  }
}

/** Runs the handler of the task's kind. False when the task must be tried again. */
async function runVisit(worker: Worker, host: LeasedHost, task: Task): Promise<boolean> {
  if (yieldToPages(worker, host, task)) return true;
  const visit = new Visit(worker, host, task);
  await prepareOrigin(visit);
  const budgets = takeBudgets(worker, task);
  if (!budgets) {
    worker.commitBuffer.commitWithin(worker.budgets.some((budget) => budget.wasDenied) ? 250 : 0);
    if (!worker.state.stopping) await worker.afterCommit.wait();
    return false;
  }
  let result: HandlerResult = TRY_AGAIN;
  try {
    const { kind } = task;
    const { handlers, recorder } = worker.state.revision.steps;
    const handler = handlers[kind] ?? HANDLERS[kind];
    if (!handler) result = skip('excluded', `nothing here fetches URLs of the kind "${kind}"`);
    else result = await (recorder ? recorder.visit(visit, handler) : handler.visit(visit));
    if (visit.wasInterrupted && result.outcome !== 'try-again') {
      await result.cleanUp?.();
      result = TRY_AGAIN;
    }
    if (result.outcome === 'try-again') return false;
    noteExchange(worker, visit, result);
    // By the kind that it was fetched as, since an asset that turns out to be a page has passed no page budget.
    if (kind === 'asset' && result.outcome !== 'queued') host.counts.assets++;
    // A page that could not be stored keeps its last version, which the earlier signals are about.
    if (result.version !== undefined || result.outcome === 'unchanged') result.signals = visit.signals;
    finish(worker, host, task, result);
    return true;
  } finally {
    visit.end();
    // A retry is the same page, and --max-pages is about pages, which redirects and sitemaps are not.
    const final = result.outcome === 'try-again' || result.outcome === 'queued' ? null : result;
    const isPage = final?.outcome !== 'redirect' && final?.reason !== 'sitemap';
    for (const budget of budgets) budget.finish(final !== null && (isPage || budget === worker.cycleBudget));
  }
}

const goesLast = ({ kind }: Task): boolean => URL_KINDS[kind].turn === 'last';

/**
 * Some kinds go after all pages, but while a page's links are uncommitted the queue in memory may lack some.
 * Such URLs, this task included, are then left in the store, and the next commit reads the queue again. True if so.
 */
function yieldToPages({ state, commitBuffer }: Worker, host: LeasedHost, task: Task): boolean {
  if (!goesLast(task) || state.stopping || commitBuffer.committed >= host.lastPageBatch) return false;
  host.queue.committed(task.key);
  host.queue.drop(goesLast);
  host.refill = 'now';
  return true;
}

async function prepareOrigin(visit: Visit): Promise<void> {
  const { worker, host, task } = visit;
  if (worker.rules.settings.header.length > 0) await checkSeeded(worker, host, task.target);
  const origin = host.origins.get(task.target.origin);
  const isLone = task.flags & FLAG.alone && !task.inScope;
  if (task.kind !== 'page' || isLone || !origin?.robots || origin.sitemapsEnqueued) return;
  origin.sitemapsEnqueued = true;
  enqueueSitemaps(visit, origin.robots);
  visit.flush();
}

/** Null when a budget has no page for this worker just now. */
function takeBudgets(worker: Worker, task: Task): PageBudget[] | null {
  const all = task.kind === 'page' ? worker.budgets : [];
  const budgets = isExemptFromBudgets(task) ? all.filter((budget) => budget !== worker.cycleBudget) : all;
  const refusing = budgets.findIndex((budget) => !budget.tryTake());
  if (refusing < 0) return budgets;
  for (const taken of budgets.slice(0, refusing)) taken.finish(false);
  return null;
}

/** Adds the request's status and time to the outcome, and counts the visit. */
function noteExchange({ rules, commitBuffer }: Worker, { host, task, exchange }: Visit, outcome: VisitOutcome): void {
  if (!exchange) return;
  const { result, startedAt } = exchange;
  const { key, kind } = task;
  const { isAsset, isFile } = URL_KINDS[kind];
  outcome.status = (result.ok ? result.response : result.head)?.status ?? null;
  outcome.fetchedAt = startedAt;
  if (outcome.outcome !== 'queued' && !isAsset && !isExemptFromBudgets(task))
    host.counts[kind === 'sitemap' ? 'sitemaps' : 'fetched']++;
  if (task.seed) host.weight = Math.max(host.weight, task.weight);
  if (!fetchesAssets(rules.settings)) return;
  if (outcome.isBodyUnread && !isFile) commitBuffer.entries.unreadResponses.push({ host: task.host, key, kind });
  if (!isAsset) host.lastPageBatch = commitBuffer.taken + 1;
}

/** Completes an outcome into the result that the next commit writes. */
export function finish(worker: Worker, host: LeasedHost, task: Task, outcome: VisitOutcome): void {
  const fetchedAt = outcome.fetchedAt ?? null;
  const version = outcome.version === 'remove' && task.contentHash === null ? 'keep' : (outcome.version ?? 'keep');
  const keeps = version === 'keep';
  const result: PendingResult = {
    queued: task,
    outcome: outcome.outcome,
    reason: outcome.reason ?? null,
    detail: outcome.detail ?? null,
    status: outcome.status ?? null,
    fetchedAt,
    attempts: task.attempts + (fetchedAt === null ? 0 : 1),
    redirectTo: outcome.redirectTo ?? null,
    queuePosition: outcome.queuePosition ?? null,
    misses: outcome.misses ?? (fetchedAt === null ? task.misses : 0),
    revisitState: task.revisitState,
    nextVisitAt: outcome.nextVisitAt ?? null,
    etag: outcome.etag === undefined && keeps ? task.etag : (outcome.etag ?? null),
    lastModified: outcome.lastModified === undefined && keeps ? task.lastModified : (outcome.lastModified ?? null),
    textHash: outcome.textHash ?? null,
    version,
    nearOriginal: null,
    loads: outcome.loads ?? null,
    signals: outcome.signals === undefined ? task.signals : outcome.signals,
    body: outcome.body ?? null,
    reply: outcome.reply ?? null,
  };
  scheduleRevisit(worker, host, result);
  host.refill ||= 'if-low';
  host.survived();
  host.touch();
  if (outcome.cleanUp) worker.commitBuffer.entries.cleanUps.push(outcome.cleanUp);
  worker.commitBuffer.finish(result);
}

function scheduleRevisit(worker: Worker, host: LeasedHost, result: PendingResult): void {
  const { queued, fetchedAt, outcome } = result;
  if (fetchedAt === null && queued.fetchedAt === null && result.reason !== 'robots' && result.reason !== 'opt-out')
    return;
  const now = fetchedAt ?? worker.clock.now();
  if (result.reason === 'sitemap') result.nextVisitAt ??= now + sitemapIntervalMs(worker.rules.settings);
  const changed = typeof result.version === 'object';
  const compared = queued.contentHash !== null && queued.fetchedAt !== null && (changed || outcome === 'unchanged');
  const observation = compared ? { changed, elapsedMs: now - (queued.fetchedAt as number) } : null;
  const priority = worker.rules.weightOf(host.name) * queued.weight;
  const plan = planRevisit(queued.revisitState, observation, priority, worker.rules.settings);
  result.revisitState = plan.state;
  result.nextVisitAt ??= now + plan.intervalMs;
}

async function untilCommitted(worker: Worker): Promise<void> {
  const wanted = worker.commitBuffer.taken + 1;
  worker.commitBuffer.commitNow();
  while (worker.commitBuffer.committed < wanted && !worker.state.stopping) await worker.afterCommit.wait();
}

/**
 * On a host whose workers keep dying, this finds the URL that kills them.
 * A strike is committed before the visit and cleared by its result, so it stays only if the worker dies.
 */
async function visitTracked(worker: Worker, host: LeasedHost, task: Task): Promise<boolean> {
  const mark = (strikes: number): void =>
    void worker.commitBuffer.entries.marks.push({ host: task.host, key: task.key, strikes, done: 0 });
  const isSuspect = task.strikes >= CRASHES_TO_ISOLATE;
  let isFinished = false;
  if (isSuspect) await worker.isolationLock.take();
  try {
    mark(task.strikes + 1);
    await untilCommitted(worker);
    isFinished = await runVisit(worker, host, task);
    return isFinished;
  } finally {
    if (!isFinished) mark(task.strikes);
    if (isSuspect || !isFinished) await untilCommitted(worker);
    if (isSuspect) worker.isolationLock.give();
  }
}

/** A URL that was fetched has got a shorter path, or has become a seed. What it leads to is enqueued again. */
export async function relink(worker: Worker, host: LeasedHost, task: Task): Promise<void> {
  const visit = new Visit(worker, host, task);
  const next = task.outcome === 'redirect' && task.redirectTo !== null ? parseWithRoute(task.redirectTo) : null;
  try {
    if (next) enqueueRedirect(visit, next, false);
    else if (task.kind === 'page') await enqueueStoredLinks(visit);
  } finally {
    visit.end();
  }
  host.queue.take(task);
  host.refill ||= 'if-low';
  worker.commitBuffer.entries.marks.push({ host: task.host, key: task.key, strikes: 0, done: 1 });
}
