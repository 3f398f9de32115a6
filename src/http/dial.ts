import type { Clock } from '../core/clock.ts';
import { codeOf } from '../core/errors.ts';
import { Connection } from './connection.ts';
import type { Endpoint, ProxyServer } from './endpoint.ts';
import { Failure, failureFrom } from './failure.ts';
import { HeadReader } from './h1/head-reader.ts';
import type { RequestWriter } from './h1/request-writer.ts';
import type { Router } from './router.ts';
import type { TlsClient } from './tls-client.ts';

/** How long one address is tried alone before the next is tried in parallel (Happy Eyeballs). */
const HEAD_START_MS = 500;

export interface DialContext {
  clock: Clock;
  router: Router;
  tls: TlsClient;
  writer: RequestWriter;
  proxy: ProxyServer | null;
}

function connectFailure(error: unknown, address: string): Failure {
  // For IPv4 this code means that the ports are used up; for IPv6, nearly always that the machine has no IPv6.
  if (codeOf(error) === 'EADDRNOTAVAIL' && address.includes(':'))
    return new Failure('connect', `no route to ${address}`);
  return failureFrom(error ?? `${address} closed the connection`, 'connect');
}

/** One attempt to get a connection ready for a request: DNS, TCP, the proxy's tunnel and TLS. */
export class Dial {
  /** True until the site's name has been looked up. */
  resolving = true;
  readonly #context: DialContext;
  readonly #opened: Connection[] = [];
  #cancelHeadStart: (() => void) | undefined;
  #cancelled = false;

  constructor(context: DialContext) {
    this.#context = context;
  }

  /** Rejects with a `Failure`. After `cancel`, it may never settle. */
  async connect(site: Endpoint): Promise<Connection> {
    const { router, proxy } = this.#context;
    const addresses = await router.firstHop(site.host);
    this.resolving = false;
    if (addresses instanceof Failure) throw addresses;
    const connection = await (proxy ? this.#viaProxy(addresses, proxy, site) : this.#direct(addresses, site));
    return site.secure ? this.#secure(connection, site) : connection;
  }

  /** Like `connect`, for a connection that ends at the proxy. */
  async connectToProxy(proxy: ProxyServer): Promise<Connection> {
    const addresses = await this.#context.router.addressesOfProxy(proxy);
    if (addresses instanceof Failure) throw addresses;
    return this.#openProxy(addresses, proxy);
  }

  /** Closes everything that was opened. */
  cancel(): void {
    this.#cancelled = true;
    this.#cancelHeadStart?.();
    for (const connection of this.#opened.toReversed()) connection.close();
  }

  #secure(connection: Connection, peer: Endpoint): Promise<Connection> {
    if (this.#cancelled) throw new Failure('aborted', 'cancelled');
    return this.#context.tls.handshake(connection, peer, (secure) => this.#opened.push(secure));
  }

  /** The first address to accept wins. They are addresses and not names, so nothing is resolved again. */
  #race(addresses: readonly string[], port: number): Promise<Connection> {
    if (this.#cancelled) throw new Failure('aborted', 'cancelled');
    return new Promise((resolve, reject) => {
      const failures: Failure[] = [];
      let started = 0;
      const startNext = (): void => {
        this.#cancelHeadStart?.();
        const address = addresses[started++];
        if (address === undefined) return;
        const connection = Connection.open(address, port);
        const fail = (error: Error | null): void => {
          failures.push(connectFailure(error, address));
          if (failures.length < addresses.length) startNext();
          else reject(failures.find(({ kind }) => kind === 'local') ?? failures[0]);
        };
        this.#opened.push(connection);
        connection.listener = { onData: () => fail(null), onClose: fail };
        connection.socket.once('connect', () => {
          this.#cancelHeadStart?.();
          connection.listener = null;
          for (const other of this.#opened) if (other !== connection) other.close();
          resolve(connection);
        });
        if (started < addresses.length) this.#cancelHeadStart = this.#context.clock.after(HEAD_START_MS, startNext);
      };
      startNext();
    });
  }

  async #direct(addresses: readonly string[], { host, port }: Endpoint): Promise<Connection> {
    const { router } = this.#context;
    try {
      return await this.#race(addresses, port);
    } catch (failure) {
      await router.names.lateAnswer(host);
      const all = this.#cancelled ? [] : await router.addressesOf(host);
      const untried = all instanceof Failure ? [] : all.filter((address) => !addresses.includes(address));
      if (untried.length === 0) throw failure;
      return this.#race(untried, port);
    }
  }

  async #openProxy(addresses: readonly string[], proxy: ProxyServer): Promise<Connection> {
    try {
      const plain = await this.#race(addresses, proxy.port);
      return proxy.secure ? await this.#secure(plain, proxy) : plain;
    } catch (error) {
      const { kind, detail } = failureFrom(error, 'connect');
      throw new Failure(kind === 'local' ? kind : 'proxy-away', detail);
    }
  }

  async #viaProxy(addresses: readonly string[], proxy: ProxyServer, site: Endpoint): Promise<Connection> {
    const connection = await this.#openProxy(addresses, proxy);
    try {
      if (site.secure) await this.#tunnel(connection, site);
      return connection;
    } catch (error) {
      const { kind, detail } = failureFrom(error, 'connect');
      throw new Failure(kind, `proxy: ${detail}`);
    }
  }

  #tunnel(connection: Connection, site: Endpoint): Promise<void> {
    return new Promise((resolve, reject) => {
      const reader = new HeadReader();
      connection.listener = {
        onData(chunk) {
          const taken = reader.push(chunk);
          const status = reader.parsed?.head.status;
          if (reader.problem !== null) reject(reader.problem);
          else if (status === undefined) return;
          else if (status >= 300)
            reject(
              new Failure(status === 407 ? 'proxy-login' : 'connect', `CONNECT was refused with status ${status}`),
            );
          else if (taken < chunk.length) reject('stray bytes followed the answer to CONNECT');
          else resolve();
        },
        onClose: (error) => reject(error ?? 'closed without answering CONNECT'),
      };
      connection.socket.write(this.#context.writer.connect(site), 'latin1');
    });
  }
}
