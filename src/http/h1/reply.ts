import type { Writable } from 'node:stream';
import type { ResponseHead } from '../../core/response.ts';
import { Failure, failureFrom } from '../failure.ts';
import type { BodyPlan } from '../transport.ts';
import { BodyReader, type Framing, framingOf } from './body-reader.ts';
import { HeadReader, type ParsedHead } from './head-reader.ts';

/** Content-Length is preallocated up to this size; a longer body has to arrive before it gets memory. */
const MAX_RESERVED_BYTES = 256 * 1024;
const NO_BYTES: Buffer = Buffer.alloc(0);

/** Gathers a body in one buffer, so that tiny pieces cost no more than their bytes. */
class BodyBuffer {
  readonly #limit: number;
  readonly #reserve: number;
  #buffer = NO_BYTES;
  #length = 0;

  constructor(statedLength: number | null, maxBytes: number) {
    this.#limit = Math.min(statedLength ?? maxBytes, maxBytes);
    this.#reserve = Math.min(statedLength ?? 0, MAX_RESERVED_BYTES);
  }

  get bytes(): Buffer {
    return this.#length === this.#buffer.length ? this.#buffer : this.#buffer.subarray(0, this.#length);
  }

  append(chunk: Buffer, start: number, end: number): void {
    const needed = this.#length + end - start;
    if (needed > this.#buffer.length) {
      const roomy = Math.min(this.#limit, Math.max(this.#reserve, 2 * this.#buffer.length));
      const larger = Buffer.allocUnsafe(Math.max(needed, roomy));
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    chunk.copy(this.#buffer, this.#length, start, end);
    this.#length = needed;
  }
}

/** Reading this much of an unwanted body is cheaper, for both sides, than a new connection. */
const MAX_DRAINED_BYTES = 32 * 1024;

export type ReplyEnd = 'whole' | 'truncated' | 'skipped' | Failure;

/** One reply, from its first byte to its last. It knows no socket and no clock. */
export class Reply {
  head: ResponseHead | null = null;
  /** Body bytes taken so far. */
  bytes = 0;
  /** The plan does not want the body. */
  skipping = false;
  sink: Writable | null = null;
  readonly #plan: (head: ResponseHead) => BodyPlan;
  readonly #headReader = new HeadReader();
  #framing: Framing | null = null;
  #bodyReader: BodyReader | null = null;
  #buffer: BodyBuffer | null = null;
  #maxBytes = MAX_DRAINED_BYTES;
  #overflowed = false;
  #keepsStart = false;

  constructor(plan: (head: ResponseHead) => BodyPlan) {
    this.#plan = plan;
  }

  get started(): boolean {
    return this.#headReader.started;
  }

  get wire(): Buffer {
    return this.#buffer?.bytes ?? NO_BYTES;
  }

  /** Whether the connection is certainly at the start of the next reply. */
  get leavesConnectionReusable(): boolean {
    return this.#framing?.reusable === true && this.#bodyReader?.endedExactly === true;
  }

  /** Returns how the reply ended, or null if more is to come. Keeps no reference to `chunk`. */
  push(chunk: Buffer): ReplyEnd | null {
    let bodyStart = 0;
    if (this.#bodyReader === null) {
      bodyStart = this.#headReader.push(chunk);
      const { parsed, problem } = this.#headReader;
      if (problem !== null) return new Failure('malformed', problem);
      const end = parsed && this.#startBody(parsed);
      if (end) return end;
    }
    const body = this.#bodyReader;
    if (body === null) return null;
    body.push(chunk, bodyStart);
    if (this.skipping) return body.complete || body.broken || this.#overflowed ? 'skipped' : null;
    if (this.#overflowed) return this.#keepsStart ? 'truncated' : this.#tooLarge();
    if (body.complete) return 'whole';
    if (!body.broken) return null;
    return this.bytes > 0 ? 'truncated' : new Failure('malformed', 'the chunking is not valid');
  }

  /** How the reply ended, given that the connection closed first. `error` is null for an orderly close. */
  close(error: Error | null): ReplyEnd {
    if (this.head === null && error === null) {
      // Hand-written redirects and errors often lack the blank line. A page that lacks it has lost its body.
      const head = this.#headReader.unfinished();
      if (head !== null && head.status >= 300) {
        this.head = head;
        return 'skip' in this.#plan(head) ? 'skipped' : 'whole';
      }
    }
    if (this.skipping) return 'skipped';
    if (this.#framing?.end === 'close' && error === null) return 'whole';
    if (this.head !== null && (this.bytes > 0 || this.head.status >= 300)) return 'truncated';
    return failureFrom(error ?? `the connection closed before the ${this.head ? 'body' : 'reply'}`, 'reset');
  }

  #startBody(parsed: ParsedHead): ReplyEnd | null {
    this.head = parsed.head;
    const framing = framingOf(parsed);
    if (framing === null) return new Failure('malformed', 'the reply states different lengths');
    const statedLength = typeof framing.end === 'number' ? framing.end : null;
    const plan = this.#plan(parsed.head);
    if ('skip' in plan) {
      this.skipping = true;
      if (!framing.reusable || (statedLength ?? 0) > MAX_DRAINED_BYTES) return 'skipped';
    } else {
      this.#maxBytes = plan.maxBytes;
      this.#keepsStart = plan.keepStart === true;
      if (plan.sink) this.sink = plan.sink;
      else if ((statedLength ?? 0) > plan.maxBytes && !this.#keepsStart) return this.#tooLarge();
      else this.#buffer = new BodyBuffer(statedLength, plan.maxBytes);
    }
    this.#framing = framing;
    this.#bodyReader = new BodyReader(framing.end, (chunk, start, end) => this.#take(chunk, start, end));
    return null;
  }

  #take(chunk: Buffer, start: number, end: number): void {
    const length = Math.min(end - start, this.#maxBytes - this.bytes);
    if (length < end - start) this.#overflowed = true;
    if (length <= 0) return;
    this.bytes += length;
    this.#buffer?.append(chunk, start, start + length);
    if (this.sink?.writable) this.sink.write(Buffer.from(chunk.subarray(start, start + length)));
  }

  #tooLarge(): Failure {
    return new Failure('too-large', `a body of over ${this.#maxBytes} bytes`);
  }
}
