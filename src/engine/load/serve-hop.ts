// The lease owner's side of a load: one request to a host that this worker has leased, robots.txt first.

import { headerValue } from '../../core/response.ts';
import { formatSize } from '../../core/settings/setting-values.ts';
import { isFreeToRepeat } from '../../http/failure.ts';
import type { BodyPlan, FailureKind, FetchResult } from '../../http/transport.ts';
import type { HopRequest } from '../../store/frontier/inbox.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import { answerOf, applyAnswer, hasRobots, MAX_ROBOTS_HOPS, ROBOTS_PLAN, useStoredRobots } from '../handlers/robots.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { describeDisallowed } from '../rules/crawl-rules.ts';
import { describeRefusal } from '../visit/failures.ts';
import { isRedirect } from '../visit/redirect.ts';
import { checkSeeded, longestWaitMs, request } from '../visit/request.ts';
import type { Worker } from '../worker/worker.ts';
import type { LoadRefusal } from './contract.ts';
import { type Hop, type HopOptions, lasting, passing } from './hop.ts';

const LASTING_FAILURES: readonly string[] = ['dns', 'tls', 'too-large'] satisfies FailureKind[];
/** For this long, an origin whose robots.txt failed for a lasting reason is not asked again. */
const LASTING_FAILURE_MS = 600_000;
const ROBOTS_POLL_MS = 50;

/** For robots.txt, whose redirects may lead to any host. */
type SendHop = (worker: Worker, from: LeasedHost, request: HopRequest, options: HopOptions) => Promise<Hop | null>;

const failed = (reason: string, detail: string): LoadRefusal =>
  (LASTING_FAILURES.includes(reason) ? lasting : passing)(reason, detail);

function hopOf(worker: Worker, result: FetchResult): Hop {
  if (result.ok) return { ok: true, response: result.response, bytes: result.bytes, truncated: result.truncated };
  const { kind, detail } = result;
  if (kind === 'address' || kind === 'blocked') return lasting(kind, describeRefusal(worker, result).detail);
  if (kind === 'too-large') return lasting(kind, `larger than --max-size ${formatSize(worker.rules.settings.maxSize)}`);
  return kind === 'malformed' ? lasting('bad-response', detail) : failed(kind, detail);
}

/** Null when the origin now has its rules, or the lookup was interrupted. */
async function fetchRules(
  worker: Worker,
  host: LeasedHost,
  origin: string,
  signal: AbortSignal,
  send: SendHop,
): Promise<LoadRefusal | null> {
  // The host's loop may be about to ask for the same file.
  while (host.phase === 'active' && host.robotsFetches.some((job) => job.origin === origin && job.hops === 0))
    await host.notifier.wait(ROBOTS_POLL_MS);
  if (await useStoredRobots(worker, host, origin)) return null;
  for (let [url, hops] = [`${origin}/robots.txt`, 0]; ; hops++) {
    const hop = await send(worker, host, { url, headers: [], body: null, purpose: 'robots' }, { signal });
    if (!hop) return null;
    if (!hop.ok) return { ...hop, detail: `${url}: ${hop.detail}` };
    const location = isRedirect(hop.response.status) ? headerValue(hop.response.headers, 'location') : null;
    const next = location === null ? null : parseLocation(location, url);
    if (next && hops < MAX_ROBOTS_HOPS) {
      url = next.url;
      continue;
    }
    const answer = answerOf(origin, { ...hop, skipped: false }, worker.transport.isSeenByProxy(url));
    if ('failure' in answer) return passing(answer.failure, answer.detail);
    applyAnswer(worker, host, answer);
    return null;
  }
}

/** All loads for an origin share one lookup for its rules. A failure is remembered, since no URL's retries pace it. */
async function findRules(worker: Worker, host: LeasedHost, origin: string, send: SendHop): Promise<LoadRefusal | null> {
  const { robotsLookups, robotsFailures } = worker.loads;
  const name = `${worker.state.revision.number} ${origin}`;
  const known = robotsFailures.get(name);
  if (known && known.until > worker.clock.monotonic()) return known.refusal;
  const shared = robotsLookups.get(origin);
  if (shared) return shared;
  const interruption = worker.loads.watch();
  const lookup = fetchRules(worker, host, origin, interruption.signal, send);
  robotsLookups.set(origin, lookup);
  try {
    const refusal = await lookup;
    const forMs = refusal?.isPassing ? worker.rules.settings.retryDelay : LASTING_FAILURE_MS;
    if (refusal) robotsFailures.set(name, { refusal, until: worker.clock.monotonic() + forMs });
    return refusal;
  } finally {
    robotsLookups.delete(origin);
    worker.loads.unwatch(interruption);
  }
}

function obstacleTo(worker: Worker, host: LeasedHost, target: ParsedUrl): LoadRefusal | null {
  const rejection = worker.rules.blocked(target) ?? host.origins.get(target.origin)?.refusal;
  if (rejection) return lasting(rejection.reason, rejection.detail);
  // Like a new run, a guest tries a deferred host again. A pause that the site asked for is part of the wait below.
  const deferral = !worker.onlyLoads && host.health.deferralOf(target.origin);
  if (deferral) return failed(deferral.reason, deferral.detail);
  const { waitMs, delayMs } = host.pace;
  if (waitMs <= longestWaitMs(worker, host)) return null;
  const detail = `${host.name} takes no request for ${Math.ceil(waitMs / 1000)} s, which is longer than --max-wait`;
  return passing(waitMs > delayMs + 1 ? 'retry-after' : 'crawl-delay', detail);
}

/** Null when it was withdrawn. A failure defers nothing: the host's own URLs decide whether it counts as down. */
export async function serveHop(
  worker: Worker,
  host: LeasedHost,
  { url, headers, body, purpose }: HopRequest,
  { signal, onSend }: HopOptions,
  send: SendHop,
): Promise<Hop | null> {
  const target = parseUrl(url) as ParsedUrl;
  const { origin } = target;
  while (!signal.aborted) {
    await checkSeeded(worker, host, target);
    const obstacle = obstacleTo(worker, host, target);
    if (obstacle) return obstacle;
    if (purpose !== 'robots') {
      const robots = hasRobots(worker, host, origin) ? host.origins.get(origin)?.robots : null;
      const line = robots && describeDisallowed(robots, target);
      const refusal = robots ? line && lasting('robots', line) : await findRules(worker, host, origin, send);
      if (refusal) return refusal;
      if (!robots) continue;
    }
    const plan = (): BodyPlan => (purpose === 'robots' ? ROBOTS_PLAN : { maxBytes: worker.rules.settings.maxSize });
    const exchange = await request(worker, host, {
      ...{ target, key: null, headers, plan, onSend },
      ...(body !== null && { body: Buffer.from(body, 'base64') }),
      purpose: purpose === 'robots' ? 'robots' : 'load',
      readsAnyBody: purpose !== 'robots',
      isForOtherSite: purpose === 'other-site',
      waitsForDelay: true,
      isWithdrawn: () => signal.aborted,
    });
    const result = exchange?.result;
    if (result && (result.ok || !isFreeToRepeat(result.kind))) return hopOf(worker, result);
  }
  return null;
}
