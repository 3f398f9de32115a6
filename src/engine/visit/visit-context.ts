import type { Clock } from '../../core/clock.ts';
import type { Notify } from '../../core/notice.ts';
import { headerValue, type RawResponse, type ResponseHead } from '../../core/response.ts';
import { URL_KINDS, type UrlKind } from '../../core/url-kinds.ts';
import { decodeBody } from '../../http/codecs/decode-body.ts';
import type { BodyPlan } from '../../http/transport.ts';
import type { PageSignal } from '../../parse/opt-outs/page-signals.ts';
import type { SiteSignals } from '../../parse/opt-outs/refusals.ts';
import type { Candidate } from '../../policy/candidate.ts';
import { hostOf } from '../../url/host.ts';
import { type ParsedUrl, parseLocation, parseUrl } from '../../url/parse-url.ts';
import { hasRoute, withRouteOf } from '../../url/routes.ts';
import type { FoundLink, PendingWrites } from '../commit/commit-buffer.ts';
import {
  type Content,
  type HandlerResult,
  type PageStep,
  type Renderer,
  type ResourceRequest,
  type RowType,
  TRY_AGAIN,
  type VisitContext,
  type VisitOutcome,
} from '../handler.ts';
import { readDocument } from '../handlers/document.ts';
import { validatorsOf } from '../handlers/page.ts';
import type { Task } from '../host/host-queue.ts';
import type { LeasedHost } from '../host/leased-host.ts';
import type { Loaded, Loader } from '../load/contract.ts';
import { VisitLoader } from '../load/visit-loader.ts';
import type { RecordedReply, Transcript } from '../recorder.ts';
import type { CrawlRules } from '../rules/crawl-rules.ts';
import type { Revision } from '../worker/run-state.ts';
import type { Worker } from '../worker/worker.ts';
import { handleUnreachable, outcomeOfFailure, outcomeOfStandIn, outcomeOfStatus } from './failures.ts';
import { type LinkMemory, linkContext } from './link-memory.ts';
import { checkOptOuts, leavesSignalsInDoubt, siteSignalsOf } from './opt-outs.ts';
import { readBody, recallReply } from './read-stored.ts';
import { followRedirect, isRedirect, outcomeOfNonHttpRedirect } from './redirect.ts';
import { type Exchange, request, resultOf } from './request.ts';
import { describeStandIn } from './stand-in.ts';

const LARGEST_SHARED_SHELL = 2 ** 20;

export const requestTargetOf = ({ requestUrl, url, target }: Task): ParsedUrl =>
  requestUrl || hasRoute(url) ? (parseUrl(requestUrl?.url ?? url) as ParsedUrl) : target;

function conditionalHeaders({ contentHash, etag, lastModified }: Task): [string, string][] {
  const headers: [string, string][] = [];
  if (contentHash !== null && etag !== null) headers.push(['If-None-Match', etag]);
  if (contentHash !== null && lastModified !== null) headers.push(['If-Modified-Since', lastModified]);
  return headers;
}

/** The engine's side of `VisitContext`. It holds back what is enqueued and recorded until `flush`. */
export class Visit implements VisitContext {
  readonly worker: Worker;
  readonly task: Task;
  readonly target: ParsedUrl;
  readonly host: LeasedHost;
  readonly clock: Clock;
  readonly notify: Notify;
  /** The latest request that was answered or failed. */
  exchange: Exchange | null = null;
  /** What the site refuses for the URL, as its row should hold it. */
  signals: string | null;
  readonly #site: SiteSignals;
  readonly #revision: Revision;
  #borrowed: Buffer | undefined;
  #loader: VisitLoader | null = null;
  #pending: Pick<PendingWrites, 'links' | 'rows'> = { links: [], rows: [] };

  constructor(worker: Worker, host: LeasedHost, task: Task) {
    this.worker = worker;
    this.host = host;
    this.task = task;
    this.target = requestTargetOf(task);
    this.clock = worker.clock;
    this.notify = worker.notify;
    this.signals = task.signals;
    this.#site = siteSignalsOf(host, task);
    this.#revision = worker.state.revision;
  }

  get rules(): CrawlRules {
    return this.worker.rules;
  }

  get signal(): AbortSignal {
    return this.worker.lease.signal;
  }

  get seenLinks(): LinkMemory {
    return this.worker.state.revision.seenLinks;
  }

  get pageSteps(): readonly PageStep[] {
    return this.worker.state.revision.steps.pageSteps;
  }

  get renderer(): Renderer | null {
    return this.worker.state.revision.steps.renderer;
  }

  get loader(): Loader {
    this.#loader ??= new VisitLoader(this.worker, this.host, this.target);
    return this.#loader;
  }

  get loaded(): readonly Loaded[] {
    return this.#loader?.loaded ?? [];
  }

  get reply(): RawResponse | null {
    return this.exchange?.result.ok ? this.exchange.result.response : null;
  }

  get transcript(): Transcript | null {
    return this.exchange?.transcript ?? null;
  }

  /** Whether a stop or an outage may have cost it some of its loads. */
  get wasInterrupted(): boolean {
    return this.#loader?.interrupted.aborted ?? false;
  }

  async fetch(wanted: ResourceRequest): ReturnType<VisitContext['fetch']> {
    const { headers = [], statusOnly = false, reusesLoad, onEnd } = wanted;
    const plan = wanted.reusesBuffer ? (head: ResponseHead) => this.#withBuffer(wanted.plan(head)) : wanted.plan;
    const { task, target } = this;
    const all = [...conditionalHeaders(task), ...headers];
    const shell = hasRoute(task.url) ? this.worker.loads.shells.get(target.url) : undefined;
    const exchange = shell
      ? { result: { ...shell }, startedAt: Math.floor(this.clock.now()), newCookie: false }
      : (reusesLoad && (await this.#loadedExchange())) ||
        (await request(this.worker, this.host, { target, key: task.key, purpose: task.kind, headers: all, plan }));
    if (hasRoute(task.url)) this.#shareShell(exchange);
    onEnd?.();
    if (!exchange) return { ok: false, result: TRY_AGAIN };
    this.exchange = exchange;
    this.worker.state.countFetch();
    let result = this.#resultUnlessContent(exchange, statusOnly);
    if (URL_KINDS[task.kind].isFile && (!result || result.outcome === 'unchanged'))
      result = this.skipIfOptedOut() ?? result;
    return result
      ? { ok: false, result }
      : Object.assign(exchange.result as Content, { fetchedAt: exchange.startedAt });
  }

  get signalsAreInDoubt(): boolean {
    const result = this.exchange?.result;
    return result?.ok === true && result.response.status === 304 && leavesSignalsInDoubt(this.task, result.response);
  }

  skipIfOptedOut(tags?: readonly PageSignal[]): VisitOutcome | null {
    const result = this.exchange?.result;
    if (!result?.ok) return null;
    const { purpose } = this.rules.settings;
    const { signals, skipped } = checkOptOuts(this.task, this.#site, result.response, tags, purpose);
    this.signals = signals;
    return skipped;
  }

  enqueue(target: ParsedUrl): Candidate {
    const { task } = this;
    const candidate: Candidate = {
      host: hostOf(target.hostname, this.rules.settings.politeBy),
      key: target.key,
      url: target.url,
      kind: 'page',
      depth: task.depth + 1,
      foundOn: task.url,
      flags: 0,
      weight: task.weight,
      rank: 0,
    };
    this.#pending.links.push({ target, candidate, source: this.host });
    return candidate;
  }

  enqueueOnce(target: ParsedUrl, kind: UrlKind): Candidate | null {
    const isNew = this.seenLinks.isNew(linkContext(`${kind} `), target.key, this.task.depth + 1, false);
    return isNew ? Object.assign(this.enqueue(target), { kind }) : null;
  }

  record<Row>(type: RowType<Row>, row: Row): void {
    this.#pending.rows.push({ type, row });
  }

  async readStored(what?: 'reply'): Promise<(RawResponse & { body: Buffer }) | null> {
    const hash = (what && this.task.replyHash) ?? this.task.contentHash;
    return hash === null ? null : readBody(this.worker, hash);
  }

  readStoredData(): Promise<string | null> {
    return this.worker.frontier.contents.extractedData(this.task);
  }

  changeKind(kind: UrlKind): void {
    this.worker.commitBuffer.changeKind(this.task, kind);
  }

  readAsPage(content: Content): Promise<HandlerResult> {
    this.changeKind('page');
    return readDocument(this, content);
  }

  /** Passes the links and rows on to the next commit. Call it even after an error: `seenLinks` has noted the links. */
  flush(): void {
    this.worker.commitBuffer.addFindings(this.#pending);
    this.#pending = { links: [], rows: [] };
  }

  /** Flushes, and withdraws the loads that are still waiting. */
  end(): void {
    const isOwnRoute = ({ target }: FoundLink): boolean => target.url.startsWith(`${this.target.url}#`);
    if (this.#loader && this.#pending.links.some(isOwnRoute)) this.#shareShell(this.exchange);
    this.#loader?.close();
    this.flush();
    if (!this.#borrowed) return;
    // Settings that changed during the visit may have added a hook or a renderer, which can keep the reply.
    this.worker.replyBuffers.giveBack(this.#borrowed, this.worker.state.revision !== this.#revision);
    this.#borrowed = undefined;
  }

  /** A hook, a recorder, a renderer and the routes of a URL may all keep a reply beyond its visit. */
  #withBuffer(plan: BodyPlan): BodyPlan {
    const { rules, steps } = this.#revision;
    const mayBeKept = rules.hooks.extract || steps.recorder || steps.renderer || hasRoute(this.task.url);
    if ('skip' in plan || mayBeKept || this.#borrowed) return plan;
    this.#borrowed = this.worker.replyBuffers.borrow();
    return { ...plan, into: this.#borrowed };
  }

  /** A retry, or a redirect to another spelling, needs a request of its own. */
  async #loadedExchange(): Promise<Exchange | null> {
    const { worker, task } = this;
    if (!this.renderer || task.attempts > 0 || task.requestUrl) return null;
    const isFresh = ({ purpose, cycle }: RecordedReply): boolean => purpose === 'load' && cycle === worker.cycle.id;
    const known = await recallReply(worker, task.host, this.target, isFresh);
    return known && { result: resultOf(known.response), startedAt: known.startedAt, newCookie: false };
  }

  /** Keeps the reply for the routes of its URL, which then need no request. */
  #shareShell(exchange: Exchange | null): void {
    const result = exchange?.result;
    if (!result?.ok || result.response.status !== 200 || result.skipped || result.truncated) return;
    if (result.bytes <= LARGEST_SHARED_SHELL && !decodeBody(result.response, this.rules.settings.maxSize).damaged)
      this.worker.loads.shells.set(this.target.url, result);
  }

  /** As in a browser, a `Location` without a fragment keeps that of the request. */
  #withRoute(next: ParsedUrl, location: string): ParsedUrl {
    return this.renderer?.followsRoutes ? withRouteOf(next, location.includes('#') ? location : this.task.url) : next;
  }

  /** What every kind of URL makes of failures, redirects and statuses. Null leaves the reply to the handler. */
  #resultUnlessContent({ result, newCookie }: Exchange, statusOnly: boolean): HandlerResult | null {
    const { worker, host, task } = this;
    const { origin } = task.target;
    if (!result.ok) return handleUnreachable(worker, host, origin, result) ? TRY_AGAIN : outcomeOfFailure(this, result);
    const { status, headers } = result.response;
    host.health.reached(origin);
    if (status < 500 && status !== 408 && status !== 429 && status !== 202) host.health.answeredWell();
    if (isRedirect(status)) {
      const location = headerValue(headers, 'location');
      const next = location === null ? null : parseLocation(location, this.target.url);
      if (!next) return outcomeOfNonHttpRedirect(task, location ?? '');
      return followRedirect(this, this.#withRoute(next, location ?? ''), newCookie);
    }
    if (status === 304 && conditionalHeaders(task).length > 0) {
      const { etag, lastModified } = validatorsOf(result.response);
      return { outcome: 'unchanged', etag: etag ?? task.etag, lastModified: lastModified ?? task.lastModified };
    }
    if (statusOnly && status >= 200 && status < 300) return null;
    if (status >= 300 || status < 200 || status === 204 || status === 205) return outcomeOfStatus(this, status);
    // A partial reply is enough to tell that a file is of an unwanted type.
    const isUnwanted = status === 206 && result.skipped && task.contentHash === null;
    const standIn = isUnwanted ? null : describeStandIn(result);
    return standIn ? outcomeOfStandIn(this, status, standIn) : null;
  }
}
