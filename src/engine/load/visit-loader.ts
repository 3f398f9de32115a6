// The asker's side of a load: the rules that need no lease, the cache, decoding and redirects.
import { once, setMaxListeners } from 'node:events';
import { headerValue } from '../../core/response.ts';
import { formatSize } from '../../core/settings/setting-values.ts';
import { decodeBody, decodedHead } from '../../http/codecs/decode-body.ts';
import { FLAG } from '../../policy/candidate.ts';
import type { HopRequest } from '../../store/frontier/inbox.ts';
import { domainOf, hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import { CUT_SHORT, validatorsOf } from '../handlers/page.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import { recallReply } from '../visit/read-stored.ts';
import { isRedirect } from '../visit/redirect.ts';
import type { Worker } from '../worker/worker.ts';
import type { Loaded, Loader, LoadRequest, LoadResult } from './contract.ts';
import { type Hop, INTERRUPTED, lasting, passing } from './hop.ts';
import { type CachedResult, mayBeShared, suitsAnyRequest } from './reply-cache.ts';
import { sendHop } from './send-hop.ts';

/** Headers that say who we are, or that decide how a reply is sent. */
const CLIENT_HEADER =
  /^(?:user-agent|host|connection|keep-alive|upgrade.*|te|trailer|expect|range|accept-encoding|if-.*|proxy-.*|sec-.*|x-(?:http-)?method(?:-override)?)$/;
const CREDENTIALS = ['authorization', 'cookie'];
/** Common servers refuse a longer request line. */
const MAX_URL_LENGTH = 8192;
/** A seed is bound by blocks and --exclude, and by no rule of scope. */
const AS_SEED = { kind: 'page', depth: 0, flags: FLAG.viaSeed } as const;
const NO_HOST = { name: '' };

interface Step extends Loaded {
  headers: [string, string][];
}

function decode({ url }: ParsedUrl, hop: Hop, maxSize: number): LoadResult {
  if (!hop.ok) return hop;
  const { body, tooLarge, unreadable, damaged } = decodeBody(hop.response, maxSize);
  if (tooLarge) return lasting('too-large', `larger than --max-size ${formatSize(maxSize)}`);
  if (unreadable && !hop.truncated) return lasting('bad-response', 'its compression is damaged or not supported');
  if (damaged || hop.truncated) return passing('reset', CUT_SHORT);
  return { ok: true, url, ...decodedHead(hop.response), body, isCached: false };
}

function conditionsFor(result: LoadResult | undefined): [string, string][] {
  if (!result?.ok || result.status !== 200) return [];
  const { etag, lastModified } = validatorsOf(result);
  const all = Object.entries({ 'if-none-match': etag, 'if-modified-since': lastModified });
  return all.filter((header): header is [string, string] => header[1] !== null);
}

/** Cookies are for the page that was sent them. */
function forOthers(result: LoadResult): LoadResult {
  if (!result.ok) return result;
  const headers = result.headers.filter((_, i, all) => all[i - (i % 2)]?.toLowerCase() !== 'set-cookie');
  return { ...result, headers, isCached: true };
}

/** As in a browser, only 307 and 308 repeat a POST, and credentials stay with their origin. */
function stepAfter({ target, headers, body }: Step, status: number, next: ParsedUrl): Step {
  const repeats = status === 307 || status === 308;
  const isKept = ([name]: [string, string]): boolean =>
    (repeats || !name.startsWith('content-')) && (next.origin === target.origin || !CREDENTIALS.includes(name));
  return { target: next, headers: headers.filter(isKept), body: repeats ? body : undefined };
}

export class VisitLoader implements Loader {
  readonly loaded: Loaded[] = [];
  readonly #worker: Worker;
  readonly #host: LeasedHost | null;
  readonly #domain: string;
  readonly #interruption: AbortController;
  /** One for each load that has not ended. */
  readonly #open = new Set<AbortController>();
  #sending = 0;
  #waitedMs = 0;
  #countedAt = 0;
  #isClosed = false;

  /** Call `close` when the visit ends. `host` is the page's, or null in a worker that only loads. */
  constructor(worker: Worker, host: LeasedHost | null, page: ParsedUrl) {
    this.#worker = worker;
    this.#host = host;
    this.#domain = domainOf(page.hostname);
    this.#interruption = worker.loads.watch();
    this.interrupted.addEventListener('abort', () => this.#withdrawAll());
    if (!host) return;
    host.loadingVisits++;
    host.notifier.notify();
  }

  get interrupted(): AbortSignal {
    return this.#interruption.signal;
  }

  get waitedMs(): number {
    this.#countWait();
    return this.#waitedMs;
  }

  async load(request: LoadRequest): Promise<LoadResult> {
    const { signal } = request;
    if (this.#isClosed || this.interrupted.aborted || signal?.aborted) return INTERRUPTED;
    const withdrawal = new AbortController();
    const withdraw = (): void => withdrawal.abort();
    // Many loads may share the caller's signal, and past ten Node would print a warning.
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener('abort', withdraw);
    this.#countWait();
    this.#open.add(withdrawal);
    try {
      return await this.#follow(request, withdrawal.signal);
    } finally {
      this.#countWait();
      this.#open.delete(withdrawal);
      signal?.removeEventListener('abort', withdraw);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#withdrawAll();
    this.#worker.loads.unwatch(this.#interruption);
    if (this.#host) this.#host.loadingVisits--;
  }

  #withdrawAll(): void {
    for (const withdrawal of this.#open) withdrawal.abort();
  }

  /** Call before `#open` or `#sending` changes. */
  #countWait(): void {
    const now = this.#worker.clock.monotonic();
    if (this.#open.size > 0 && this.#sending === 0) this.#waitedMs += now - this.#countedAt;
    this.#countedAt = now;
  }

  async #follow(request: LoadRequest, signal: AbortSignal): Promise<LoadResult> {
    const { url, body, isShared = false, followsRedirects = true } = request;
    const { maxRedirects, maxSize } = this.#worker.rules.settings;
    const target = parseUrl(url);
    if (!target) return lasting('other-scheme', 'it is no http(s) URL');
    if (body && body.length > maxSize)
      return lasting('too-large', `it sends more than --max-size ${formatSize(maxSize)}`);
    const named = (request.headers ?? []).map(([name, value]): [string, string] => [name.toLowerCase(), value]);
    let step: Step = { target, headers: named.filter(([name]) => !CLIENT_HEADER.test(name)), body };
    for (let hops = 0; ; hops++) {
      if (signal.aborted) return INTERRUPTED;
      const rejection = this.#worker.rules.rejectionOf(step.target, AS_SEED, true);
      if (rejection) return lasting(rejection.reason, rejection.detail);
      if (step.target.url.length > MAX_URL_LENGTH)
        return lasting('trap', `its URL has over ${MAX_URL_LENGTH} characters`);
      this.loaded.push(step);
      const shares = isShared && !step.body && !step.headers.some(([name]) => name === 'authorization');
      const result = await (shares ? this.#fetchShared(step, request, signal) : this.#fetch(step, signal));
      if (!result.ok || !followsRedirects || !isRedirect(result.status)) return result;
      const location = headerValue(result.headers, 'location');
      const next = location === null ? null : parseLocation(location, result.url);
      if (!next) return lasting('bad-response', 'a redirect without an http(s) Location');
      if (hops >= maxRedirects) return lasting('redirect-loop', `more than --max-redirects ${maxRedirects} hops`);
      step = stepAfter(step, result.status, next);
      if (step.body && domainOf(next.hostname) !== domainOf(target.hostname))
        return lasting('scope', `a POST is not sent on to another site, ${next.origin}`);
    }
  }

  #purposeOf({ hostname }: ParsedUrl): HopRequest['purpose'] {
    return domainOf(hostname) === this.#domain ? 'own-site' : 'other-site';
  }

  async #fetch({ target, headers, body }: Step, signal: AbortSignal): Promise<LoadResult> {
    const request = {
      url: target.url,
      headers,
      body: body?.toString('base64') ?? null,
      purpose: this.#purposeOf(target),
    };
    let isSent = false;
    const setSent = (now: boolean): void => {
      this.#countWait();
      this.#sending += Number(now) - Number(isSent);
      isSent = now;
    };
    const hop = await sendHop(this.#worker, this.#host ?? NO_HOST, request, { signal, onSend: () => setSent(true) });
    setSent(false);
    return hop ? decode(target, hop, this.#worker.rules.settings.maxSize) : INTERRUPTED;
  }

  /** The recorded reply as the cache would hold it, with an empty epoch if it must be revalidated. */
  async #recall(
    { target, headers }: Step,
    epoch: string,
    freshForMs = Number.POSITIVE_INFINITY,
  ): Promise<CachedResult | undefined> {
    const { rules, cycle, clock } = this.#worker;
    if (rules.settings.header.length > 0 && this.#purposeOf(target) === 'other-site') return undefined;
    const host = hostOf(target.hostname, rules.settings.politeBy);
    const known = await recallReply(this.#worker, host, target, ({ head }) => head.status === 200);
    if (!known) return undefined;
    const { wire: body, ...head } = known.response;
    const result = forOthers({ ok: true, url: target.url, ...head, body, isCached: true });
    const isCrossOrigin = headers.some(([name, value]) => name === 'origin' && value !== target.origin);
    if (!mayBeShared(result) || !suitsAnyRequest(result, isCrossOrigin)) return undefined;
    const isFresh = known.cycle === cycle.id && clock.now() - known.startedAt < freshForMs;
    return { result, epoch: isFresh ? epoch : '' };
  }

  /** Of the visits that want the same URL, one fetches it, and the others then look in the cache. */
  async #fetchShared(step: Step, { sharedForMs }: LoadRequest, signal: AbortSignal): Promise<LoadResult> {
    const { cycle, state, rules, replyCache } = this.#worker;
    const { sharedFetches } = this.#worker.loads;
    const { target, headers } = step;
    // A reply that was fetched with --header values must not reach another site's page.
    const name = rules.settings.header.length > 0 ? `${this.#purposeOf(target)} ${target.url}` : target.url;
    const period = sharedForMs ? Math.floor(this.#worker.clock.monotonic() / sharedForMs) : '';
    const epoch = `${cycle.id} ${state.revision.number} ${period}`;
    let cached = replyCache.get(name, headers);
    const withdrawn = once(signal, 'abort');
    for (; cached?.epoch !== epoch && sharedFetches.has(name); cached = replyCache.get(name, headers)) {
      await Promise.race([sharedFetches.get(name), withdrawn]);
      if (signal.aborted) return INTERRUPTED;
    }
    if (cached?.epoch === epoch) return cached.result;
    const fetching = async (): Promise<LoadResult> => {
      // A 304 may confirm only what is on record, and the record also has what other workers and visits fetched.
      if (state.revision.steps.recorder) cached = await this.#recall(step, epoch, sharedForMs);
      if (cached?.epoch === epoch) {
        replyCache.set(name, headers, cached);
        return cached.result;
      }
      const conditions = conditionsFor(cached?.result);
      const fresh = await this.#fetch({ ...step, headers: [...headers, ...conditions] }, signal);
      const result = cached && conditions.length > 0 && fresh.ok && fresh.status === 304 ? cached.result : fresh;
      if (mayBeShared(result)) replyCache.set(name, headers, { result: forOthers(result), epoch });
      return result;
    };
    const result = fetching().finally(() => sharedFetches.delete(name));
    sharedFetches.set(name, result);
    return result;
  }
}
