import type { BodyRecord } from '../blobs/contract.ts';
import type { Clock } from '../core/clock.ts';
import type { Notify } from '../core/notice.ts';
import type { RawResponse, ResponseHead } from '../core/response.ts';
import type { UrlKind } from '../core/url-kinds.ts';
import type { BodyPlan, FetchResult } from '../http/transport.ts';
import type { OnLimit } from '../parse/dom/walk-html.ts';
import type { PageSignal } from '../parse/opt-outs/page-signals.ts';
import type { ParsedDocument } from '../parse/read-page.ts';
import type { Candidate } from '../policy/candidate.ts';
import type { VisitResult } from '../store/frontier/visit-result.ts';
import type { ParsedUrl } from '../url/parse-url.ts';
import type { Task } from './host/host-queue.ts';
import type { LeasedHost } from './host/leased-host.ts';
import type { Loaded, Loader } from './load/contract.ts';
import type { Purpose, RecordedReply, Transcript } from './recorder.ts';
import type { PageSource, RenderResult } from './renderer.ts';
import type { CrawlRules } from './rules/crawl-rules.ts';
import type { LinkMemory } from './visit/link-memory.ts';

/**
 * What a visit does for one kind of URL. The engine calls it once scope, robots.txt, budgets and the host's delay allow
 * a request, and commits what it returns. If it throws, the URL stays queued; any error but an outage ends the run.
 *
 * @example
 * const probe: ResourceHandler = {
 *   async visit(visit) {
 *     const reply = await visit.fetch({ plan: () => ({ skip: true }), statusOnly: true });
 *     return reply.ok ? { outcome: 'skipped', reason: 'checked', isBodyUnread: true } : reply.result;
 *   },
 * };
 */
export interface ResourceHandler {
  visit(context: VisitContext): Promise<HandlerResult>;
}

/** How a visit ended. A field that is left out stays as after a visit that learned nothing. */
export interface VisitOutcome extends Partial<Omit<VisitResult, 'queued'>> {
  outcome: VisitResult['outcome'];
  /** The body of a new `version`. */
  body?: BodyRecord;
  /** The reply that `body` was rendered from. */
  reply?: BodyRecord;
  /** If the URL became another kind during the request, it is queued again, since that kind may need the body. */
  isBodyUnread?: boolean;
  /** Called once the commit has ended, well or not, and `body` is no longer needed. It must not throw. */
  cleanUp?(): Promise<void>;
}

/** Nothing is recorded and no attempt is counted: the URL goes back to the front of its queue. */
export const TRY_AGAIN = { outcome: 'try-again' } as const;

export type HandlerResult = VisitOutcome | typeof TRY_AGAIN;

export interface ResourceRequest {
  /** Sent besides the crawl's own headers, its cookies and the task's validators. */
  headers?: readonly [string, string][];
  /** Decides from the head of a 2xx reply whether its body is downloaded, where to, and how large it may be. */
  plan(head: ResponseHead): BodyPlan;
  /** Accept any 2xx, even one that has no content, such as 202 or 204. */
  statusOnly?: boolean;
  /** If a page has loaded the URL in this cycle and a `Recorder` has that reply, it is used and no request is made. */
  reusesLoad?: boolean;
  /** The handler keeps nothing of the reply's bytes but the body of its outcome, so their buffer may be used again. */
  reusesBuffer?: boolean;
  /** Called when the request has ended, before the site can be blamed for a failure. It may throw. */
  onEnd?(): void;
}

/** A 2xx reply. */
export type Content = FetchResult & { ok: true; fetchedAt: number };

/** All that a handler sees. What it enqueues and records is committed in one transaction with its result. */
export interface VisitContext {
  /** The URL's row. */
  readonly task: Task;
  /** The URL to request: the task's without any route, or another spelling of it that a redirect named. */
  readonly target: ParsedUrl;
  readonly rules: CrawlRules;
  readonly clock: Clock;
  /** Aborts when the worker stops or loses its lease. */
  readonly signal: AbortSignal;
  readonly notify: Notify;
  /** What is counted and learned about the host in this cycle. */
  readonly host: Pick<LeasedHost, 'name' | 'counts' | 'traps' | 'touch' | 'leaveToRenderer'>;
  readonly seenLinks: LinkMemory;
  readonly pageSteps: readonly PageStep[];
  readonly renderer: Renderer | null;
  /** For further requests, to any host. */
  readonly loader: Loader;
  /** What it has asked `loader` for, less what the rules refused. */
  readonly loaded: readonly Loaded[];
  /** What the latest `fetch` got, with any status. */
  readonly reply: RawResponse | null;
  /** Of the latest `fetch`, if there is a `Recorder` and the site answered. */
  readonly transcript: Transcript | null;
  /** Makes one polite request. Anything but content (a redirect, a 304, a failure) comes back as a result to return. */
  fetch(request: ResourceRequest): Promise<Content | { ok: false; result: HandlerResult }>;
  /** Notes what the site refuses for the reply, with a page's `tags`. Gives the result to return if that is the crawl's purpose. */
  skipIfOptedOut(tags?: readonly PageSignal[]): VisitOutcome | null;
  /** Whether the reply is a 304 that does not show if an opt-out still stands. */
  readonly signalsAreInDoubt: boolean;
  /** Adds a page found on this URL, one level deeper. Change the returned candidate for anything else. */
  enqueue(target: ParsedUrl): Candidate;
  /** Enqueues a URL that many pages load, such as a logo, unless this worker already has. */
  enqueueOnce(target: ParsedUrl, kind: UrlKind): Candidate | null;
  /** Hands a row to `Extension.write`. */
  record<Row>(type: RowType<Row>, row: Row): void;
  /** The URL's current version, or the `reply` that it came from, with its body decoded. Null if that cannot be read. */
  readStored(what?: 'reply'): Promise<(RawResponse & { body: Buffer }) | null>;
  /** What the `extract` hook returned for that version, as JSON. */
  readStoredData(): Promise<string | null>;
  /** The URL is fetched as this kind from now on. */
  changeKind(kind: UrlKind): void;
  /** For a URL that turns out to be a page: changes its kind, and reads the reply as a page's. */
  readAsPage(content: Content): Promise<HandlerResult>;
}

/** Names one sort of an extension's rows, by the identity of this object. */
export interface RowType<Row> {
  /** The memory that a row takes, if that may be much. Fetching waits while too much is uncommitted. */
  bytesOf?(row: Row): number;
  /** A body that the row refers to. The commit stores it, unless the store has it already. */
  bodyOf?(row: Row): BodyRecord | null;
}

/** Reads an HTML page, fresh or stored. It must have no effect until `apply`, since old versions are read to compare. */
export type PageStep = (
  visit: VisitContext,
  html: string,
  onLimit?: OnLimit,
) => {
  /** What it found, in a form that ignores spelling. If this differs from the stored version's, the page has changed. */
  comparable(): string;
  /** Enqueues and records what it found. Not called for a page that says noindex. */
  apply(): void | Promise<void>;
};

/** All that rendering needs of a visit, so that a page which has no row can be rendered too. */
export type RenderContext = Pick<VisitContext, 'loader' | 'rules' | 'clock' | 'notify'>;

/** Replaces an HTML page's document before it is read. The reply as it came is stored beside the result. */
export interface Renderer {
  /** `parsed` is what the page says unrendered, and is valid only during this call. */
  wants(source: PageSource, parsed: ParsedDocument): boolean;
  /**
   * It gets what the page needs from `visit.loader`. If it throws, the run ends.
   * Null in a worker that cannot render, which leaves the host of a wanted page to the workers that can.
   */
  render: ((visit: RenderContext, source: PageSource) => Promise<RenderResult>) | null;
  /** How many pages of one host may be in `render` at once. The default is 1. */
  pagesPerHost?: number;
  /** Whether a link whose fragment starts with `#/` or `#!` leads to a page of its own. */
  followsRoutes?: boolean;
}

/** Keeps requests and replies as they happened. */
export interface Recorder {
  /** What to do with a body that its request would leave unread. Whoever made the request still does not get it. */
  planUnread(head: ResponseHead, purpose: Purpose): BodyPlan;
  /** Runs each visit's handler, and records `visit.transcript`, since only the result says whether that may be kept. */
  visit(visit: VisitContext, handler: ResourceHandler): Promise<HandlerResult>;
  /** For loads and robots.txt. */
  record(transcript: Transcript, commit: Pick<VisitContext, 'record'>): void;
  recall(host: string, target: ParsedUrl): Promise<RecordedReply | null>;
}
