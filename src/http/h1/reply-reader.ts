import { Failure } from '../failure.ts';
import type { Reply, ReplyEnd } from '../reply.ts';
import { BodyReader, type Framing, framingOf } from './body-reader.ts';
import { HeadReader, type ParsedHead } from './head-reader.ts';

/** Reads the bytes of one HTTP/1.1 reply into a `Reply`. It knows no socket and no clock. */
export class ReplyReader {
  readonly #reply: Reply;
  readonly #headReader = new HeadReader();
  #framing: Framing | null = null;
  #bodyReader: BodyReader | null = null;

  constructor(reply: Reply) {
    this.#reply = reply;
  }

  /** Whether the connection is certainly at the start of the next reply. */
  get leavesConnectionReusable(): boolean {
    return this.#framing?.reusable === true && this.#bodyReader?.endedExactly === true;
  }

  /** Returns how the reply ended, or null if more is to come. Keeps no reference to `chunk`. */
  push(chunk: Buffer): ReplyEnd | null {
    const reply = this.#reply;
    let bodyStart = 0;
    if (this.#bodyReader === null) {
      bodyStart = this.#headReader.push(chunk);
      const { parsed, problem, started } = this.#headReader;
      reply.started = started;
      if (problem !== null) return new Failure('malformed', problem);
      const end = parsed && this.#startBody(parsed);
      if (end) return end;
    }
    const body = this.#bodyReader;
    if (body === null) return null;
    body.push(chunk, bodyStart);
    if (reply.overflowed || body.complete) return reply.end();
    if (!body.broken) return null;
    if (reply.skipping) return 'skipped';
    return reply.bytes > 0 ? 'truncated' : new Failure('malformed', 'the chunking is not valid');
  }

  /** How the reply ended, given that the connection closed first. `error` is null for an orderly close. */
  close(error: Error | null): ReplyEnd {
    const reply = this.#reply;
    if (reply.head === null && error === null) {
      // Hand-written redirects and errors often lack the blank line. A page that lacks it has lost its body.
      const head = this.#headReader.unfinished();
      if (head !== null && head.status >= 300) return reply.start(head, 0) ?? reply.end();
    }
    if (this.#framing?.end === 'close' && error === null) return reply.end();
    return reply.cutShort(error ?? `the connection closed before the ${reply.head ? 'body' : 'reply'}`);
  }

  #startBody(parsed: ParsedHead): ReplyEnd | null {
    const reply = this.#reply;
    reply.head = parsed.head;
    const framing = framingOf(parsed);
    if (framing === null) return new Failure('malformed', 'the reply states different lengths');
    const end = reply.start(parsed.head, typeof framing.end === 'number' ? framing.end : null);
    if (end) return end;
    if (reply.skipping && !framing.reusable) return 'skipped';
    this.#framing = framing;
    this.#bodyReader = new BodyReader(framing.end, (chunk, from, to) => reply.take(chunk, from, to));
    return null;
  }
}
