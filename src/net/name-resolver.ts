import type { RecordWithTtl } from 'node:dns';
import { lookup, Resolver } from 'node:dns/promises';
import { isIP } from 'node:net';
import type { Clock } from '../model/clock.ts';
import { codeOf } from '../model/errors.ts';
import { BoundedMap } from './bounded-map.ts';
import { Failure, failureFrom } from './failure.ts';
import type { FetcherOptions } from './fetch-types.ts';
import { readHostsFile } from './hosts-file.ts';

const MAX_CACHED_NAMES = 20_000;
const MAX_ADDRESSES_PER_FAMILY = 4;
const SHORTEST_TTL_MS = 60_000;
const LONGEST_TTL_MS = 3_600_000;
const MISSING_NAME_TTL_MS = 30_000;
/** Some name servers never answer for IPv6. */
const IPV6_GRACE_MS = 50;
const NO_SUCH_NAME = new Set(['ENOTFOUND', 'ENODATA', 'EBADNAME']);

/** At least one address, with IPv4 first and the families in turn; or why there is none. */
type Answer = readonly string[] | Failure;
type Records = RecordWithTtl[] | Failure;

function recordsOf(query: Promise<RecordWithTtl[]>, name: string): Promise<Records> {
  const missing = new Failure('dns', `${name} has no address`);
  return query.then(
    (records) => (records.length > 0 ? records : missing),
    (error: unknown) => (NO_SUCH_NAME.has(codeOf(error)) ? missing : failureFrom(error, 'dns-unavailable')),
  );
}

function alternateFamilies(addresses: readonly string[]): string[] {
  const v4 = addresses.filter((address) => !address.includes(':'));
  const v6 = addresses.filter((address) => address.includes(':'));
  return Array.from({ length: MAX_ADDRESSES_PER_FAMILY }, (_, i) => [v4[i], v6[i]])
    .flat()
    .filter((address) => address !== undefined);
}

/** Cached DNS. Queries go out on the event loop, so a slow name holds no thread. */
export class NameResolver {
  readonly #clock: Clock;
  readonly #resolver = new Resolver({ timeout: 2500, tries: 2 });
  readonly #hosts = readHostsFile();
  readonly #cache = new BoundedMap<{ answer: Answer; expiresAt: number }>(MAX_CACHED_NAMES);
  readonly #pending = new Map<string, Promise<Answer>>();
  readonly #usesSystemServers: boolean;
  readonly #outageTtlMs: number;

  constructor({ clock, dnsServers, proxy }: FetcherOptions) {
    this.#clock = clock;
    this.#usesSystemServers = dnsServers === undefined;
    // Behind a proxy there may be no DNS at all, and each connection would wait to learn that again.
    this.#outageTtlMs = proxy === null ? 0 : LONGEST_TTL_MS;
    if (dnsServers) this.#resolver.setServers(dnsServers);
  }

  /** `host` is a lower-case name or an address without brackets. Never rejects. */
  async resolve(host: string): Promise<Answer> {
    if (isIP(host) !== 0) return [host];
    const name = host.endsWith('.') ? host.slice(0, -1) : host;
    const listed = this.#hosts.get(name);
    if (name === 'localhost' || (!listed && name.endsWith('.localhost'))) return ['127.0.0.1', '::1'];
    if (listed) return alternateFamilies(listed);
    const cached = this.#cache.get(name);
    if (cached && cached.expiresAt > this.#clock.monotonic()) return cached.answer;
    let pending = this.#pending.get(name);
    if (!pending) {
      pending = this.#refresh(name).finally(() => this.#pending.delete(name));
      this.#pending.set(name, pending);
    }
    return pending;
  }

  close(): void {
    this.#resolver.cancel();
  }

  async #refresh(name: string): Promise<Answer> {
    // Only the system knows search domains and multicast DNS.
    const isLocalName = this.#usesSystemServers && (!name.includes('.') || name.endsWith('.local'));
    const records = await (isLocalName ? this.#askSystem(name) : this.#askServers(name));
    const answer = records instanceof Failure ? records : alternateFamilies(records.map(({ address }) => address));
    this.#cache.set(name, { answer, expiresAt: this.#clock.monotonic() + this.#ttlOf(records) });
    return answer;
  }

  #ttlOf(records: Records): number {
    if (records instanceof Failure) return records.kind === 'dns' ? MISSING_NAME_TTL_MS : this.#outageTtlMs;
    return Math.max(SHORTEST_TTL_MS, Math.min(LONGEST_TTL_MS, ...records.map(({ ttl }) => ttl * 1000)));
  }

  #askSystem(name: string): Promise<Records> {
    const ask = async (): Promise<RecordWithTtl[]> =>
      (await lookup(name, { all: true })).map(({ address }) => ({ address, ttl: 0 }));
    return recordsOf(ask(), name);
  }

  async #askServers(name: string): Promise<Records> {
    const askedV4 = recordsOf(this.#resolver.resolve4(name, { ttl: true }), name);
    const askedV6 = recordsOf(this.#resolver.resolve6(name, { ttl: true }), name);
    const v4 = await askedV4;
    if (v4 instanceof Failure) {
      const v6 = await askedV6;
      // A name is missing only if both queries say so.
      return v6 instanceof Failure && v6.kind === 'dns' ? v4 : v6;
    }
    const v6 = await new Promise<Records>((resolve) => {
      const cancel = this.#clock.after(IPV6_GRACE_MS, () => resolve([]));
      void askedV6.then(resolve).finally(cancel);
    });
    return v6 instanceof Failure ? v4 : [...v4, ...v6];
  }
}
