import { isOutage } from '../../core/retry-on-outage.ts';
import { fetchRobots, hasRobots, robotsTimedOut, startRobots } from '../handlers/robots.ts';
import { fetchTdmFile, needsTdmFile } from '../handlers/tdm-file.ts';
import { deferOrigin } from '../visit/failures.ts';
import { longestWaitMs } from '../visit/request.ts';
import { skipIfFiltered } from '../visit/skip-if-filtered.ts';
import { relink, visitTask } from '../visit/visit.ts';
import { isLastAsset, longestAssetWaitMs } from '../worker/last-assets.ts';
import type { Worker } from '../worker/worker.ts';
import { WHOLE_HOST } from './host-health.ts';
import type { Task } from './host-queue.ts';
import type { LeasedHost } from './leased-host.ts';

/** A host that must wait longer than this is released, so that memory follows the active hosts. */
const LONGEST_LEASED_WAIT_MS = 10_000;
const OUTAGE_WAIT_MS = 1000;
/** A host that has served another's page stays leased this long, since more loads tend to follow. */
const LINGER_MS = 1000;

/** Waits for part or all of `ms`, or gives the host up if that is long. */
async function waitOrLeave(worker: Worker, host: LeasedHost, ms: number): Promise<void> {
  const longestMs = worker.onlyAssets ? longestAssetWaitMs(worker) : LONGEST_LEASED_WAIT_MS;
  if (ms <= longestMs && ms <= longestWaitMs(worker, host)) await host.notifier.wait(ms);
  else if (worker.onlyAssets) leaveWhenDone(worker, host);
  else host.leave();
}

function leaveWhenDone(worker: Worker, host: LeasedHost): void {
  worker.assetHosts.delete(host.name);
  host.leave();
}

async function waitForDelay(worker: Worker, host: LeasedHost): Promise<void> {
  const { waitMs, crawlDelayMs } = host.pace;
  const { maxWait } = worker.rules.settings;
  if (
    waitMs > maxWait &&
    crawlDelayMs > Math.max(maxWait, worker.rules.delayOf(host.name)) &&
    !host.health.deferralOf(WHOLE_HOST)
  ) {
    const detail = `robots.txt asks for ${crawlDelayMs / 1000} s between requests, which is longer than --max-wait`;
    deferOrigin(worker, host, WHOLE_HOST, { reason: 'crawl-delay', detail }, waitMs);
  } else await waitOrLeave(worker, host, waitMs);
}

async function idle(worker: Worker, host: LeasedHost): Promise<void> {
  const { queue } = host;
  const untilRetry = queue.nextRetryAt === null ? null : queue.nextRetryAt - worker.clock.now();
  const lingerMs = host.sideWork > 0 ? LINGER_MS : host.servedOthersAt + LINGER_MS - worker.clock.monotonic();
  if (!worker.onlyLoads && (host.refill || host.isRefilling || queue.hasUncommitted)) {
    host.isWaitingForCommit = true;
    if (host.refill) worker.commitBuffer.commitWithin(host.pace.waitMs / 2);
    const atMostMs = host.asking ? undefined : (untilRetry ?? undefined);
    await host.notifier.wait(atMostMs);
    host.isWaitingForCommit = false;
  } else if (lingerMs > 0) await host.notifier.wait(Math.min(lingerMs, untilRetry ?? lingerMs));
  else if (untilRetry === null) leaveWhenDone(worker, host);
  else await waitOrLeave(worker, host, untilRetry);
}

async function waitIfOutage(host: LeasedHost, error: unknown): Promise<void> {
  if (!isOutage(error)) throw error;
  await host.notifier.wait(OUTAGE_WAIT_MS);
}

/** Returns once the visit has ended, or has begun to render while the host has room for another page. */
async function visitBesideOthers(worker: Worker, host: LeasedHost, task: Task, most: number): Promise<void> {
  host.openVisits++;
  const visit = visitTask(worker, host, task).catch((error: unknown) => waitIfOutage(host, error));
  host.keepWhile(visit.finally(() => host.openVisits--));
  while (!host.failure && (host.openVisits > host.loadingVisits || host.openVisits >= most)) await host.notifier.wait();
}

async function serveTask(worker: Worker, host: LeasedHost, task: Task): Promise<void> {
  // While its visits are tracked to find a URL that kills workers, they go one at a time.
  const most = host.trackedVisitsLeft > 0 ? 1 : (worker.state.revision.steps.renderer?.pagesPerHost ?? 1);
  if (task.outcome !== 'queued') await relink(worker, host, task);
  else if (skipIfFiltered(worker, host, task)) return;
  else if (!hasRobots(worker, host, task.target.origin)) await startRobots(worker, host, task.target);
  else if (host.pace.waitMs > 0) await waitForDelay(worker, host);
  else if (needsTdmFile(worker, host, task)) await fetchTdmFile(worker, host, task);
  else await (most > 1 ? visitBesideOthers(worker, host, task, most) : visitTask(worker, host, task));
}

async function step(worker: Worker, host: LeasedHost): Promise<void> {
  if (worker.onlyLoads) return idle(worker, host);
  const now = worker.clock.now();
  const job = host.robotsFetches[0];
  if (job) return host.pace.waitMs > 0 ? waitOrLeave(worker, host, host.pace.waitMs) : fetchRobots(worker, host, job);
  if (host.asking) {
    // Read the inbox before releasing the host: it may hold the robots.txt result, or a request that this waits for.
    if (host.refill === 'now' || host.isRefilling) return idle(worker, host);
    return host.asking.until <= now ? robotsTimedOut(worker, host) : host.leave();
  }
  if (worker.onlyAssets) host.queue.drop((task) => !isLastAsset(task));
  const task = host.queue.peek(now, host.health.isFailing);
  return task ? serveTask(worker, host, task) : idle(worker, host);
}

/** The one loop that works through a leased host's queue. It ends when the host is to be released. */
export async function serveHost(worker: Worker, host: LeasedHost): Promise<void> {
  while (host.phase === 'active' && !host.failure) {
    try {
      await step(worker, host);
    } catch (error) {
      await waitIfOutage(host, error);
    }
  }
  while (host.sideWork > 0 && !host.failure) await host.notifier.wait();
  if (host.failure) throw host.failure.error;
  host.phase = 'left';
  worker.commitBuffer.commitWithin(0);
}
