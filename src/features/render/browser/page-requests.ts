// Answers every request of one page, its frames and its workers, and knows whether any is still under way.
import { STATUS_CODES } from 'node:http';
import type { CDPSession } from 'playwright-core';
import { isXhtml } from '../../../core/content-type.ts';
import type { LoadNote } from '../../../core/record.ts';
import { headerValue } from '../../../core/response.ts';
import type { PageJob, PageRequest, Reply } from './protocol.ts';
import { RequestRules } from './request-rules.ts';

/** The part of `Fetch.requestPaused` that is used. */
export interface PausedRequest {
  requestId: string;
  networkId?: string;
  frameId: string;
  resourceType: string;
  request: {
    url: string;
    urlFragment?: string;
    method: string;
    headers: Record<string, string>;
    hasPostData?: boolean;
    postDataEntries?: { bytes?: string }[];
  };
}

/** Null fails the request. */
export type Fetch = (request: PageRequest) => Promise<Reply | null>;

const MAX_REFUSALS_LISTED = 100;
const MAX_URL_LISTED = 500;
/** The browser does not report the end of every request: not of a worker's script, nor of a body that is never read. */
const UNREPORTED_AFTER_MS = 500;
/** A page's own request is always intercepted or ended, though on a busy machine that can take seconds. */
const INTERCEPTED_WITHIN_MS = 10_000;
/** The browser enforces this in frames too: no popups, downloads, dialogs or plug-ins, and no form is submitted. */
const POLICY = "sandbox allow-scripts allow-same-origin allow-forms; form-action 'none'";
/** A sandboxed page may have no opener policy, and the others would turn it into a download or empty its storage. */
const DROPPED_HEADERS = /^(?:cross-origin-(?:opener|embedder)-policy|content-disposition|clear-site-data)$/i;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const PHRASE = /^[ -~]+$/;

/** Stands in for every picture, since pages hide or replace one that fails to load. */
const BLANK_PICTURE: Reply = {
  status: 200,
  statusText: 'OK',
  headers: ['Content-Type', 'image/gif', 'Access-Control-Allow-Origin', '*'],
  body: Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64'),
};

/** Chromium has one name for a page's icon, a worker's script and preloaded data, and none for a stream of events. */
function typeOf({ resourceType, request }: PausedRequest): string {
  if (request.headers.Accept === 'text/event-stream') return 'EventSource';
  if (resourceType !== 'Other') return resourceType;
  if (request.headers.Accept?.startsWith('image/')) return 'Image';
  return /\.m?js(?:\?|$)/.test(request.url) ? 'Script' : 'Fetch';
}

function bodyOf({ hasPostData, postDataEntries = [] }: PausedRequest['request']): Buffer | null {
  if ((hasPostData && postDataEntries.length === 0) || postDataEntries.some(({ bytes }) => bytes === undefined)) {
    return null;
  }
  return Buffer.concat(postDataEntries.map(({ bytes = '' }) => Buffer.from(bytes, 'base64')));
}

/** OPTIONS is never sent. The request that follows is judged by itself, and its reply must still allow the page to read it. */
function preflightReply({ headers }: PausedRequest['request']): Reply | null {
  const asked = Object.entries(headers).flat();
  const method = headerValue(asked, 'access-control-request-method');
  if (method === null) return null;
  const allowed = {
    'Access-Control-Allow-Origin': headerValue(asked, 'origin') ?? '*',
    'Access-Control-Allow-Methods': method,
    'Access-Control-Allow-Headers': headerValue(asked, 'access-control-request-headers') ?? '*',
    'Access-Control-Allow-Credentials': 'true',
  };
  return { status: 204, statusText: '', headers: Object.entries(allowed).flat(), body: Buffer.alloc(0) };
}

/** The crawl has sniffed the page's type and charset, and the browser must agree with it. */
function documentReply({ reply, charset }: PageJob): Reply {
  const type = isXhtml(headerValue(reply.headers, 'content-type')) ? 'application/xhtml+xml' : 'text/html';
  const isType = (at: number): boolean => reply.headers[at - (at % 2)]?.toLowerCase() === 'content-type';
  const others = reply.headers.filter((_, at) => !isType(at));
  return { ...reply, status: 200, headers: [...others, 'Content-Type', `${type}; charset=${charset}`] };
}

export class PageRequests {
  readonly refused: LoadNote[] = [];
  readonly limits = new Set<string>();
  readonly rules: RequestRules;
  /** Grows with each request that the page may react to. */
  count = 0;
  lastReplyAt = performance.now();
  lastScriptAt = 0;
  /** Called with the URL when the page tries to leave, which it is never allowed to. */
  onLeave: (url: string) => void = () => {};
  readonly #session: CDPSession;
  readonly #mainFrame: string;
  readonly #job: PageJob;
  readonly #fetch: Fetch;
  /** Requests that are on their way to us or back to the page, with when to stop expecting them. */
  readonly #inTransit = new Map<string, number>();
  readonly #intercepted = new Set<string>();
  #fetching = 0;
  #hasOpened = false;
  #wake = (): void => {};

  constructor(session: CDPSession, mainFrame: string, job: PageJob, fetch: Fetch) {
    this.#session = session;
    this.#mainFrame = mainFrame;
    this.#job = job;
    this.#fetch = fetch;
    this.rules = new RequestRules(job.url);
  }

  get isIdle(): boolean {
    for (const [id, until] of this.#inTransit) if (until < performance.now()) this.#inTransit.delete(id);
    return this.#fetching === 0 && this.#inTransit.size === 0;
  }

  async untilIdle(signal: AbortSignal): Promise<void> {
    while (!this.isIdle && !signal.aborted) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        setTimeout(resolve, 100);
      });
    }
  }

  /** The page reports a request before the browser intercepts it. This covers the gap. */
  onStarted(networkId: string, isOwn = false): void {
    const isAwaited = isOwn && !this.#intercepted.has(networkId);
    this.#inTransit.set(networkId, performance.now() + (isAwaited ? INTERCEPTED_WITHIN_MS : UNREPORTED_AFTER_MS));
  }

  onEnded(networkId: string): void {
    if (this.#inTransit.delete(networkId)) this.#wake();
  }

  noteRefusal(note: LoadNote): void {
    const url = note.url.slice(0, MAX_URL_LISTED);
    const isListed = this.refused.some((each) => each.url === url && each.method === note.method);
    if (!isListed && this.refused.length < MAX_REFUSALS_LISTED) this.refused.push({ ...note, url });
  }

  async answer(paused: PausedRequest): Promise<void> {
    const { request, networkId = '' } = paused;
    const { url, method, headers } = request;
    const type = typeOf(paused);
    this.#intercepted.add(networkId);
    if (this.#inTransit.has(networkId)) this.onStarted(networkId);
    if (type === 'Document' && paused.frameId === this.#mainFrame) return this.#answerNavigation(paused);
    if (!this.#hasOpened || !/^https?:/.test(url)) return this.#send(paused, null);
    const preflight = method === 'OPTIONS' && preflightReply(request);
    if (preflight) return this.#send(paused, preflight);
    const decision = this.rules.decide({ url, method, type, headers, body: bodyOf(request) }, performance.now());
    if ('refused' in decision) {
      if (!url.endsWith('/favicon.ico')) this.noteRefusal({ url, ...(method !== 'GET' && { method }), ...decision });
      if (decision.refused === 'request-limit') this.limits.add(decision.detail);
      // A poll is left unanswered, since a failure might make the page show an error in place of its content.
      if (decision.refused === 'polling') return this.onEnded(networkId);
      return this.#send(paused, type === 'Image' ? BLANK_PICTURE : null);
    }
    this.count++;
    this.#fetching++;
    const reply = await this.#fetch(decision);
    this.lastReplyAt = performance.now();
    if (decision.kind === 'script') this.lastScriptAt = this.lastReplyAt;
    if (networkId) this.onStarted(networkId);
    await this.#send(paused, reply);
    this.#fetching--;
    this.#wake();
  }

  #answerNavigation(paused: PausedRequest): Promise<void> {
    const { url, urlFragment = '', method } = paused.request;
    if (this.#hasOpened) {
      if (method === 'GET') this.onLeave(url + urlFragment);
      return this.#send(paused, null);
    }
    // Until then, the tab's last page is the one that asks.
    if (url !== new URL(this.#job.url).href.split('#')[0]) return this.#send(paused, null);
    this.#hasOpened = true;
    return this.#send(paused, documentReply(this.#job));
  }

  async #send({ requestId, resourceType }: PausedRequest, reply: Reply | null): Promise<void> {
    const isDocument = resourceType === 'Document';
    if (reply) {
      const responseHeaders = isDocument ? [{ name: 'Content-Security-Policy', value: POLICY }] : [];
      for (let at = 0; at < reply.headers.length; at += 2) {
        const [name = '', value = ''] = reply.headers.slice(at, at + 2);
        const isValid = HEADER_NAME.test(name) && !/[\0\r\n]/.test(value);
        if (isValid && !DROPPED_HEADERS.test(name)) responseHeaders.push({ name, value });
      }
      const body = reply.body.toString('base64');
      // Chromium refuses a status that it does not know, unless it has a phrase.
      const responsePhrase = PHRASE.test(reply.statusText)
        ? reply.statusText
        : (STATUS_CODES[reply.status] ?? 'Unknown');
      const answer = { requestId, responseCode: reply.status, responsePhrase, responseHeaders, body };
      if (await this.#session.send('Fetch.fulfillRequest', answer).catch(() => null)) return;
    }
    // An aborted navigation leaves the old document in place. The page may have withdrawn the request meanwhile.
    const errorReason = isDocument ? 'Aborted' : 'BlockedByClient';
    await this.#session.send('Fetch.failRequest', { requestId, errorReason }).catch(() => {});
  }
}
