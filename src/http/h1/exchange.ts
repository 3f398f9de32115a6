import type { Writable } from 'node:stream';
import type { ResponseHead } from '../../core/response.ts';
import type { BodyBudget, Download } from '../body-budget.ts';
import type { Connection, ConnectionListener } from '../connection.ts';
import { Deadline } from '../deadline.ts';
import { Dial, type DialContext } from '../dial.ts';
import type { Endpoint } from '../endpoint.ts';
import { Failure, failureFrom } from '../failure.ts';
import { isFromProxy } from '../proxy.ts';
import type { FetchRequest, FetchResult } from '../transport.ts';
import type { IdlePool } from './idle-pool.ts';
import { Reply, type ReplyEnd } from './reply.ts';

/** How long the rest of a small unwanted body is waited for. */
const DRAIN_MS = 200;

export interface ExchangeContext extends DialContext {
  timeoutMs: number;
  pool: IdlePool;
  budget: BodyBudget;
}

/** One request and its reply. The request is written at most once, and `done` is called exactly once. */
export class Exchange implements ConnectionListener, Download {
  readonly request: FetchRequest;
  readonly #context: ExchangeContext;
  readonly #site: Endpoint;
  readonly #done: (result: FetchResult) => void;
  readonly #reply: Reply;
  readonly #deadline: Deadline;
  #dial: Dial | null = null;
  #connection: Connection | null = null;
  #unwatchSink: (() => void) | null = null;
  #requestHead = '';
  #sent = false;
  #finished = false;

  constructor(context: ExchangeContext, request: FetchRequest, site: Endpoint, done: (result: FetchResult) => void) {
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
      if (idle && this.#context.router.mayReuse(idle.address)) return this.#send(idle);
      idle?.close();
      this.#dial = new Dial(this.#context);
      this.#dial.connect(this.#site).then(
        (connection) => this.#guarded(() => this.#send(connection)),
        (error: unknown) => this.#finish(failureFrom(error, 'connect')),
      );
      return null;
    });
  }

  abort(): void {
    this.#finish(new Failure('aborted', 'the request was cancelled'));
  }

  onData(chunk: Buffer): void {
    this.#guarded(() => this.#reply.push(chunk) ?? this.#awaitMore());
  }

  onClose(error: Error | null): void {
    this.#guarded(() => this.#reply.close(error));
  }

  pause(): void {
    this.#deadline.suspend();
    this.#connection?.socket.pause();
  }

  resume(): void {
    this.#deadline.run();
    this.#connection?.socket.resume();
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

  #send(connection: Connection): Failure | null {
    this.#connection = connection;
    connection.listener = this;
    if (this.request.maySend?.() === false || this.#finished)
      return new Failure('aborted', 'the request was withdrawn');
    this.#requestHead = this.#context.writer.head(this.request, this.#site);
    this.#sent = true;
    connection.socket.write(this.#requestHead, 'latin1');
    if (this.request.body) connection.socket.write(this.request.body);
    return null;
  }

  #awaitMore(): Failure | null {
    const { sink, skipping, bytes } = this.#reply;
    if (this.#finished) return null;
    if (skipping) this.#deadline.shortenTo(DRAIN_MS);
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
    if (this.#reply.skipping) return 'skipped';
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
    const connection = this.#connection;
    if (this.#sent && this.#dial === null)
      pool.noteReuse(this.#site.origin, !result.ok && result.kind === 'stale-connection');
    // A server that refuses a POST may not have read its body, and would take that for the next request.
    const mayBeUnread = this.request.body !== undefined && (this.#reply.head?.status ?? 0) >= 300;
    if (connection && result.ok && this.#reply.leavesConnectionReusable && !mayBeUnread) {
      if (connection.socket.isPaused()) connection.socket.resume();
      pool.put(this.#site.origin, connection);
    } else {
      connection?.close();
      this.#dial?.cancel();
    }
    this.#done(result);
  }

  /** Attributes a failure to the proxy or to a reused connection, where the site is not at fault. */
  #reinterpret(end: ReplyEnd): ReplyEnd {
    const { head } = this.#reply;
    if (head && this.#context.proxy && !this.#site.secure && isFromProxy(head)) {
      const kind = head.status === 407 ? 'proxy-login' : 'proxy';
      return new Failure(kind, `proxy: the request was refused with status ${head.status}`);
    }
    const broke = end instanceof Failure && (end.kind === 'reset' || end.kind === 'malformed');
    return broke && this.#dial === null && !this.#reply.started ? new Failure('stale-connection', end.detail) : end;
  }

  #resultOf(end: ReplyEnd): FetchResult {
    const { head, bytes } = this.#reply;
    if (end instanceof Failure) return { ok: false, kind: end.kind, detail: end.detail, sent: this.#sent, head, bytes };
    const { status, statusText, headers } = head as ResponseHead;
    const { proxy } = this.#context;
    return {
      ok: true,
      protocol: 'http/1.1',
      requestHead: proxy ? this.#requestHead.replace(proxy.authorizationLine, '') : this.#requestHead,
      response: { status, statusText, headers, wire: this.#reply.wire },
      bytes,
      skipped: end === 'skipped',
      truncated: end === 'truncated',
      address: proxy ? null : (this.#connection?.address ?? null),
    };
  }
}
