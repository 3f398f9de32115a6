import { MAX_ROBOTS_BYTES } from '../../core/limits.ts';
import { headerValue, type ResponseHead } from '../../core/response.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import type { BodyPlan, FetchResult } from '../../http/transport.ts';
import { ALLOW_ALL, parseRobots } from '../../parse/robots/robots.ts';
import { isRetryable } from '../../policy/retry.ts';
import type { Message, RobotsAnswer, RobotsFetch } from '../../store/frontier/inbox.ts';
import { ROBOTS_LIFETIME_MS, readRobots, type StoredRobots } from '../../store/frontier/robots.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { WorkerState } from '../worker/worker-state.ts';
import { describeRefusal, handleUnreachable, originFailed } from './defer.ts';
import { isRedirect } from './redirect.ts';
import { request } from './request.ts';
import { checkSeeded } from './seeded.ts';
import { describeStandIn } from './stand-in.ts';

const MAX_HOPS = 5;
/** Only the start of a larger file counts. A little more is read, which shows whether the limit cuts a line. */
const MAX_READ_BYTES = MAX_ROBOTS_BYTES + 64 * 1024;
/** How long, besides --timeout, an origin waits for another host to answer a redirect of its robots.txt. */
const ANSWER_WAIT_MS = 60_000;

const planRobots = ({ status }: ResponseHead): BodyPlan =>
  status < 300 ? { maxBytes: MAX_READ_BYTES, keepStart: true } : { skip: true };

const unreachable = (origin: string, detail: string, final = false): RobotsAnswer => ({
  origin,
  failure: 'robots-unreachable',
  detail,
  final,
});

export function hasRobots(worker: WorkerState, host: LeasedHost, origin: string): boolean {
  return (host.origins.get(origin)?.expiresAt ?? 0) > worker.clock.now();
}

function adopt(host: LeasedHost, { origin, rules, fetchedAt }: StoredRobots): void {
  const isSeeded = host.origins.get(origin)?.isSeeded ?? null;
  host.origins.set(origin, { robots: rules, expiresAt: fetchedAt + ROBOTS_LIFETIME_MS, refusal: null, isSeeded });
  host.pace.setCrawlDelay(origin, rules.crawlDelayMs);
  if (rules.crawlDelayMs) host.touch('state');
}

/** A pass over the whole site reads robots.txt again. Revisits, which may follow each other closely, do not. */
function isCurrent(worker: WorkerState, kept: StoredRobots | null): kept is StoredRobots {
  if (!kept || Math.abs(worker.clock.now() - kept.fetchedAt) >= ROBOTS_LIFETIME_MS) return false;
  return kept.cycle === worker.cycle.id || worker.cycle.mode === 'due';
}

/** Loads an origin's rules from the cache or the store, or else sets the errand that fetches them. */
export async function startRobots(worker: WorkerState, host: LeasedHost, { origin }: ParsedUrl): Promise<void> {
  const cached: StoredRobots | null = JSON.parse((await worker.deps.cache.getRobots(origin)) ?? 'null');
  const kept = isCurrent(worker, cached) ? cached : await readRobots(worker.db, origin);
  if (isCurrent(worker, kept)) adopt(host, kept);
  else if (!hasRobots(worker, host, origin))
    host.robotsFetches.push({ origin, asker: host.name, url: `${origin}/robots.txt`, hops: 0 });
}

function applyAnswer(worker: WorkerState, host: LeasedHost, answer: RobotsAnswer): void {
  const { origin } = answer;
  if (host.asking?.origin === origin) host.asking = undefined;
  host.touch('state');
  if ('failure' in answer) {
    if (!hasRobots(worker, host, origin))
      originFailed(worker, host, origin, { reason: answer.failure, detail: answer.detail }, answer.final);
    return;
  }
  const kept = { ...answer, host: host.name, fetchedAt: Math.floor(worker.clock.now()), cycle: worker.cycle.id };
  adopt(host, kept);
  host.health.reached(origin);
  worker.commitBuffer.entries.robots.push(kept);
  if (answer.rules.crawlDelayMs) worker.commitBuffer.commitNow();
  if (worker.rules.settings.redis) void worker.deps.cache.setRobots(origin, JSON.stringify(kept), ROBOTS_LIFETIME_MS);
}

export function receiveMessage(worker: WorkerState, host: LeasedHost, message: Message): void {
  if ('errand' in message) host.robotsFetches.push(message.errand);
  else applyAnswer(worker, host, message.answer);
}

function send(worker: WorkerState, from: LeasedHost, to: string, message: Message): void {
  if (to === from.name) receiveMessage(worker, from, message);
  else {
    worker.commitBuffer.entries.messages.push({ host: to, message });
    worker.commitBuffer.commitWithin(0);
  }
}

export function robotsTimedOut(worker: WorkerState, host: LeasedHost): void {
  applyAnswer(
    worker,
    host,
    unreachable(host.asking?.origin ?? '', 'robots.txt redirects to a host that gave no answer in time'),
  );
}

function answerOf(origin: string, result: FetchResult & { ok: true }, isSeenByProxy: boolean): RobotsAnswer {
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

function follow(worker: WorkerState, host: LeasedHost, errand: RobotsFetch, next: ParsedUrl): void {
  const { politeBy, timeout } = worker.rules.settings;
  const to = hostOf(next.hostname, politeBy);
  if (host.name === errand.asker && to !== host.name) {
    host.asking = { origin: errand.origin, until: worker.clock.now() + timeout + ANSWER_WAIT_MS };
    host.touch('state');
  }
  send(worker, host, to, { errand: { ...errand, url: next.url, hops: errand.hops + 1 } });
}

/** Makes one request for a robots.txt. A hop on another host's behalf is exempt from scope and robots.txt, not from blocks. */
export async function fetchRobots(worker: WorkerState, host: LeasedHost, errand: RobotsFetch): Promise<void> {
  const { origin, asker, hops } = errand;
  const target = parseUrl(errand.url) as ParsedUrl;
  const reply = (answer: RobotsAnswer): void => send(worker, host, asker, { answer });
  const obstacle = worker.rules.blocked(target) ?? host.health.deferralOf(target.origin);
  if (obstacle) {
    host.robotsFetches.shift();
    return reply(unreachable(origin, `robots.txt at ${target.url} cannot be fetched: ${obstacle.detail}`, true));
  }
  await checkSeeded(worker, host, target);
  const exchange = await request(worker, host, { target, key: null, headers: [], plan: planRobots });
  if (!exchange) return;
  const { result } = exchange;
  if (!result.ok && (result.kind === 'aborted' || result.kind === 'stale-connection')) return;
  host.robotsFetches.shift();
  if (!result.ok) {
    if (hops === 0 && handleUnreachable(worker, host, origin, result)) return;
    const isRefused = result.kind === 'address' || result.kind === 'blocked';
    const detail = isRefused ? describeRefusal(worker, result).detail : result.detail;
    return reply(unreachable(origin, `${target.url}: ${detail}`, isRefused));
  }
  const location = isRedirect(result.response.status) ? headerValue(result.response.headers, 'location') : null;
  const next = location === null ? null : parseLocation(location, target.url);
  if (next && hops < MAX_HOPS) return follow(worker, host, errand, next);
  const answer = answerOf(origin, result, worker.proxy !== null && target.url.startsWith('http:'));
  reply(answer);
  const isAlsoOwn = !next && target.origin !== origin && target.path === '/robots.txt';
  if (isAlsoOwn && 'rules' in answer) applyAnswer(worker, host, { ...answer, origin: target.origin });
}
