import type { Clock } from '../core/clock.ts';
import { codeOf } from '../core/errors.ts';
import type { Channel } from './channel.ts';
import { Connection } from './connection.ts';
import type { Endpoint } from './endpoint.ts';
import { Failure, failureFrom } from './failure.ts';
import { H1Channel } from './h1/h1-channel.ts';
import type { RequestWriter } from './h1/request-writer.ts';
import type { Http2Fallback } from './h2/fallback.ts';
import { H2Channel } from './h2/h2-channel.ts';
import { openConnectTunnel } from './proxies/connect-tunnel.ts';
import type { ProxyServer, Site } from './proxies/proxy-server.ts';
import { openSocksTunnel } from './proxies/socks-tunnel.ts';
import type { Router } from './router.ts';
import type { TlsClient } from './tls-client.ts';
import type { Protocol } from './transport.ts';

/** How long one address is tried alone before the next is tried in parallel (Happy Eyeballs). */
const HEAD_START_MS = 500;

export interface DialContext {
  clock: Clock;
  router: Router;
  tls: TlsClient;
  writer: RequestWriter;
  fallback: Http2Fallback;
  timeoutMs: number;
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
  readonly #opened: (Connection | Channel)[] = [];
  #cancelHeadStart: (() => void) | undefined;
  #cancelled = false;

  constructor(context: DialContext) {
    this.#context = context;
  }

  /** Rejects with a `Failure`. After `cancel`, it may never settle. */
  async connect(site: Site): Promise<Channel> {
    const { router, fallback } = this.#context;
    const destinations = await router.destinationsOf(site);
    if (destinations instanceof Failure) throw destinations;
    const addresses = site.proxy ? await router.addressesOfProxy(site.proxy) : destinations;
    this.resolving = false;
    if (addresses instanceof Failure) throw addresses;
    const connection = await (site.proxy
      ? this.#viaProxy(addresses, site.proxy, site, destinations)
      : this.#direct(addresses, site));
    if (!site.secure) return new H1Channel(connection);
    return this.#secure(connection, site, fallback.protocolsFor(site.origin), (secure, protocol) => {
      const channel = protocol === 'h2' ? new H2Channel(secure, site.origin) : new H1Channel(secure);
      this.#opened.splice(0, this.#opened.length, channel);
      return channel;
    });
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
    for (const opened of this.#opened.toReversed()) opened.close();
  }

  #secure<T>(
    connection: Connection,
    peer: Endpoint,
    protocols: Protocol[],
    ready: (secure: Connection, protocol: Protocol) => T,
  ): Promise<T> {
    if (this.#cancelled) throw new Failure('aborted', 'cancelled');
    return this.#context.tls.handshake(connection, peer, protocols, (secure) => this.#opened.push(secure), ready);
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
      return proxy.secure ? await this.#secure(plain, proxy, ['http/1.1'], (secure) => secure) : plain;
    } catch (error) {
      const { kind, detail } = failureFrom(error, 'connect');
      throw new Failure(kind === 'local' ? kind : 'proxy-away', detail);
    }
  }

  async #viaProxy(
    addresses: readonly string[],
    proxy: ProxyServer,
    site: Site,
    [host = site.host, ...others]: readonly string[],
  ): Promise<Connection> {
    const { writer, timeoutMs } = this.#context;
    const connection = await this.#openProxy(addresses, proxy);
    try {
      if (proxy.kind !== 'http') await openSocksTunnel(connection, proxy, { host, port: site.port }, timeoutMs);
      else if (site.secure) await openConnectTunnel(connection, writer.connect(site));
      return connection;
    } catch (error) {
      connection.close();
      const { kind, detail } = failureFrom(error, 'connect');
      if (kind === 'connect' && others.length > 0) return this.#viaProxy(addresses, proxy, site, others);
      throw new Failure(kind, `proxy: ${detail}`);
    }
  }
}
