import type { Channel, ReplyListener } from '../channel.ts';
import type { Connection } from '../connection.ts';
import type { Reply } from '../reply.ts';
import { ReplyReader } from './reply-reader.ts';

/** HTTP/1.1 on one connection. */
export class H1Channel implements Channel {
  readonly protocol = 'http/1.1';
  readonly address: string;
  readonly #connection: Connection;
  #reader: ReplyReader | null = null;

  constructor(connection: Connection) {
    this.address = connection.address;
    this.#connection = connection;
  }

  get isReusable(): boolean {
    return this.#reader?.leavesConnectionReusable === true;
  }

  send(head: string, body: Buffer | undefined, reply: Reply, listener: ReplyListener): string {
    const reader = new ReplyReader(reply);
    this.#reader = reader;
    this.#connection.listener = {
      onData: (chunk) => listener.advance(() => reader.push(chunk)),
      onClose: (error) => listener.advance(() => reader.close(error)),
    };
    this.#connection.socket.write(head, 'latin1');
    if (body) this.#connection.socket.write(body);
    return head;
  }

  pause(): void {
    this.#connection.socket.pause();
  }

  resume(): void {
    this.#connection.socket.resume();
  }

  idle(onLost: () => void): void {
    this.#reader = null;
    if (this.#connection.socket.isPaused()) this.resume();
    this.#connection.listener = { onData: onLost, onClose: onLost };
  }

  close(): void {
    this.#connection.close();
  }
}
