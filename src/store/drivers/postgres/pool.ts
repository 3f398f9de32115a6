import { TreadlightError } from '../../../core/errors.ts';
import type { Connection } from './connection.ts';
import { socketOf } from './dial.ts';

const IDLE_MS = 30_000;
/** A new connection to Citus starts a process on every node, and each of those must read about every shard again. */
const DISTRIBUTED_IDLE_MS = 600_000;

/** Up to `size` connections, opened when needed. Callers are served in the order that they came. */
export class Pool {
  readonly #connect: () => Promise<Connection>;
  readonly #idle: { connection: Connection; since: number }[] = [];
  readonly #waiting: (() => void)[] = [];
  readonly #running = new Set<Promise<unknown>>();
  #free: number;
  #closed = false;

  constructor(connect: () => Promise<Connection>, size: number) {
    this.#connect = connect;
    this.#free = size;
  }

  async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.#closed) throw new TreadlightError('closed', 'The crawl is closed. Open it again.');
    const running = this.#inTurn(work);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  async #inTurn<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let connection: Connection | undefined;
    try {
      connection = this.#takeIdle() ?? (await this.#connect());
      socketOf(connection.client).ref();
      return await work(connection);
    } finally {
      if (connection) this.#giveBack(connection);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }

  #takeIdle(): Connection | undefined {
    const idleMs = this.#idle[0]?.connection.isDistributed ? DISTRIBUTED_IDLE_MS : IDLE_MS;
    this.#closeIdleSince(performance.now() - idleMs);
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      if (idle.connection.usable) return idle.connection;
    }
    return undefined;
  }

  #giveBack(connection: Connection): void {
    socketOf(connection.client).unref();
    this.#idle.push({ connection, since: performance.now() });
    // What broke one connection has probably broken the rest, and each would take as long to find out.
    if (!connection.usable) this.#closeIdleSince(Infinity);
  }

  #closeIdleSince(time: number): void {
    while (this.#idle[0] && this.#idle[0].since < time) this.#idle.shift()?.connection.close();
  }

  /** Lets the work that it has accepted finish. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#running);
    this.#closeIdleSince(Infinity);
  }
}
