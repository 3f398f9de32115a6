import { storableText } from '../../core/text.ts';
import { allowNetFor } from '../../http/address-guard.ts';
import { isFreeToRepeat } from '../../http/failure.ts';
import type { FetchResult } from '../../http/transport.ts';
import { FLAG } from '../../policy/candidate.ts';
import { RETRY_OFFSET } from '../../policy/priority.ts';
import { isRetryable, retryWaitMs } from '../../policy/retry.ts';
import type { VisitContext, VisitOutcome } from '../handler.ts';
import { type DeferralReason, WHOLE_HOST } from '../host/host-health.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { skip } from '../rules/crawl-rules.ts';
import type { Worker } from '../worker/worker.ts';

type FetchFailure = FetchResult & { ok: false };
type Visit = VisitContext & { worker: Worker; host: LeasedHost };

const LOCAL_FAULT_WAIT_MS = 1000;
const LOCAL_FAULT_TRIES = 60;

/** Defers an origin's whole queue, or the host's, in one statement. `forMs` is a pause that the site asked for. */
export function deferOrigin(
  worker: Worker,
  host: LeasedHost,
  origin: string,
  cause: DeferralReason,
  forMs?: number,
): void {
  const deferral = { reason: cause.reason, detail: storableText(cause.detail, 500) };
  const prefix = origin === WHOLE_HOST ? '' : `${origin}/`;
  host.health.markDown(origin, deferral, worker.clock.monotonic(), forMs);
  host.queue.drop((task) => task.outcome === 'queued' && task.url.startsWith(prefix) && !(task.flags & FLAG.bare));
  host.refill = 'now';
  host.touch('state');
  worker.commitBuffer.entries.deferrals.push({ host: host.name, prefix, ...deferral });
}

/** The host waits as for a retry, and the origin is deferred when the retries are used up. No URL is blamed. */
export function originFailed(
  worker: Worker,
  host: LeasedHost,
  origin: string,
  deferral: DeferralReason,
  isFinal: boolean,
): void {
  const { retries, retryDelay } = worker.rules.settings;
  if (host.health.deferralOf(origin)) return;
  const failures = host.health.failed(origin);
  if (isFinal || failures > retries) deferOrigin(worker, host, origin, deferral);
  else host.pace.pause(retryWaitMs(retryDelay, failures));
  host.touch('state');
}

export function describeRefusal(worker: Worker, { kind, detail: address }: FetchFailure): DeferralReason {
  if (kind === 'blocked')
    return { reason: 'blocked', detail: `${address} is blocked by ${worker.rules.blockedAddress(address)}` };
  return {
    reason: 'address',
    detail: `${address} is not a public address; to fetch it, add --allow-net ${allowNetFor(address)}`,
  };
}

/** Deals with a failure that is about reaching the origin and not about the URL. False for any other failure. */
export function handleUnreachable(worker: Worker, host: LeasedHost, origin: string, failure: FetchFailure): boolean {
  const { kind, detail } = failure;
  if (kind === 'address' || kind === 'blocked') {
    const { reason, detail: why } = describeRefusal(worker, failure);
    host.origins.set(origin, { robots: null, expiresAt: 0, isSeeded: false, refusal: skip(reason, why) });
    if (kind === 'address') worker.notify({ level: 'warning', code: 'address-refused', message: `${origin}: ${why}` });
  } else if (kind === 'dns' || kind === 'tls') originFailed(worker, host, origin, { reason: kind, detail }, true);
  else if (kind === 'dns-unavailable') originFailed(worker, host, origin, { reason: 'dns', detail }, false);
  else if (kind === 'tls-alert') originFailed(worker, host, origin, { reason: 'tls', detail }, false);
  else if (kind === 'proxy-login') originFailed(worker, host, origin, { reason: 'proxy', detail }, false);
  else if (kind === 'connect') {
    const isGuess = origin.startsWith('https:') && (host.queue.peek(0, true)?.flags ?? 0) & FLAG.bare;
    originFailed(worker, host, origin, { reason: 'connect', detail }, Boolean(isGuess));
  } else if (kind === 'local') {
    const message = `This machine is short of sockets or file descriptors (${detail}). The crawl goes on more slowly.`;
    worker.notify({ level: 'warning', code: 'short-of-sockets', message });
    if (host.health.failed(origin) > LOCAL_FAULT_TRIES)
      deferOrigin(worker, host, origin, { reason: 'connect', detail });
    else host.pace.pause(LOCAL_FAULT_WAIT_MS);
  } else return isFreeToRepeat(kind);
  return true;
}

export const noSitemap = (detail: string): VisitOutcome => ({ outcome: 'skipped', reason: 'no-sitemap', detail });

export const badResponse = (task: Task, detail: string): VisitOutcome =>
  task.flags & FLAG.guess ? noSitemap(detail) : { outcome: 'failed', reason: 'bad-response', detail };

/** Queues the URL again after a wait, or gives it up when its retries are used. */
export function retryOrGiveUp(
  { rules, clock }: VisitContext,
  task: Task,
  reason: string,
  detail: string,
): VisitOutcome {
  const { retries, retryDelay } = rules.settings;
  const attempts = task.attempts + 1;
  if (task.flags & FLAG.guess) return noSitemap(detail);
  if (attempts > retries) return { outcome: 'dead', reason, detail };
  const queuePosition = Math.ceil(clock.now() + retryWaitMs(retryDelay, attempts)) - RETRY_OFFSET;
  return { outcome: 'queued', detail, queuePosition, misses: task.misses };
}

/** Only first attempts count against the host, or the retries of its few broken pages would look like an outage. */
function blameHostToo(visit: Visit, reason: string, detail: string, status: number | null): VisitOutcome {
  const { worker, host, task } = visit;
  if (task.attempts === 0 && host.health.urlFailed(task.key, status) && !host.health.deferralOf(WHOLE_HOST)) {
    deferOrigin(worker, host, WHOLE_HOST, { reason, detail: `one URL after another failed; the last: ${detail}` });
  }
  const retry = retryOrGiveUp(visit, task, reason, detail);
  // While the site has asked for a long pause or is down, no URL is to blame.
  return retry.outcome === 'dead' && host.health.deferralOf(WHOLE_HOST)
    ? { outcome: 'queued', detail, queuePosition: -RETRY_OFFSET }
    : retry;
}

export function outcomeOfFailure(visit: Visit, failure: FetchFailure): VisitOutcome {
  const detail = storableText(failure.detail, 300);
  if (failure.kind === 'too-large') return { outcome: 'failed', reason: 'too-large', detail };
  if (failure.kind === 'malformed') return badResponse(visit.task, detail);
  return blameHostToo(visit, failure.kind, detail, null);
}

/** A 202 is as a rule a firewall's challenge, which the host's other URLs would get too. */
export function outcomeOfStandIn(visit: Visit, status: number, why: string): VisitOutcome {
  const detail = `the server ${why}`;
  return status === 202
    ? blameHostToo(visit, 'status', detail, status)
    : retryOrGiveUp(visit, visit.task, 'status', detail);
}

/** 410 removes a page at once. One 404 may be a slip, so it takes two cycles running. */
export function outcomeOfStatus(visit: Visit, status: number): VisitOutcome {
  const { task, clock } = visit;
  const detail = `the server answered ${status}`;
  if (isRetryable(status)) return blameHostToo(visit, 'status', detail, status);
  if (task.flags & FLAG.guess) return noSitemap(detail);
  if (task.version === 0 || (status !== 404 && status !== 410)) return { outcome: 'failed', reason: 'status', detail };
  if (status === 410 || task.misses > 0 || task.contentHash === null)
    return { outcome: 'gone', reason: 'status', detail, version: 'remove' };
  return { outcome: 'failed', reason: 'status', detail, misses: 1, nextVisitAt: Math.floor(clock.now()) };
}
