import { createHash } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import type { Connection } from './connection.ts';
import { socketOf } from './dial.ts';
import type { Pool } from './pool.ts';

const RECONNECT_MS = 1000;

/** Hints between the workers of one schema. NOTIFY is sent by itself, since inside commits it would serialise them. */
export class WakeChannel {
  readonly #name: string;
  readonly #pool: Pool;
  readonly #connect: () => Promise<Connection>;
  readonly #listeners = new Set<() => void>();
  #listening: Connection | undefined;
  #started = false;
  #closed = false;
  #canListen = true;
  #wanted = false;
  #sending: Promise<void> | undefined;

  constructor(schema: string, pool: Pool, connect: () => Promise<Connection>) {
    this.#name = `treadlight_${createHash('sha256').update(schema).digest('hex').slice(0, 16)}`;
    this.#pool = pool;
    this.#connect = connect;
  }

  wake(): void {
    this.#wanted = true;
    this.#sending ??= this.#send();
  }

  /** Calls that come while one is being sent become one more. */
  async #send(): Promise<void> {
    while (this.#wanted) {
      this.#wanted = false;
      await this.#pool.use((connection) => connection.script(`NOTIFY ${this.#name}`)).catch(() => {});
    }
    this.#sending = undefined;
  }

  onWake(listener: () => void): () => void {
    this.#listeners.add(listener);
    if (!this.#started) void this.#keepListening();
    return () => this.#listeners.delete(listener);
  }

  async #keepListening(): Promise<void> {
    this.#started = true;
    while (!this.#closed && this.#canListen && this.#listeners.size > 0) {
      await this.#listenUntilLost().catch(() => {});
      await pause(RECONNECT_MS, undefined, { ref: false });
    }
    this.#started = false;
  }

  async #listenUntilLost(): Promise<void> {
    const connection = await this.#connect();
    this.#listening = connection;
    const tell = (): void => {
      for (const listener of this.#listeners) listener();
    };
    try {
      // In a shared session the hints would go to other programs.
      this.#canListen = !connection.shared;
      if (this.#closed || !this.#canListen) return;
      const lost = new Promise((resolve) => connection.client.on('notification', tell).once('end', resolve));
      await connection.script(`LISTEN ${this.#name}`);
      socketOf(connection.client).unref();
      // A hint may have been sent while nobody listened.
      tell();
      await lost;
    } finally {
      connection.close();
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#listeners.clear();
    this.#listening?.close();
    await this.#sending;
  }
}
