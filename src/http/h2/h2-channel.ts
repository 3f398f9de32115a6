import type { ClientHttp2Session, ClientHttp2Stream } from 'node:http2';
import { codeOf, messageOf } from '../../core/errors.ts';
import { MAX_HEADER_BYTES } from '../../core/limits.ts';
import { headerValue } from '../../core/response.ts';
import type { Channel, ReplyListener } from '../channel.ts';
import type { Connection } from '../connection.ts';
import { Failure } from '../failure.ts';
import type { Reply, ReplyEnd } from '../reply.ts';
import { requestFields, responseHead, sizeOfFields } from './fields.ts';
import { FrameFilter } from './frame-filter.ts';
import { errorName, isOrdinaryError } from './frames.ts';

/** Large, so that it does not slow a distant server. A download is paused at its socket, as over HTTP/1.1. */
const WINDOW_BYTES = 16 * 1024 * 1024;
const MAX_HEADER_FIELDS = 1000;
/** Misdirected Request and HTTP Version Not Supported. */
const WRONG_PROTOCOL_STATUSES = [421, 505];

interface Current {
  stream: ClientHttp2Stream;
  reply: Reply;
  listener: ReplyListener;
  headerBytes: number;
}

/**
 * Tells `onData` of each piece of a body, and `onEnd` whether the server ended the stream.
 * Node's own events will not do: `end` also follows a reset with NO_ERROR, and any other reset discards unread data.
 */
function watchBody(
  stream: ClientHttp2Stream,
  onData: (chunk: Buffer) => void,
  onEnd: (isWhole: boolean) => void,
): void {
  const push = stream.push.bind(stream);
  // Node announces the headers on the next tick, and the body must not overtake them.
  stream.push = (chunk: Buffer | null): boolean => {
    if (chunk === null) process.nextTick(onEnd, !stream.closed);
    else process.nextTick(onData, chunk);
    return push(chunk);
  };
  stream.resume();
}

/** HTTP/2 on one connection, with one stream at a time. A reply that is not read to its end costs the connection. */
export class H2Channel implements Channel {
  readonly protocol = 'h2';
  readonly address: string;
  /** How the server broke the protocol, or asked for HTTP/1.1. */
  violation: string | null = null;
  /** The server has said that it did not act on the request. */
  wasRefused = false;
  readonly #connection: Connection;
  readonly #filter: FrameFilter;
  readonly #session: ClientHttp2Session;
  /**
   * The session's fields, and so its native part. Node frees a stream one turn after the session ends, and aborts
   * if the session is collected before that while the stream holds some of a header block.
   */
  readonly #keptAlive: object[] = [];
  #current: Current | null = null;
  #onLost: (() => void) | null = null;
  #hasEnded = false;

  /** Make it as soon as the handshake ends, since the server's first frame may follow at once. */
  constructor(connection: Connection, origin: string) {
    this.address = connection.address;
    this.#connection = connection;
    this.#filter = new FrameFilter(connection, (problem) => {
      this.violation ??= problem;
      this.#lost(null);
    });
    // Loaded here, since it slows the start of a crawl that meets no HTTP/2.
    this.#session = process.getBuiltinModule('node:http2').connect(origin, {
      createConnection: () => this.#filter,
      maxHeaderListPairs: MAX_HEADER_FIELDS,
      settings: { enablePush: false, initialWindowSize: WINDOW_BYTES, maxHeaderListSize: MAX_HEADER_BYTES },
      // Otherwise a header whose value ends in a space is dropped. Node 20 lacks this option.
      ...{ strictFieldWhitespaceValidation: false },
    });
    this.#keptAlive.push({ ...this.#session });
    this.#session.setLocalWindowSize(WINDOW_BYTES);
    this.#session.on('goaway', () => this.#onLost?.());
    this.#session.on('error', (error) => this.#lost(error)).on('close', () => this.#lost(null));
  }

  /** The server has begun to speak HTTP/2. */
  get hasSettings(): boolean {
    return this.#filter.hasSettings;
  }

  get isOpen(): boolean {
    const { closed, destroyed } = this.#session;
    return !closed && !destroyed && this.#filter.goaway === null && !this.#connection.socket.destroyed;
  }

  get isReusable(): boolean {
    return this.#hasEnded && this.violation === null && this.isOpen;
  }

  send(head: string, body: Buffer | undefined, reply: Reply, listener: ReplyListener): string {
    const { fields, sent } = requestFields(head);
    this.#onLost = null;
    this.#hasEnded = false;
    if (!this.isOpen) {
      this.wasRefused = true;
      process.nextTick(() => listener.advance(() => reply.cutShort('the connection closed before the request')));
      return sent;
    }
    const stream = this.#session.request(fields, { endStream: !body });
    const current = { stream, reply, listener, headerBytes: 0 };
    this.#current = current;
    this.#filter.open(stream.id as number);
    const advance = (step: () => ReplyEnd | null): void => {
      if (this.#current === current) listener.advance(step);
    };
    // An error also ends the body, and is dealt with there.
    stream.on('error', () => {});
    stream.on('headers', (...[, , raw]: unknown[]) => advance(() => this.#countHeaders(current, raw as string[])));
    stream.on('response', (...[, , raw]: unknown[]) => advance(() => this.#startBody(current, raw as string[])));
    watchBody(
      stream,
      (chunk) => advance(() => this.#take(reply, chunk)),
      (isWhole) => advance(() => (isWhole ? this.#end(current) : this.#cutShort(current, stream.errored))),
    );
    if (body) stream.end(body);
    return sent;
  }

  pause(): void {
    this.#filter.hold(true);
  }

  resume(): void {
    this.#filter.hold(false);
  }

  idle(onLost: () => void): void {
    this.resume();
    this.#current = null;
    this.#onLost = onLost;
  }

  close(): void {
    this.#current = this.#onLost = null;
    this.#connection.close();
    this.#filter.stop();
    // Node's native code is not safe against a session that ends while it reads or writes.
    setImmediate(() => {
      this.#session.destroy();
      setImmediate(() => this.#keptAlive.pop());
    });
  }

  #violated(problem: string): Failure {
    this.violation ??= problem;
    return new Failure('malformed', problem);
  }

  #countHeaders(current: Current, raw: readonly string[]): Failure | null {
    current.reply.started = true;
    current.headerBytes += sizeOfFields(raw);
    return current.headerBytes > MAX_HEADER_BYTES ? this.#violated(`headers of over ${MAX_HEADER_BYTES} bytes`) : null;
  }

  #startBody(current: Current, raw: readonly string[]): ReplyEnd | null {
    const tooLarge = this.#countHeaders(current, raw);
    if (tooLarge) return tooLarge;
    const head = responseHead(raw);
    if (!(head.status >= 200)) return this.#violated('the status is not valid');
    if (WRONG_PROTOCOL_STATUSES.includes(head.status)) this.violation = `the server answered ${head.status}`;
    const length = head.status === 204 || head.status === 304 ? 0 : headerValue(head.headers, 'content-length');
    return current.reply.start(head, length === null ? null : Number(length));
  }

  #take(reply: Reply, chunk: Buffer): ReplyEnd | null {
    reply.take(chunk, 0, chunk.length);
    return reply.overflowed ? reply.end() : null;
  }

  #end({ reply, stream }: Current): ReplyEnd {
    if (reply.head === null) return this.#violated('the reply has no final status');
    // A server may answer before it has read the body of the request.
    this.#hasEnded = stream.writableLength === 0;
    return reply.end();
  }

  #cutShort({ reply, stream }: Current, error: Error | null): ReplyEnd {
    const { goaway } = this.#filter;
    const name = errorName(goaway?.code || (stream.rstCode ?? 0));
    if (codeOf(error) === 'ERR_HTTP2_ERROR') this.violation ??= messageOf(error).toLowerCase();
    else if (!isOrdinaryError(name)) this.violation ??= `the request ended with ${name}`;
    const isPastLast = goaway !== null && (stream.id ?? Number.POSITIVE_INFINITY) > goaway.lastStream;
    this.wasRefused = !reply.started && (name === 'REFUSED_STREAM' || isPastLast);
    if (this.violation !== null && reply.bytes === 0 && !reply.skipping) return this.#violated(this.violation);
    if (goaway) return reply.cutShort(`the server sent GOAWAY with ${name}`);
    if (this.isOpen) return reply.cutShort(`the stream was reset with ${name}`);
    return reply.cutShort(error ?? `the connection closed before the ${reply.head ? 'body' : 'reply'}`);
  }

  #lost(error: Error | null): void {
    const current = this.#current;
    this.#onLost?.();
    current?.listener.advance(() => this.#cutShort(current, error));
  }
}
