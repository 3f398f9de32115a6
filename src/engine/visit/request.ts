import { headerValue, headerValues, type RawResponse, type ResponseHead } from '../../core/response.ts';
import { storableText } from '../../core/text.ts';
import { CookieJar } from '../../http/cookie-jar.ts';
import type { BodyPlan, FailureKind, FetchResult, Protocol } from '../../http/transport.ts';
import { retryAfterMs } from '../../policy/pace.ts';
import { domainOf, hostOf, isAddress } from '../../url/host.ts';
import { type ParsedUrl, parseUrl } from '../../url/parse-url.ts';
import { inScope, scopeEntryOf, siteOf } from '../../url/scope.ts';
import { WHOLE_HOST } from '../host/host-health.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { Purpose, Transcript } from '../recorder.ts';
import type { CrawlRules } from '../rules/crawl-rules.ts';
import type { Worker } from '../worker/worker.ts';
import { deferOrigin } from './failures.ts';

interface Request {
  target: ParsedUrl;
  /** Null for a request that has no row, such as robots.txt. */
  key: string | null;
  purpose: Purpose;
  headers: [string, string][];
  /** Sent by POST. */
  body?: Buffer;
  /** Asked about 2xx replies only, unless `readsAnyBody`. No other body is read. */
  plan(head: ResponseHead): BodyPlan;
  readsAnyBody?: boolean;
  /** It is made for a page of another site, which must not act or read with --header values. */
  isForOtherSite?: boolean;
  /** The caller has not waited out the host's delay. */
  waitsForDelay?: boolean;
  /** Asked until the request is sent. Notify the host when it becomes true. */
  isWithdrawn?(): boolean;
  onSend?: (() => void) | undefined;
}

export interface Exchange {
  result: FetchResult;
  startedAt: number;
  /** Whether the reply changed the site's cookies. */
  newCookie: boolean;
  /** Only if there is a `Recorder`, and the site answered. */
  transcript?: Transcript;
}

const SKIP: BodyPlan = { skip: true };
const BODY_FAILURES: readonly FailureKind[] = ['timeout', 'reset', 'too-large', 'malformed'];

/** A reply as a result, where nothing is known of its request. */
export function resultOf(response: RawResponse, protocol: Protocol = 'http/1.1'): FetchResult & { ok: true } {
  const unknown = { protocol, requestHead: '', address: null };
  return { ok: true, ...unknown, response, bytes: response.wire.length, skipped: false, truncated: false };
}

async function getsHeaders(worker: Worker, target: ParsedUrl): Promise<boolean> {
  const site = siteOf(target.hostname);
  const { all, byHttp, lacksSchemes } = await worker.frontier.rules.seededScopes(site);
  if (!inScope(target, 'site', all)) return false;
  if (target.url.startsWith('https:') || inScope(target, 'site', byHttp)) return true;
  if (lacksSchemes) {
    const { politeBy } = worker.rules.settings;
    const urls = await worker.frontier.rules.httpSeeds([hostOf(site, politeBy), hostOf(`www.${site}`, politeBy)]);
    if (urls.some((url) => inScope(target, 'site', [scopeEntryOf(parseUrl(url) as ParsedUrl)]))) return true;
  }
  const message = `--header values are not sent to ${target.origin}, which is not encrypted. To send them, add ${target.origin}/ as a seed.`;
  worker.notify({ level: 'warning', code: 'header-withheld', message });
  return false;
}

/** Finds out whether --header values go to this origin: it is on a seed's site, and no less secure than that seed. */
export async function checkSeeded(worker: Worker, host: LeasedHost, target: ParsedUrl): Promise<void> {
  const origin = host.origins.get(target.origin) ?? { robots: null, expiresAt: 0, refusal: null, isSeeded: null };
  host.origins.set(target.origin, origin);
  if (worker.rules.settings.header.length > 0) origin.isSeeded ??= await getsHeaders(worker, target);
}

const cookieName = (pair: string): string | undefined => pair.split('=')[0];

function headersFor(
  worker: Worker,
  host: LeasedHost,
  { target, headers, isForOtherSite }: Request,
): [string, string][] {
  const { header } = worker.rules.settings;
  let all = [...headers];
  if (header.length > 0 && !isForOtherSite && host.origins.get(target.origin)?.isSeeded) {
    const isGiven = (name: string): boolean => header.some((line) => line.toLowerCase().startsWith(`${name}:`));
    all = all.filter(([name]) => !isGiven(name));
    for (const line of header) all.push([line.slice(0, line.indexOf(':')), line.slice(line.indexOf(':') + 2)]);
  }
  const cookie = worker.jars.get(domainOf(target.hostname))?.headerFor(target.url);
  if (!cookie) return all;
  const existing = all.find(([name]) => name.toLowerCase() === 'cookie');
  if (!existing) return [...all, ['Cookie', cookie]];
  // A page passes on the cookies that it was sent, which the jar may have newer. A --header value stays whole.
  const inJar = new Set(cookie.split('; ').map(cookieName));
  const given = existing[1].split('; ').filter((pair) => !headers.includes(existing) || !inJar.has(cookieName(pair)));
  const merged = [...given, cookie].join('; ');
  return all.map((each) => (each === existing ? [each[0], merged] : each));
}

function storeCookies(worker: Worker, target: ParsedUrl, head: ResponseHead): boolean {
  const values = headerValues(head.headers, 'set-cookie');
  if (values.length === 0) return false;
  const site = domainOf(target.hostname);
  const jar = worker.jars.get(site) ?? new CookieJar();
  worker.jars.set(site, jar);
  return jar.accept(target.url, values);
}

/** Returns the pause that the site asked for, if any. */
function honourRetryAfter(worker: Worker, host: LeasedHost, { status, headers }: ResponseHead): number | null {
  const pauseMs =
    status < 300 && status !== 202
      ? null
      : retryAfterMs(headerValue(headers, 'retry-after'), headerValue(headers, 'date'), worker.clock.now());
  if (pauseMs === null) return null;
  host.pace.pause(pauseMs);
  worker.commitBuffer.commitNow();
  if (pauseMs <= worker.rules.settings.maxWait) return pauseMs;
  const detail = `the site asked for a pause until ${new Date(worker.clock.now() + pauseMs).toISOString()}`;
  deferOrigin(worker, host, WHOLE_HOST, { reason: 'retry-after', detail }, pauseMs);
  return pauseMs;
}

function learnFrom(worker: Worker, host: LeasedHost, result: FetchResult, durationMs: number): void {
  const head = result.ok ? result.response : result.head;
  const before = host.pace.delayMs;
  const showsHealth = result.ok || result.kind === 'timeout';
  host.pace.requestEnded(showsHealth ? { status: head?.status ?? null, durationMs } : null);
  // Whoever takes the host over after a crash must know of a longer delay. Under load a reply only seems slow.
  if (host.pace.delayMs > before && (!worker.state.saturated || (head?.status ?? 0) >= 400))
    worker.commitBuffer.commitNow();
  host.touch();
}

/** What went wrong in an attempt. A pause is noted, so that shortening the host's delay does not cut it short. */
function errorOf(result: FetchResult, pauseMs: number | null): string | null {
  const truncation = result.ok && result.truncated ? 'truncated' : null;
  const error = result.ok ? truncation : storableText(`${result.kind}: ${result.detail}`, 300);
  if (pauseMs === null) return error;
  return `${error === null ? '' : `${error}; `}Retry-After: ${Math.ceil(pauseMs / 1000)} s`;
}

/** A result whose body only the recorder asked for, as it would have been without. What that body does fails nothing. */
function asUnread(result: FetchResult): FetchResult {
  const wire = Buffer.alloc(0);
  if (result.ok) return { ...result, response: { ...result.response, wire }, skipped: true, truncated: false };
  if (!result.head || !BODY_FAILURES.includes(result.kind)) return result;
  return { ...resultOf({ ...result.head, wire }, result.protocol), bytes: result.bytes, skipped: true };
}

/** A request that would have to wait longer for its host is not waited for. */
export const longestWaitMs = ({ rules }: Worker, host: LeasedHost): number =>
  rules.settings.maxWait + rules.delayOf(host.name);

async function waitForDelay(worker: Worker, host: LeasedHost, wanted: Request): Promise<void> {
  const isWanted = (): boolean => (wanted.waitsForDelay || host.phase === 'active') && !wanted.isWithdrawn?.();
  while (isWanted() && host.pace.waitMs > 0 && host.pace.waitMs <= longestWaitMs(worker, host))
    await host.notifier.wait(host.pace.waitMs);
}

/**
 * Every request goes through here: any kind of URL, robots.txt, redirect hops, retries and loads. A host's requests
 * take turns. Null means that nothing was sent, or that the reply does not count: the caller should start over.
 */
export async function request(worker: Worker, host: LeasedHost, wanted: Request): Promise<Exchange | null> {
  const { rules } = worker;
  const mustQueue = !host.requestLock.tryTake();
  if (mustQueue) await host.requestLock.take();
  try {
    // One that had to queue waits for the delay here, or a host that is busy with loads would never be ready for it.
    if (mustQueue || wanted.waitsForDelay) await waitForDelay(worker, host, wanted);
    return await requestInTurn(worker, host, wanted, rules);
  } finally {
    host.requestLock.give();
  }
}

/** `rules` are those that allowed the request. */
async function requestInTurn(
  worker: Worker,
  host: LeasedHost,
  wanted: Request,
  rules: CrawlRules,
): Promise<Exchange | null> {
  const { target, key, body, purpose } = wanted;
  const { recorder } = worker.state.revision.steps;
  let isOnlyRecorded = false;
  const plan = (head: ResponseHead): BodyPlan => {
    const own = head.status < 300 || wanted.readsAnyBody ? wanted.plan(head) : SKIP;
    const chosen = recorder && 'skip' in own ? recorder.planUnread(head, purpose) : own;
    isOnlyRecorded = 'skip' in own && !('skip' in chosen);
    return chosen;
  };
  const { clock, transport, lease } = worker;
  const proxy = transport.proxyFor(target.url);
  const sharesAddress = proxy === null && !isAddress(target.hostname);
  const address = sharesAddress ? await transport.addressOf(target.hostname) : null;
  const releaseLimiter = await worker.limiter.enter(address, host.priority(rules));
  const isAllowed = (): boolean =>
    !worker.state.stopping && !worker.state.paused && worker.rules === rules && lease.holds && !wanted.isWithdrawn?.();
  if (!isAllowed() || !worker.mayFetch || host.pace.waitMs > 0) {
    releaseLimiter();
    return null;
  }
  let startedAt = clock.now();
  let began = clock.monotonic();
  const maySend = (): boolean => {
    startedAt = clock.now();
    began = clock.monotonic();
    if (!isAllowed()) return false;
    wanted.onSend?.();
    return true;
  };
  const headers = headersFor(worker, host, wanted);
  const fetched = await transport.fetch({ url: target.url, headers, body, plan, maySend, signal: lease.signal });
  releaseLimiter();
  const result = isOnlyRecorded ? asUnread(fetched) : fetched;
  if (!result.ok && result.kind === 'aborted' && !result.sent) return null;

  const durationMs = Math.floor(clock.monotonic() - began);
  const isOurOutage = proxy !== null && (await worker.proxy?.isToBlame(proxy, result));
  if (isOurOutage && !result.ok && !result.sent) return null;
  const head = result.ok ? result.response : result.head;
  const wasRefused = !result.ok && (result.kind === 'address' || result.kind === 'blocked');
  if (!wasRefused) learnFrom(worker, host, result, durationMs);
  const pauseMs = head && honourRetryAfter(worker, host, head);
  const attempt = {
    host: host.name,
    key,
    url: target.url,
    cycle: worker.cycle.id,
    startedAt: Math.floor(startedAt),
    durationMs,
    sent: Number(result.ok || result.sent),
    status: head?.status ?? null,
    error: errorOf(result, pauseMs),
    bytes: result.bytes,
  };
  worker.commitBuffer.entries.attempts.push(attempt);
  for (const observer of worker.deps.observers) observer.requested?.(attempt);
  // An answer that comes after its URL was blocked is dropped, or it could be stored after a purge.
  if (worker.rules !== rules && worker.rules.blocked(target)) return null;
  if (isOurOutage) return null;
  const newCookie = head !== null && storeCookies(worker, target, head);
  const exchange = { result, startedAt: attempt.startedAt, newCookie };
  if (!recorder || !result.ok) return exchange;
  const transcript = {
    ...{ purpose, host: host.name, target, cycle: attempt.cycle, startedAt: attempt.startedAt, body },
    ...(fetched.ok ? { result: fetched, failure: null } : { result, failure: fetched }),
  };
  if (key === null) recorder.record(transcript, worker.commitBuffer);
  return { ...exchange, transcript };
}
