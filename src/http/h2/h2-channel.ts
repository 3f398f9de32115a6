import type { ClientHttp2Session, ClientHttp2Stream } from 'node:http2';
import type { Clock } from '../../core/clock.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import { MAX_HEADER_BYTES } from '../../core/limits.ts';
import { headerValue } from '../../core/response.ts';
import type { Channel, ReplyListener } from '../channel.ts';
import type { Connection } from '../connection.ts';
import { Failure } from '../failure.ts';
import type { Reply, ReplyEnd } from '../reply.ts';
import { requestFields, responseHead, sizeOfFields } from './fields.ts';

/** A paused download still gets a window's worth, so the window starts small and grows with the body. */
const FIRST_WINDOW_BYTES = 256 * 1024;
const MAX_WINDOW_BYTES = 8 * 1024 * 1024;
const MAX_HEADER_FIELDS = 1000;
const FIRST_PROBE_MS = 1000;

/** By their numbers in RFC 9113. */
// biome-ignore format: a list
const ERROR_NAMES = [
  'NO_ERROR', 'PROTOCOL_ERROR', 'INTERNAL_ERROR', 'FLOW_CONTROL_ERROR', 'SETTINGS_TIMEOUT', 'STREAM_CLOSED', 'FRAME_SIZE_ERROR',
  'REFUSED_STREAM', 'CANCEL', 'COMPRESSION_ERROR', 'CONNECT_ERROR', 'ENHANCE_YOUR_CALM', 'INADEQUATE_SECURITY', 'HTTP_1_1_REQUIRED',
];
/** A server whose HTTP/2 works ends a request with these too. */
const ORDINARY_ERRORS = ['NO_ERROR', 'INTERNAL_ERROR', 'REFUSED_STREAM', 'CANCEL'];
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
  /** The server has begun to speak HTTP/2. */
  hasSettings = false;
  /** How the server broke the protocol, or asked for HTTP/1.1. */
  violation: string | null = null;
  /** The server has said that it did not act on the request. */
  wasRefused = false;
  readonly #clock: Clock;
  readonly #connection: Connection;
  readonly #session: ClientHttp2Session;
  #current: Current | null = null;
  #onLost: (() => void) | null = null;
  #cancelProbe = (): void => {};
  #awaitsPing = false;
  #hasEnded = false;
  #goaway: { code: number; lastStream: number } | null = null;
  #window = FIRST_WINDOW_BYTES;
  #originBytes = 0;

  /** Make it as soon as the handshake ends, since the server's first frame may follow at once. */
  constructor(connection: Connection, origin: string, clock: Clock) {
    this.address = connection.address;
    this.#clock = clock;
    this.#connection = connection;
    // Loaded here, since it slows the start of a crawl that meets no HTTP/2.
    const session = process.getBuiltinModule('node:http2').connect(origin, {
      createConnection: () => connection.socket,
      maxHeaderListPairs: MAX_HEADER_FIELDS,
      settings: { enablePush: false, initialWindowSize: FIRST_WINDOW_BYTES, maxHeaderListSize: MAX_HEADER_BYTES },
      // Otherwise a header whose value ends in a space is dropped. Node has this option from 22.17.
      ...{ strictFieldWhitespaceValidation: false },
    });
    this.#session = session;
    session.setLocalWindowSize(2 * MAX_WINDOW_BYTES);
    session.once('remoteSettings', () => {
      this.hasSettings = true;
    });
    session.on('goaway', (code, lastStream) => {
      this.#goaway = { code, lastStream };
      this.#onLost?.();
    });
    session.on('origin', (origins: string[]) => this.#countOrigins(origins));
    session.on('error', (error) => this.#lost(error)).on('close', () => this.#lost(null));
    connection.handOver((error) => this.#lost(error));
  }

  get isOpen(): boolean {
    return !this.#session.closed && !this.#session.destroyed && !this.#connection.socket.destroyed;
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
    this.#setWindow(FIRST_WINDOW_BYTES);
    const stream = this.#session.request(fields, { endStream: !body });
    const current = { stream, reply, listener, headerBytes: 0 };
    this.#current = current;
    const advance = (step: () => ReplyEnd | null): void => {
      if (this.#current === current) listener.advance(step);
    };
    // An error also ends the body, and is dealt with there.
    stream.on('error', () => {});
    stream.on('headers', (...[, , raw]: unknown[]) => advance(() => this.#countHeaders(current, raw as string[])));
    stream.on('response', (...[, , raw]: unknown[]) => advance(() => this.#startBody(current, raw as string[])));
    watchBody(
      stream,
      (chunk) => advance(() => this.#take(current, chunk)),
      (isWhole) => advance(() => (isWhole ? this.#end(current) : this.#cutShort(current, stream.errored))),
    );
    if (body) stream.end(body);
    this.#probeAfter(FIRST_PROBE_MS);
    return sent;
  }

  pause(): void {
    this.#current?.stream.pause();
  }

  resume(): void {
    this.#current?.stream.resume();
  }

  idle(onLost: () => void): void {
    // Node frees a stream only once it has been read to its end.
    this.resume();
    this.#cancelProbe();
    this.#current = null;
    this.#onLost = onLost;
  }

  close(): void {
    this.#cancelProbe();
    this.#current = this.#onLost = this.#connection.listener = null;
    this.#session.destroy();
    // The session only ends the socket, which a server that reads nothing could keep open.
    setImmediate(() => this.#connection.close());
  }

  /**
   * After some frames that break the protocol, Node stops reading and writing, and says nothing.
   * That shows in a ping that never leaves its queue, so a slow request sends one at doubling intervals.
   */
  #probeAfter(ms: number): void {
    this.#cancelProbe = this.#clock.after(ms, () => {
      if (this.#session.destroyed) return;
      if (this.#awaitsPing && this.#session.state.outboundQueueSize) return this.#giveUp('a frame is not valid');
      this.#awaitsPing = true;
      this.#session.ping(() => {
        this.#awaitsPing = false;
      });
      this.#probeAfter(2 * ms);
    });
  }

  #giveUp(violation: string): void {
    this.violation ??= violation;
    this.#lost(null);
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

  /** Node keeps every origin that a server announces, though no other is ever asked for on this connection. */
  #countOrigins(origins: readonly string[]): void {
    this.#originBytes += sizeOfFields(origins);
    if (this.#originBytes > MAX_HEADER_BYTES) this.#giveUp(`ORIGIN frames of over ${MAX_HEADER_BYTES} bytes`);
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

  #take({ reply, stream }: Current, chunk: Buffer): ReplyEnd | null {
    reply.take(chunk, 0, chunk.length);
    if (reply.overflowed) return reply.end();
    const mayGrow = this.#window < MAX_WINDOW_BYTES && !stream.isPaused() && this.isOpen;
    if (mayGrow && reply.bytes > this.#window) this.#setWindow(2 * this.#window);
    return null;
  }

  #setWindow(bytes: number): void {
    if (bytes !== this.#window) this.#session.settings({ initialWindowSize: bytes });
    this.#window = bytes;
  }

  #end({ reply, stream }: Current): ReplyEnd {
    if (reply.head === null) return this.#violated('the reply has no final status');
    // A server may answer before it has read the body of the request.
    this.#hasEnded = stream.writableLength === 0;
    return reply.end();
  }

  #cutShort({ reply, stream }: Current, error: Error | null): ReplyEnd {
    const code = this.#goaway?.code || (stream.rstCode ?? 0);
    const name = ERROR_NAMES[code] ?? `error ${code}`;
    if (codeOf(error) === 'ERR_HTTP2_ERROR') this.violation ??= messageOf(error).toLowerCase();
    else if (!ORDINARY_ERRORS.includes(name)) this.violation ??= `the request ended with ${name}`;
    const isPastLast = this.#goaway !== null && (stream.id ?? Number.POSITIVE_INFINITY) > this.#goaway.lastStream;
    this.wasRefused = !reply.started && (name === 'REFUSED_STREAM' || isPastLast);
    if (this.violation !== null && reply.bytes === 0 && !reply.skipping) return this.#violated(this.violation);
    if (this.#goaway) return reply.cutShort(`the server sent GOAWAY with ${name}`);
    if (this.isOpen) return reply.cutShort(`the stream was reset with ${name}`);
    return reply.cutShort(error ?? `the connection closed before the ${reply.head ? 'body' : 'reply'}`);
  }

  #lost(error: Error | null): void {
    const current = this.#current;
    this.#onLost?.();
    current?.listener.advance(() => this.#cutShort(current, error));
  }
}
