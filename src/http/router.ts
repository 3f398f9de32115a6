import { addressGuard } from './address-guard.ts';
import { NameResolver } from './dns/name-resolver.ts';
import { Failure } from './failure.ts';
import type { ProxyServer, Site } from './proxies/proxy-server.ts';
import type { TransportOptions } from './transport.ts';

/** Decides which addresses a request may go to: DNS, then the blocklist, then the address guard. */
export class Router {
  readonly names: NameResolver;
  readonly #allows: (address: string) => boolean;
  readonly #isBlocked: (address: string) => boolean;

  constructor(options: TransportOptions) {
    this.#allows = addressGuard(options.allowNet);
    this.#isBlocked = options.isBlocked ?? (() => false);
    this.names = new NameResolver(options);
  }

  /** The host's allowed addresses, in the order to try them. */
  async addressesOf(host: string, proxyResolves = false): Promise<readonly string[] | Failure> {
    const addresses = await this.names.resolve(host);
    if (addresses instanceof Failure) return addresses;
    const blocked = addresses.find((address) => this.#isBlocked(address));
    if (blocked !== undefined) return new Failure('blocked', blocked);
    const allowed = addresses.filter(this.#allows);
    const refused = addresses.find((address) => !allowed.includes(address));
    // A proxy that resolves the name picks the address itself, so they must all pass.
    return refused !== undefined && (proxyResolves || allowed.length === 0) ? new Failure('address', refused) : allowed;
  }

  /** Where to connect to for a site, or what to ask its proxy for: addresses, or the name if the proxy resolves it. */
  async destinationsOf({ host, proxy }: Site): Promise<readonly string[] | Failure> {
    if (proxy === null || proxy.kind === 'socks5') return this.addressesOf(host);
    const addresses = await this.addressesOf(host, true);
    // Where only the proxy can resolve outside names, a failed look-up says nothing about the site.
    const isRefused = addresses instanceof Failure && addresses.kind !== 'dns' && addresses.kind !== 'dns-unavailable';
    return isRefused ? addresses : [host];
  }

  /** The user chose the proxy, so the guard exempts it. */
  async addressesOfProxy({ host }: ProxyServer): Promise<readonly string[] | Failure> {
    const addresses = await this.names.resolve(host);
    if (!(addresses instanceof Failure)) return addresses;
    // The whole crawl waits for this name, so a failure must not be remembered.
    this.names.forget(host);
    return new Failure('proxy-away', addresses.detail);
  }

  /** The blocklist can grow while a connection is idle. */
  mayReuse({ proxy }: Site, address: string): boolean {
    return proxy !== null || !this.#isBlocked(address);
  }
}
