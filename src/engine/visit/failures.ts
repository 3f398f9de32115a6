import { storableText } from '../../core/text.ts';
import { FLAG } from '../../policy/candidate.ts';
import { RETRY_OFFSET } from '../../policy/priority.ts';
import { isRetryable, retryWaitMs } from '../../policy/retry.ts';
import { WHOLE_HOST } from '../host/host-health.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { deferOrigin, type FetchFailure } from './defer.ts';
import type { VisitOutcome } from './finish.ts';

export const noSitemap = (detail: string): VisitOutcome => ({ outcome: 'skipped', reason: 'no-sitemap', detail });

/** Queues the URL again after a wait, or gives it up when its retries are used. */
export function retryOrGiveUp(worker: WorkerState, task: Task, reason: string, detail: string): VisitOutcome {
  const { retries, retryDelay } = worker.rules.settings;
  const attempts = task.attempts + 1;
  if (task.flags & FLAG.guess) return noSitemap(detail);
  if (attempts > retries) return { outcome: 'dead', reason, detail };
  const place = Math.ceil(worker.clock.now() + retryWaitMs(retryDelay, attempts)) - RETRY_OFFSET;
  return { outcome: 'queued', detail, place, misses: task.misses };
}

/** Only first attempts count against the host, or the retries of its few broken pages would look like an outage. */
function blameHostToo(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  reason: string,
  detail: string,
  status: number | null,
): VisitOutcome {
  if (task.attempts === 0 && host.health.streak.add(task.key, status) && !host.health.deferralOf(WHOLE_HOST)) {
    deferOrigin(worker, host, WHOLE_HOST, { reason, detail: `one URL after another failed; the last: ${detail}` });
  }
  const verdict = retryOrGiveUp(worker, task, reason, detail);
  // While the site has asked for a long pause or is down, no URL is to blame.
  return verdict.outcome === 'dead' && host.health.deferralOf(WHOLE_HOST)
    ? { outcome: 'queued', detail, place: -RETRY_OFFSET }
    : verdict;
}

export function outcomeOfFailure(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  failure: FetchFailure,
): VisitOutcome {
  const detail = storableText(failure.detail, 300);
  if (failure.kind === 'too-large') return { outcome: 'failed', reason: 'too-large', detail };
  if (failure.kind === 'malformed')
    return task.flags & FLAG.guess ? noSitemap(detail) : { outcome: 'failed', reason: 'bad-response', detail };
  return blameHostToo(worker, host, task, failure.kind, detail, null);
}

/** A 202 is as a rule a firewall's challenge, which the host's other URLs would get too. */
export function verdictOfStandIn(
  worker: WorkerState,
  host: LeasedHost,
  task: Task,
  status: number,
  why: string,
): VisitOutcome {
  const detail = `the server ${why}`;
  return status === 202
    ? blameHostToo(worker, host, task, 'status', detail, status)
    : retryOrGiveUp(worker, task, 'status', detail);
}

/** 410 removes a page at once. One 404 may be a slip, so it takes two cycles running. */
export function outcomeOfStatus(worker: WorkerState, host: LeasedHost, task: Task, status: number): VisitOutcome {
  const detail = `the server answered ${status}`;
  if (isRetryable(status)) return blameHostToo(worker, host, task, 'status', detail, status);
  if (task.flags & FLAG.guess) return noSitemap(detail);
  if (task.version === 0 || (status !== 404 && status !== 410)) return { outcome: 'failed', reason: 'status', detail };
  if (status === 410 || task.misses > 0 || task.contentHash === null)
    return { outcome: 'gone', reason: 'status', detail, version: 'remove' };
  return { outcome: 'failed', reason: 'status', detail, misses: 1, nextVisitAt: Math.floor(worker.clock.now()) };
}
