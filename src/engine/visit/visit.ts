import { headerValue, type RawResponse } from '../../core/response.ts';
import type { Download } from '../../features/media/download/download.ts';
import { fetchesAssets, isAssetKind, noteResult } from '../../features/media/download/kinds.ts';
import { notePage, yieldToPages } from '../../features/media/download/pages-first.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { skip } from '../rules/crawl-rules.ts';
import type { PageBudget } from '../worker/page-budget.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { planBody } from './body-plan.ts';
import { handleUnreachable } from './defer.ts';
import { outcomeOfFailure, outcomeOfStatus, verdictOfStandIn } from './failures.ts';
import { finish, type VisitOutcome } from './finish.ts';
import { readBody, validatorsOf } from './read-body.ts';
import { followRedirect, isRedirect, leaveTheWeb } from './redirect.ts';
import { type Exchange, request } from './request.ts';
import { checkSeeded } from './seeded.ts';
import { enqueueSitemaps } from './sitemaps.ts';
import { describeStandIn } from './stand-in.ts';
import { enqueueStoredLinks } from './stored-links.ts';

function conditionalHeaders({ contentHash, etag, lastModified }: Task): [string, string][] {
  const headers: [string, string][] = [];
  if (contentHash !== null && etag !== null) headers.push(['If-None-Match', etag]);
  if (contentHash !== null && lastModified !== null) headers.push(['If-Modified-Since', lastModified]);
  return headers;
}

async function notModified(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  response: RawResponse,
): Promise<VisitOutcome | null> {
  if (task.kind !== 'page' || (await enqueueStoredLinks(worker, host, task))) {
    const { etag, lastModified } = validatorsOf(response);
    return { outcome: 'unchanged', etag: etag ?? task.etag, lastModified: lastModified ?? task.lastModified };
  }
  // Its links cannot be had from the store, so the whole page is asked for.
  Object.assign(task, { etag: null, lastModified: null, requestUrl: task.requestUrl ?? { url: task.url, hops: 0 } });
  return null;
}

/** Null when the task is to be tried again without counting an attempt. */
async function outcomeOfExchange(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  url: string,
  exchange: Exchange,
  download: Download | null,
): Promise<VisitOutcome | null> {
  const { result } = exchange;
  const { origin } = task.target;
  if (download && !result.ok && result.kind === 'too-large') return download.tooLarge();
  if (!result.ok)
    return handleUnreachable(worker, host, origin, result) ? null : outcomeOfFailure(worker, host, task, result);
  const { response } = result;
  const { status } = response;
  host.health.reached(origin);
  if (status < 500 && status !== 408 && status !== 429 && status !== 202) host.health.answeredWell();
  if (isRedirect(status)) {
    const location = headerValue(response.headers, 'location');
    const next = location === null ? null : parseLocation(location, url);
    return next ? followRedirect(worker, host, task, next, exchange.newCookie) : leaveTheWeb(task, location ?? '');
  }
  if (status === 304 && conditionalHeaders(task).length > 0) return notModified(worker, host, task, response);
  if (task.kind === 'probe' && status >= 200 && status < 300)
    return skip('checked', 'it answers, and --check-links keeps nothing of it');
  if (status >= 300 || status < 200 || status === 204 || status === 205)
    return outcomeOfStatus(worker, host, task, status);
  // A part of a file that is not wanted, such as a film, says all there is to know.
  const isUnwanted = status === 206 && result.skipped && task.contentHash === null;
  const standIn = isUnwanted ? null : describeStandIn(result);
  if (standIn) return verdictOfStandIn(worker, host, task, status, standIn);
  return download
    ? download.read(result, exchange.startedAt)
    : readBody(worker, host, task, result, exchange.startedAt);
}

/** Null when a budget has no page for this worker just now. */
function takeBudgets(worker: WorkerState, task: Task): PageBudget[] | null {
  const taken: PageBudget[] = [];
  for (const budget of task.kind === 'page' ? worker.budgets : []) {
    if (!budget.tryTake()) {
      for (const each of taken) each.finish(false);
      return null;
    }
    taken.push(budget);
  }
  return taken;
}

async function prepareOrigin(worker: WorkerState, host: LeasedHost, task: Task): Promise<void> {
  if (worker.rules.settings.header.length > 0) await checkSeeded(worker, host, task.target);
  const origin = host.origins.get(task.target.origin);
  if (task.kind !== 'page' || !origin?.robots || origin.sitemapsEnqueued) return;
  origin.sitemapsEnqueued = true;
  enqueueSitemaps(worker, host, task, origin.robots);
}

async function downloadFor(worker: WorkerState, host: LeasedHost, task: Task): Promise<Download> {
  return (await import('../../features/media/download/download.ts')).Download.prepare(worker, host, task);
}

/** Makes one request for a task. False when it came to no result, and must be tried again. */
export async function visit(worker: WorkerState, host: LeasedHost, task: Task): Promise<boolean> {
  if (yieldToPages(worker, host, task)) return true;
  await prepareOrigin(worker, host, task);
  const budgets = takeBudgets(worker, task);
  if (!budgets) {
    worker.commitBuffer.commitWithin(worker.budgets.some((budget) => budget.wasDenied) ? 250 : 0);
    if (!worker.stopping) await worker.afterCommit.wait();
    return false;
  }
  let verdict: VisitOutcome | null = null;
  let download: Download | null = null;
  try {
    if (task.kind === 'media') download = await downloadFor(worker, host, task);
    const target = task.requestUrl ? (parseUrl(task.requestUrl.url) as ParsedUrl) : task.target;
    const plan = download?.plan ?? planBody(worker.rules.settings, task);
    const headers = [...conditionalHeaders(task), ...(download?.headers ?? [])];
    const exchange = await request(worker, host, { target, key: task.key, headers, plan });
    download?.checkSpool();
    if (!exchange) return false;
    worker.fetched++;
    verdict = await outcomeOfExchange(worker, host, task, target.url, exchange, download);
    if (!verdict) return false;
    const { result, startedAt } = exchange;
    verdict.status = (result.ok ? result.response : result.head)?.status ?? null;
    verdict.fetchedAt = startedAt;
    if (verdict.outcome !== 'queued' && !isAssetKind(task.kind))
      host.counts[task.kind === 'sitemap' ? 'sitemaps' : 'fetched']++;
    if (task.seed) host.weight = Math.max(host.weight, task.weight);
    if (fetchesAssets(worker.rules.settings)) {
      noteResult(worker, task, verdict);
      if (!isAssetKind(task.kind)) notePage(worker, host);
    }
    finish(worker, host, task, verdict);
    return true;
  } finally {
    // A retry is the same page, and --max-pages is about pages, which redirects and sitemaps are not.
    const isFinal = verdict !== null && verdict.outcome !== 'queued';
    const isPage = verdict?.outcome !== 'redirect' && verdict?.reason !== 'sitemap';
    for (const budget of budgets) budget.finish(isFinal && (isPage || budget === worker.cycleBudget));
    if (download) await download.close();
  }
}
