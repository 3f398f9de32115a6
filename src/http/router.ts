import { addressGuard } from './address-guard.ts';
import { NameResolver } from './dns/name-resolver.ts';
import type { ProxyServer } from './endpoint.ts';
import { Failure } from './failure.ts';
import type { TransportOptions } from './transport.ts';

/** Decides which addresses a request may go to: DNS, then the blocklist, then the address guard. */
export class Router {
  readonly names: NameResolver;
  readonly #proxy: ProxyServer | null;
  readonly #allows: (address: string) => boolean;
  readonly #isBlocked: (address: string) => boolean;

  constructor(options: TransportOptions, proxy: ProxyServer | null) {
    this.#allows = addressGuard(options.allowNet);
    this.#isBlocked = options.isBlocked ?? (() => false);
    this.names = new NameResolver(options);
    this.#proxy = proxy;
  }

  /** The host's allowed addresses, in the order to try them. */
  async addressesOf(host: string): Promise<readonly string[] | Failure> {
    const addresses = await this.names.resolve(host);
    if (addresses instanceof Failure) return addresses;
    const blocked = addresses.find((address) => this.#isBlocked(address));
    if (blocked !== undefined) return new Failure('blocked', blocked);
    const allowed = addresses.filter(this.#allows);
    const refused = addresses.find((address) => !allowed.includes(address));
    // A proxy picks the address itself, so behind one they must all pass.
    return refused !== undefined && (this.#proxy || allowed.length === 0) ? new Failure('address', refused) : allowed;
  }

  /** The addresses to connect to for `host`: its own, or the proxy's, which the user chose and the guard exempts. */
  async firstHop(host: string): Promise<readonly string[] | Failure> {
    const addresses = await this.addressesOf(host);
    if (this.#proxy === null) return addresses;
    // Where only the proxy can resolve outside names, a failed look-up says nothing about the site.
    if (addresses instanceof Failure && addresses.kind !== 'dns' && addresses.kind !== 'dns-unavailable')
      return addresses;
    return this.addressesOfProxy(this.#proxy);
  }

  async addressesOfProxy({ host }: ProxyServer): Promise<readonly string[] | Failure> {
    const addresses = await this.names.resolve(host);
    if (!(addresses instanceof Failure)) return addresses;
    // The whole crawl waits for this name, so a failure must not be remembered.
    this.names.forget(host);
    return new Failure('proxy-away', addresses.detail);
  }

  /** The blocklist can grow while a connection is idle. */
  mayReuse(address: string): boolean {
    return this.#proxy !== null || !this.#isBlocked(address);
  }
}
