import type { Writable } from 'node:stream';
import type { ResponseHead } from '../core/response.ts';
import type { BodyBudget, Download } from './body-budget.ts';
import type { Channel, ReplyListener } from './channel.ts';
import { Deadline } from './deadline.ts';
import { Dial, type DialContext } from './dial.ts';
import { Failure, failureFrom } from './failure.ts';
import { H2Channel } from './h2/h2-channel.ts';
import type { IdlePool } from './idle-pool.ts';
import { isFromProxy } from './proxies/check-proxy.ts';
import { forwardingProxyOf, type Site } from './proxies/proxy-server.ts';
import { Reply, type ReplyEnd } from './reply.ts';
import type { FetchRequest, FetchResult } from './transport.ts';

/** How long the rest of a reply is waited for, once all that is wanted of it has come. */
const DRAIN_MS = 200;

export interface ExchangeContext extends DialContext {
  pool: IdlePool;
  budget: BodyBudget;
}

/** One request and its reply. The request is written at most once, and `done` is called exactly once. */
export class Exchange implements ReplyListener, Download {
  readonly request: FetchRequest;
  readonly #context: ExchangeContext;
  readonly #site: Site;
  readonly #done: (result: FetchResult) => void;
  readonly #reply: Reply;
  readonly #deadline: Deadline;
  #dial: Dial | null = null;
  #channel: Channel | null = null;
  #unwatchSink: (() => void) | null = null;
  #requestHead = '';
  #sent = false;
  #finished = false;

  constructor(context: ExchangeContext, request: FetchRequest, site: Site, done: (result: FetchResult) => void) {
    this.request = request;
    this.#context = context;
    this.#site = site;
    this.#done = done;
    this.#reply = new Reply((head) => request.plan(head));
    this.#deadline = new Deadline(context.clock, context.timeoutMs, () => this.#finish(this.#endAtDeadline()));
  }

  start(): void {
    this.#guarded(() => {
      this.#deadline.run();
      const idle = this.#context.pool.take(this.#site.origin);
      if (idle && this.#context.router.mayReuse(this.#site, idle.address)) return this.#send(idle);
      idle?.close();
      this.#dial = new Dial(this.#context);
      this.#dial.connect(this.#site).then(
        (channel) => this.#guarded(() => this.#send(channel)),
        (error: unknown) =>
          this.#finish(this.#context.fallback.afterFailedDial(this.#site.origin, failureFrom(error, 'connect'))),
      );
      return null;
    });
  }

  abort(): void {
    this.#finish(new Failure('aborted', 'the request was cancelled'));
  }

  advance(step: () => ReplyEnd | null): void {
    this.#guarded(() => step() ?? this.#awaitMore());
  }

  pause(): void {
    this.#deadline.suspend();
    this.#channel?.pause();
  }

  resume(): void {
    this.#deadline.run();
    this.#channel?.resume();
  }

  /** Steps call the caller's code from socket events, where an exception would end the process. */
  #guarded(step: () => ReplyEnd | null): void {
    if (this.#finished) return;
    let end: ReplyEnd | null;
    try {
      end = step();
    } catch (error) {
      end = failureFrom(error, 'local');
    }
    if (end !== null) this.#finish(end);
  }

  #send(channel: Channel): Failure | null {
    this.#channel = channel;
    if (this.request.maySend?.() === false || this.#finished)
      return new Failure('aborted', 'the request was withdrawn');
    const head = this.#context.writer.head(this.request, this.#site);
    this.#sent = true;
    this.#requestHead = channel.send(head, this.request.body, this.#reply, this);
    return null;
  }

  #awaitMore(): Failure | null {
    const { sink, isSettled, bytes } = this.#reply;
    if (this.#finished) return null;
    if (isSettled) this.#deadline.shortenTo(DRAIN_MS);
    else if (sink) {
      this.#unwatchSink ??= this.#watch(sink);
      if (!sink.writable) return new Failure('aborted', 'the receiver of the body closed');
      if (sink.writableNeedDrain) this.pause();
    } else if (bytes > 0) this.#context.budget.hold(this, bytes);
    return null;
  }

  #watch(sink: Writable): () => void {
    const resume = (): void => this.resume();
    const abort = (): void => this.abort();
    sink.on('drain', resume).on('error', abort).on('close', abort).on('finish', abort);
    return () => sink.off('drain', resume).off('error', abort).off('close', abort).off('finish', abort);
  }

  #endAtDeadline(): ReplyEnd {
    const within = `within ${this.#context.timeoutMs} ms`;
    if (this.#reply.isSettled) return this.#reply.end();
    if (this.#sent) return new Failure('timeout', `no whole reply ${within}`);
    if (this.#dial?.resolving) return new Failure('dns-unavailable', `no DNS answer ${within}`);
    return new Failure('connect', `no connection ${within}`);
  }

  #finish(end: ReplyEnd): void {
    if (this.#finished) return;
    this.#finished = true;
    const { pool, budget } = this.#context;
    this.#deadline.suspend();
    this.#unwatchSink?.();
    budget.release(this);
    const result = this.#resultOf(this.#reinterpret(end));
    const channel = this.#channel;
    if (this.#sent && this.#dial === null)
      pool.noteReuse(this.#site.origin, !result.ok && result.kind === 'stale-connection');
    // A server that refuses a POST may not have read its body, and would take that for the next request.
    const mayBeUnread = this.request.body !== undefined && (this.#reply.head?.status ?? 0) >= 300;
    if (channel?.isReusable && result.ok && !mayBeUnread) pool.put(this.#site.origin, channel);
    else {
      channel?.close();
      this.#dial?.cancel();
    }
    this.#done(result);
  }

  /** Attributes a failure to the proxy, to a reused connection or to HTTP/2, where the URL is not at fault. */
  #reinterpret(end: ReplyEnd): ReplyEnd {
    const { head, started, wasCutShort } = this.#reply;
    if (head && forwardingProxyOf(this.#site) && isFromProxy(head)) {
      const kind = head.status === 407 ? 'proxy-login' : 'proxy';
      return new Failure(kind, `proxy: the request was refused with status ${head.status}`);
    }
    const h2 = this.#channel instanceof H2Channel ? this.#channel : null;
    const broke = end instanceof Failure && (end.kind === 'reset' || end.kind === 'malformed');
    // One stream can fail on a connection that is sound.
    const mayBeStale = h2 === null || (h2.violation === null && (h2.wasRefused || !h2.isOpen));
    if (broke && this.#dial === null && !started && mayBeStale) return new Failure('stale-connection', end.detail);
    if (h2 === null) return end;
    return this.#context.fallback.afterRequest(
      this.#site.origin,
      h2,
      end,
      wasCutShort,
      this.request.body !== undefined,
    );
  }

  #resultOf(end: ReplyEnd): FetchResult {
    const { head, bytes } = this.#reply;
    if (end instanceof Failure)
      return {
        ok: false,
        kind: end.kind,
        detail: end.detail,
        sent: this.#sent,
        protocol: this.#channel?.protocol,
        head,
        bytes,
      };
    const { status, statusText, headers } = head as ResponseHead;
    const { proxy } = this.#site;
    const { protocol, address } = this.#channel as Channel;
    return {
      ok: true,
      protocol,
      requestHead: proxy ? this.#requestHead.replace(proxy.authorizationLine, '') : this.#requestHead,
      response: { status, statusText, headers, wire: this.#reply.wire },
      bytes,
      skipped: end === 'skipped',
      truncated: end === 'truncated',
      address: proxy ? null : address,
    };
  }
}
