// robots.txt has no row in the queue and no outcome, so a host's loop calls these directly, and not as a handler.
import { MAX_ROBOTS_BYTES } from '../../core/limits.ts';
import { headerValue } from '../../core/response.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import { isFreeToRepeat } from '../../http/failure.ts';
import type { BodyPlan } from '../../http/transport.ts';
import { ALLOW_ALL, parseRobots } from '../../parse/robots/robots.ts';
import { isRetryable } from '../../policy/retry.ts';
import type { RobotsAnswer, RobotsFetch, RobotsMessage } from '../../store/frontier/inbox.ts';
import { ROBOTS_LIFETIME_MS, type StoredRobots } from '../../store/frontier/robots.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { describeRefusal, handleUnreachable, originFailed } from '../visit/failures.ts';
import { isRedirect } from '../visit/redirect.ts';
import { checkSeeded, request } from '../visit/request.ts';
import { describeStandIn, type Received } from '../visit/stand-in.ts';
import type { Worker } from '../worker/worker.ts';

export const MAX_ROBOTS_HOPS = 5;
/** Only the start of a larger file counts. A little more is read, which shows whether the limit cuts a line. */
const MAX_READ_BYTES = MAX_ROBOTS_BYTES + 64 * 1024;
export const ROBOTS_PLAN: BodyPlan = { maxBytes: MAX_READ_BYTES, keepStart: true };
/** How long, besides --timeout, an origin waits for another host to answer a redirect of its robots.txt. */
const ANSWER_WAIT_MS = 60_000;

const unreachable = (origin: string, detail: string, final = false): RobotsAnswer => ({
  origin,
  failure: 'robots-unreachable',
  detail,
  final,
});

export function hasRobots(worker: Worker, host: LeasedHost, origin: string): boolean {
  return (host.origins.get(origin)?.expiresAt ?? 0) > worker.clock.now();
}

function useRobots(host: LeasedHost, stored: StoredRobots): void {
  const { origin, rules, fetchedAt } = stored;
  const isSeeded = host.origins.get(origin)?.isSeeded ?? null;
  host.origins.set(origin, {
    robots: rules,
    stored,
    expiresAt: fetchedAt + ROBOTS_LIFETIME_MS,
    refusal: null,
    isSeeded,
  });
  host.pace.setCrawlDelay(origin, rules.crawlDelayMs);
  if (rules.crawlDelayMs) host.touch('state');
}

/** A pass over the whole site reads robots.txt again. Revisits, which may follow each other closely, do not. */
function isCurrent(worker: Worker, stored: StoredRobots | null): stored is StoredRobots {
  if (!stored || Math.abs(worker.clock.now() - stored.fetchedAt) >= ROBOTS_LIFETIME_MS) return false;
  return stored.cycle === worker.cycle.id || worker.cycle.mode === 'due';
}

/** Loads an origin's rules from the cache or the store. Resolves to whether it now has any. */
export async function useStoredRobots(worker: Worker, host: LeasedHost, origin: string): Promise<boolean> {
  const cached: StoredRobots | null = JSON.parse((await worker.deps.cache.getRobots(origin)) ?? 'null');
  const stored = isCurrent(worker, cached) ? cached : await worker.frontier.rules.robots(origin);
  if (isCurrent(worker, stored)) useRobots(host, stored);
  return hasRobots(worker, host, origin);
}

/** Queues the request for an origin's rules, unless they are stored. */
export async function startRobots(worker: Worker, host: LeasedHost, { origin }: ParsedUrl): Promise<void> {
  if (!(await useStoredRobots(worker, host, origin)))
    host.robotsFetches.push({ origin, asker: host.name, url: `${origin}/robots.txt`, hops: 0 });
}

export function saveRobots(worker: Worker, host: LeasedHost, stored: StoredRobots): void {
  useRobots(host, stored);
  worker.commitBuffer.entries.robots.push(stored);
  if (worker.rules.settings.redis)
    void worker.deps.cache.setRobots(stored.origin, JSON.stringify(stored), ROBOTS_LIFETIME_MS);
}

export function applyAnswer(worker: Worker, host: LeasedHost, answer: RobotsAnswer): void {
  const { origin } = answer;
  if (host.asking?.origin === origin) host.asking = undefined;
  host.touch('state');
  if ('failure' in answer) {
    if (!hasRobots(worker, host, origin))
      originFailed(worker, host, origin, { reason: answer.failure, detail: answer.detail }, answer.final);
    return;
  }
  const stored = { ...answer, host: host.name, fetchedAt: Math.floor(worker.clock.now()), cycle: worker.cycle.id };
  saveRobots(worker, host, stored);
  host.health.reached(origin);
  if (answer.rules.crawlDelayMs) worker.commitBuffer.commitNow();
}

export function receiveMessage(worker: Worker, host: LeasedHost, message: RobotsMessage): void {
  // `errand` is the stored name of a request to fetch one hop of a robots.txt redirect.
  if ('errand' in message) host.robotsFetches.push(message.errand);
  else applyAnswer(worker, host, message.answer);
}

function send(worker: Worker, from: LeasedHost, to: string, message: RobotsMessage): void {
  if (to === from.name) receiveMessage(worker, from, message);
  else {
    worker.commitBuffer.entries.messages.push({ host: to, message });
    worker.commitBuffer.commitWithin(0);
  }
}

export function robotsTimedOut(worker: Worker, host: LeasedHost): void {
  const detail = 'robots.txt redirects to a host that gave no answer in time';
  applyAnswer(worker, host, unreachable(host.asking?.origin ?? '', detail));
}

/** `isSeenByProxy` says that a proxy could read the request, and so may have answered it itself. */
export function answerOf(origin: string, result: Received, isSeenByProxy: boolean): RobotsAnswer {
  const { response, truncated } = result;
  const { status, headers } = response;
  const standIn = describeStandIn(result);
  if (standIn) return unreachable(origin, `robots.txt ${standIn}`);
  // A proxy adds `Via` to what it passes on.
  if (status === 403 && isSeenByProxy && headerValue(headers, 'via') === null)
    return unreachable(origin, 'robots.txt answered 403, which may be the refusal of the proxy and not of the site');
  if (isRetryable(status)) return unreachable(origin, `robots.txt answered ${status}`);
  if (status >= 300) return { origin, status, rules: ALLOW_ALL };
  const { body, damaged, unreadable, tooLarge } = decodeBody(response, MAX_READ_BYTES);
  if (unreadable) return unreachable(origin, 'robots.txt is in a coding that cannot be read');
  const lacksRules = (truncated || damaged) && body.length <= MAX_ROBOTS_BYTES;
  if (lacksRules || (body.length === 0 && tooLarge)) return unreachable(origin, 'robots.txt was cut short or damaged');
  return { origin, status, rules: parseRobots(body) };
}

function follow(worker: Worker, host: LeasedHost, job: RobotsFetch, next: ParsedUrl): void {
  const { politeBy, timeout } = worker.rules.settings;
  const to = hostOf(next.hostname, politeBy);
  if (host.name === job.asker && to !== host.name) {
    host.asking = { origin: job.origin, until: worker.clock.now() + timeout + ANSWER_WAIT_MS };
    host.touch('state');
  }
  send(worker, host, to, { errand: { ...job, url: next.url, hops: job.hops + 1 } });
}

/** Makes one request for a robots.txt. A hop on another host's behalf is exempt from scope and robots.txt, not from blocks. */
export async function fetchRobots(worker: Worker, host: LeasedHost, job: RobotsFetch): Promise<void> {
  const { origin, asker, hops } = job;
  const target = parseUrl(job.url) as ParsedUrl;
  const reply = (answer: RobotsAnswer): void => send(worker, host, asker, { answer });
  // A load may have fetched the file meanwhile.
  const isWithdrawn = (): boolean => hops === 0 && hasRobots(worker, host, origin);
  if (isWithdrawn()) return void host.robotsFetches.shift();
  const obstacle = worker.rules.blocked(target) ?? host.health.deferralOf(target.origin);
  if (obstacle) {
    host.robotsFetches.shift();
    return reply(unreachable(origin, `robots.txt at ${target.url} cannot be fetched: ${obstacle.detail}`, true));
  }
  await checkSeeded(worker, host, target);
  const result = (
    await request(worker, host, {
      target,
      key: null,
      purpose: 'robots',
      headers: [],
      plan: () => ROBOTS_PLAN,
      isWithdrawn,
    })
  )?.result;
  if (!result || (!result.ok && isFreeToRepeat(result.kind))) return;
  host.robotsFetches.shift();
  if (!result.ok) {
    if (hops === 0 && handleUnreachable(worker, host, origin, result)) return;
    const isRefused = result.kind === 'address' || result.kind === 'blocked';
    const detail = isRefused ? describeRefusal(worker, result).detail : result.detail;
    return reply(unreachable(origin, `${target.url}: ${detail}`, isRefused));
  }
  const location = isRedirect(result.response.status) ? headerValue(result.response.headers, 'location') : null;
  const next = location === null ? null : parseLocation(location, target.url);
  if (next && hops < MAX_ROBOTS_HOPS) return follow(worker, host, job, next);
  const answer = answerOf(origin, result, worker.transport.isSeenByProxy(target.url));
  reply(answer);
  // A redirect that ends at this origin's own robots.txt answers for this origin too.
  const isAlsoOwn = !next && target.origin !== origin && target.path === '/robots.txt';
  if (isAlsoOwn && 'rules' in answer) applyAnswer(worker, host, { ...answer, origin: target.origin });
}
