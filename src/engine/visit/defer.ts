import { storableText } from '../../core/text.ts';
import { allowNetFor } from '../../http/address-guard.ts';
import type { FetchResult } from '../../http/transport.ts';
import { FLAG } from '../../policy/candidate.ts';
import { retryWaitMs } from '../../policy/retry.ts';
import { type DeferralReason, WHOLE_HOST } from '../host/host-health.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { skip } from '../rules/crawl-rules.ts';
import type { WorkerState } from '../worker/worker-state.ts';

export type FetchFailure = FetchResult & { ok: false };

const LOCAL_FAULT_WAIT_MS = 1000;
const LOCAL_FAULT_TRIES = 60;

/** Defers an origin's whole queue, or the host's, in one statement. `forMs` is a pause that the site asked for. */
export function deferOrigin(
  worker: WorkerState,
  host: LeasedHost,
  origin: string,
  given: DeferralReason,
  forMs?: number,
): void {
  const deferral = { reason: given.reason, detail: storableText(given.detail, 500) };
  const prefix = origin === WHOLE_HOST ? '' : `${origin}/`;
  host.health.markDown(origin, deferral, worker.clock.monotonic(), forMs);
  host.queue.drop((task) => task.outcome === 'queued' && task.url.startsWith(prefix) && !(task.flags & FLAG.bare));
  host.refill = 'now';
  host.touch('state');
  worker.commitBuffer.entries.deferrals.push({ host: host.name, prefix, ...deferral });
}

/** The host waits as for a retry, and the origin is deferred when the retries are used up. No URL is blamed. */
export function originFailed(
  worker: WorkerState,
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

export function describeRefusal(worker: WorkerState, { kind, detail: address }: FetchFailure): DeferralReason {
  if (kind === 'blocked')
    return { reason: 'blocked', detail: `${address} is blocked by ${worker.rules.blockedAddress(address)}` };
  return {
    reason: 'address',
    detail: `${address} is not a public address; to fetch it, add --allow-net ${allowNetFor(address)}`,
  };
}

/** Deals with a failure that is about reaching the origin and not about the URL. False for any other failure. */
export function handleUnreachable(
  worker: WorkerState,
  host: LeasedHost,
  origin: string,
  failure: FetchFailure,
): boolean {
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
  } else return kind === 'aborted' || kind === 'stale-connection';
  return true;
}
