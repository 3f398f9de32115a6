import type { Reply, ReplyEnd } from './reply.ts';
import type { Protocol } from './transport.ts';

export interface ReplyListener {
  /** Runs one step of reading. It returns how the reply ended, or null if more is to come. */
  advance(step: () => ReplyEnd | null): void;
}

/** A connection to one origin that speaks one protocol, and carries one request at a time. */
export interface Channel {
  readonly protocol: Protocol;
  readonly address: string;
  /** Whether the last reply has ended in such a way that another request may follow. */
  readonly isReusable: boolean;
  /** `head` is a request line and headers in the form of HTTP/1.1. Returns what was sent of it, in the same form. */
  send(head: string, body: Buffer | undefined, reply: Reply, listener: ReplyListener): string;
  pause(): void;
  resume(): void;
  /** Waits for the next request. `onLost` is called if the connection can no longer carry one. */
  idle(onLost: () => void): void;
  /** No listener hears anything more. */
  close(): void;
}
