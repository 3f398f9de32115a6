import type { Writable } from 'node:stream';
import type { ResponseHead } from '../core/response.ts';
import { Failure, failureFrom } from './failure.ts';
import type { BodyPlan } from './transport.ts';

/** Content-Length is preallocated up to this size; a longer body has to arrive before it gets memory. */
const MAX_RESERVED_BYTES = 256 * 1024;
const NO_BYTES: Buffer = Buffer.alloc(0);

/** Gathers a body in one buffer, so that tiny pieces cost no more than their bytes. */
class BodyBuffer {
  readonly #limit: number;
  readonly #reserve: number;
  #buffer: Buffer;
  #length = 0;

  constructor(statedLength: number | null, maxBytes: number, into = NO_BYTES) {
    this.#buffer = into;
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

/** What has come of one reply, over either protocol. It does with the body what the plan says. */
export class Reply {
  /** Whether anything that looks like a reply has come. */
  started = false;
  head: ResponseHead | null = null;
  /** Body bytes taken so far. */
  bytes = 0;
  /** The plan does not want the body. */
  skipping = false;
  /** More of the body has come than is taken. */
  overflowed = false;
  wasCutShort = false;
  sink: Writable | null = null;
  readonly #plan: (head: ResponseHead) => BodyPlan;
  #statedLength: number | null = null;
  #buffer: BodyBuffer | null = null;
  #maxBytes = MAX_DRAINED_BYTES;
  #keepsStart = false;

  constructor(plan: (head: ResponseHead) => BodyPlan) {
    this.#plan = plan;
  }

  get wire(): Buffer {
    return this.#buffer?.bytes ?? NO_BYTES;
  }

  /** All that is wanted has come. The rest is read only so that the connection can be reused. */
  get isSettled(): boolean {
    return this.skipping || this.bytes === this.#statedLength;
  }

  /** Returns how the reply ends if its body is not to be read, or else null. */
  start(head: ResponseHead, statedLength: number | null): ReplyEnd | null {
    this.head = head;
    this.#statedLength = statedLength;
    const plan = this.#plan(head);
    if ('skip' in plan) {
      this.skipping = true;
      return (statedLength ?? 0) > MAX_DRAINED_BYTES ? 'skipped' : null;
    }
    this.#maxBytes = plan.maxBytes;
    this.#keepsStart = plan.keepStart === true;
    if (plan.sink) this.sink = plan.sink;
    else if ((statedLength ?? 0) > plan.maxBytes && !this.#keepsStart) return this.#tooLarge();
    else this.#buffer = new BodyBuffer(statedLength, plan.maxBytes, plan.into);
    return null;
  }

  /** Keeps no reference to `chunk`. */
  take(chunk: Buffer, start: number, end: number): void {
    const length = Math.min(end - start, this.#maxBytes - this.bytes);
    if (length < end - start) this.overflowed = true;
    if (length <= 0) return;
    this.bytes += length;
    this.#buffer?.append(chunk, start, start + length);
    if (this.sink?.writable) this.sink.write(Buffer.from(chunk.subarray(start, start + length)));
  }

  /** How the reply ends, given that its body is complete or has overflowed. */
  end(): ReplyEnd {
    if (this.skipping) return 'skipped';
    if (!this.overflowed) return 'whole';
    return this.#keepsStart ? 'truncated' : this.#tooLarge();
  }

  /** How the reply ends, given that no more of it will come. */
  cutShort(cause: Error | string): ReplyEnd {
    if (this.isSettled) return this.end();
    this.wasCutShort = true;
    if (this.head !== null && (this.bytes > 0 || this.head.status >= 300)) return 'truncated';
    return failureFrom(cause, 'reset');
  }

  #tooLarge(): Failure {
    return new Failure('too-large', `a body of over ${this.#maxBytes} bytes`);
  }
}
