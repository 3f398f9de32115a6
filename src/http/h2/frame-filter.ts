import { Duplex } from 'node:stream';
import type { Connection } from '../connection.ts';
import {
  CONTINUATION,
  DATA,
  END_HEADERS,
  END_STREAM,
  errorName,
  FRAME_HEADER_BYTES,
  FrameSplitter,
  GOAWAY,
  goawayOf,
  HEADERS,
  hasFlag,
  isOrdinaryError,
  isWellFormed,
  PING,
  PUSH_PROMISE,
  RST_STREAM,
  SETTINGS,
  streamOf,
  typeOf,
  WINDOW_UPDATE,
} from './frames.ts';

const PREFACE_BYTES = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'.length;
/** Node's own limit. */
const MAX_FRAMES_OF_HEADERS = 9;
/** A frame costs far more than a byte, so a body may have only this many, and one more for so many of its bytes. */
const FREE_FRAMES = 1000;
const BODY_BYTES_A_FRAME = 32;
/** A body earns none of these, since the answers to them pile up if the server does not read. */
const MAX_OTHER_FRAMES = 1000;
/** The session reads nothing while it writes, so it can fall behind. The socket then waits for it. */
const MAX_UNREAD_BYTES = 256 * 1024;

/**
 * Stands between a connection and `node:http2`, which some sequences of bad frames abort along with the process.
 * It passes on only whole, well-formed frames, one at a time, and only those of the connection and of its one open stream.
 */
export class FrameFilter extends Duplex {
  /** The server has begun to speak HTTP/2. */
  hasSettings = false;
  goaway: { lastStream: number; code: number } | null = null;
  readonly #connection: Connection;
  readonly #onViolation: (problem: string) => void;
  readonly #received = new FrameSplitter();
  readonly #sent = new FrameSplitter(PREFACE_BYTES);
  /** 0 while there is none. */
  #openStream = 0;
  #headerFrames: Buffer[] = [];
  #dataFramesLeft = FREE_FRAMES;
  #otherFramesLeft = MAX_OTHER_FRAMES;
  #isHeld = false;
  #isBehind = false;
  #isStopped = false;

  constructor(connection: Connection, onViolation: (problem: string) => void) {
    super();
    this.#connection = connection;
    this.#onViolation = onViolation;
    connection.listener = { onData: (chunk) => this.#receive(chunk), onClose: () => this.stop() };
  }

  /** Lets the frames of this stream pass, until it ends. */
  open(stream: number): void {
    this.#openStream = stream;
    this.#dataFramesLeft = FREE_FRAMES;
    this.#otherFramesLeft = MAX_OTHER_FRAMES;
  }

  /** While it is held, the socket is not read. */
  hold(isHeld: boolean): void {
    this.#isHeld = isHeld;
    this.#pauseOrResume();
  }

  /** Passes on nothing more. The session reads what it has been given, and then closes. */
  stop(): void {
    if (!this.#isStopped) this.push(null);
    this.#isStopped = true;
  }

  override _read(): void {
    if (!this.#isBehind) return;
    this.#isBehind = false;
    this.#pauseOrResume();
  }

  override _writev(pieces: { chunk: Buffer }[], done: () => void): void {
    const bytes = Buffer.concat(pieces.map(({ chunk }) => chunk));
    if (this.#connection.socket.writable) this.#connection.socket.write(bytes);
    // Of some faults, Node tells only the server, and then neither reads nor closes.
    for (const frame of this.#sent.isBroken ? [] : this.#sent.push(bytes)) {
      const name = typeOf(frame) === GOAWAY ? errorName(goawayOf(frame).code) : 'NO_ERROR';
      if (!isOrdinaryError(name)) this.#refuse(`a frame is not valid (${name})`);
    }
    done();
  }

  #pauseOrResume(): void {
    if (this.#isHeld || this.#isBehind) this.#connection.socket.pause();
    else this.#connection.socket.resume();
  }

  #pass(frame: Buffer): void {
    this.push(frame);
    if (this.readableLength <= MAX_UNREAD_BYTES) return;
    this.#isBehind = true;
    this.#pauseOrResume();
  }

  #refuse(problem: string): void {
    this.stop();
    // Not at once, since this may have been called from within the session.
    process.nextTick(this.#onViolation, problem);
  }

  #receive(chunk: Buffer): void {
    if (this.#isStopped) return;
    for (const frame of this.#received.push(chunk)) {
      const problem = this.#take(frame);
      if (problem !== null) this.#refuse(problem);
      if (this.#isStopped) return;
    }
    if (this.#received.isBroken) this.#refuse(this.hasSettings ? 'a frame is too long' : 'the reply is not HTTP/2');
  }

  /** Passes a frame on, holds it or drops it. Returns what is wrong with it, if anything. */
  #take(frame: Buffer): string | null {
    const type = typeOf(frame);
    const stream = streamOf(frame);
    if (!isWellFormed(frame) || (!this.hasSettings && type !== SETTINGS)) return 'a frame is not valid';
    if ((type === CONTINUATION) !== this.#headerFrames.length > 0) return 'a frame is out of place';
    if (type === PUSH_PROMISE) return 'the server pushes, which it was told not to';
    if ((type === DATA ? --this.#dataFramesLeft : --this.#otherFramesLeft) < 0) return 'too many frames';
    this.hasSettings = true;
    const isOpen = stream !== 0 && stream === this.#openStream;
    if (type === DATA || type === HEADERS || type === CONTINUATION)
      return isOpen ? this.#takeOfReply(frame) : 'a frame belongs to no request';
    if (type === GOAWAY) this.#takeGoaway(frame);
    else if (type === SETTINGS || type === PING || (type === WINDOW_UPDATE && (isOpen || stream === 0)))
      this.#pass(frame);
    else if (type === RST_STREAM && isOpen) {
      this.#openStream = 0;
      this.#pass(frame);
    }
    return null;
  }

  #takeOfReply(frame: Buffer): string | null {
    const isData = typeOf(frame) === DATA;
    if (isData) this.#dataFramesLeft += (frame.length - FRAME_HEADER_BYTES) / BODY_BYTES_A_FRAME;
    else if (this.#headerFrames.push(frame) > MAX_FRAMES_OF_HEADERS) return 'the headers are too large';
    else if (!hasFlag(frame, END_HEADERS)) return null;
    const whole = isData ? frame : Buffer.concat(this.#headerFrames.splice(0));
    if (hasFlag(whole, END_STREAM)) this.#openStream = 0;
    this.#pass(whole);
    return null;
  }

  #takeGoaway(frame: Buffer): void {
    this.goaway = goawayOf(frame);
    this.#pass(frame);
    if (this.goaway.code !== 0 || this.goaway.lastStream < this.#openStream) this.stop();
  }
}
