import type { RecordWithTtl } from 'node:dns';
import { lookup, Resolver } from 'node:dns/promises';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { BoundedMap } from '../../core/bounded-map.ts';
import { type Clock, within } from '../../core/clock.ts';
import { codeOf, orNull } from '../../core/errors.ts';
import { withoutFinalDot } from '../../url/host.ts';
import { Failure, failureFrom } from '../failure.ts';
import type { TransportOptions } from '../transport.ts';

const HOSTS_PATH =
  process.platform === 'win32'
    ? `${process.env.SystemRoot ?? 'C:\\Windows'}\\System32\\drivers\\etc\\hosts`
    : '/etc/hosts';

/** Addresses by lower-case name. */
export function readHostsFile(path: string = HOSTS_PATH): Map<string, string[]> {
  const hosts = new Map<string, string[]>();
  const text = orNull(() => readFileSync(path, 'utf8')) ?? '';
  for (const line of text.toLowerCase().split('\n')) {
    const [address = '', ...names] = (line.split('#')[0] ?? '').trim().split(/\s+/);
    if (isIP(address) === 0) continue;
    for (const name of names) hosts.set(name, [...(hosts.get(name) ?? []), address]);
  }
  return hosts;
}

const MAX_CACHED_NAMES = 20_000;
const MAX_ADDRESSES_PER_FAMILY = 4;
const SHORTEST_TTL_MS = 60_000;
const LONGEST_TTL_MS = 3_600_000;
const MISSING_NAME_TTL_MS = 30_000;
/** Some name servers never answer for IPv6. */
const IPV6_GRACE_MS = 50;
/** How long a late IPv6 answer is waited for, once every IPv4 address has failed to connect. */
const LATE_IPV6_WAIT_MS = 1000;
/** For IPv6 addresses whose IPv4 query went unanswered. */
const HALF_ANSWER_TTL_MS = 5000;
/** On some Windows machines Node finds no name server, or the wrong one, while the system's resolver works. */
const AVOID_SERVERS_MS = 600_000;
const NO_SUCH_NAME = new Set(['ENOTFOUND', 'ENODATA', 'EBADNAME']);

/** At least one address, with IPv4 first and the families in turn; or why there is none. */
type Answer = readonly string[] | Failure;
type Records = RecordWithTtl[] | Failure;

const isOutage = (answer: Answer | Records): answer is Failure =>
  answer instanceof Failure && answer.kind === 'dns-unavailable';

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
  readonly #late = new Map<string, Promise<void>>();
  readonly #usesSystemServers: boolean;
  readonly #outageTtlMs: number;
  #serversHaveAnswered = false;
  #avoidsServersUntil = Number.NEGATIVE_INFINITY;
  #isClosed = false;

  constructor({ clock, dnsServers, proxy }: TransportOptions) {
    this.#clock = clock;
    this.#usesSystemServers = dnsServers === undefined;
    // Behind a proxy there may be no DNS at all, and each connection would wait to learn that again.
    this.#outageTtlMs = proxy === null ? 0 : LONGEST_TTL_MS;
    if (dnsServers) this.#resolver.setServers(dnsServers);
  }

  /** `host` is a lower-case name or an address without brackets. Never rejects. */
  async resolve(host: string): Promise<Answer> {
    if (isIP(host) !== 0) return [host];
    const name = withoutFinalDot(host);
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

  /** Resolves when an IPv6 answer that came after `IPV6_GRACE_MS` is in the cache, or is not worth waiting for. */
  async lateAnswer(host: string): Promise<void> {
    const late = this.#late.get(withoutFinalDot(host));
    if (late) await within(this.#clock, LATE_IPV6_WAIT_MS, late);
  }

  forget(host: string): void {
    this.#cache.delete(withoutFinalDot(host));
  }

  close(): void {
    this.#isClosed = true;
    this.#resolver.cancel();
  }

  async #refresh(name: string): Promise<Answer> {
    // Only the system knows search domains and multicast DNS.
    const isLocalName = !name.includes('.') || name.endsWith('.local');
    if (this.#usesSystemServers && (isLocalName || this.#clock.monotonic() < this.#avoidsServersUntil))
      return this.#remember(name, await this.#askSystem(name));
    const answer = await this.#askServers(name);
    if (!this.#usesSystemServers || this.#isClosed || !isOutage(answer)) return answer;
    // Servers that have answered before fail for some names only, and each such name would hold a thread.
    if (this.#serversHaveAnswered && !answer.detail.includes('ECONNREFUSED')) return answer;
    const records = await this.#askSystem(name);
    if (!(records instanceof Failure)) this.#avoidsServersUntil = this.#clock.monotonic() + AVOID_SERVERS_MS;
    return this.#remember(name, records);
  }

  #remember(name: string, records: Records, ttlMs = this.#ttlOf(records)): Answer {
    const answer = records instanceof Failure ? records : alternateFamilies(records.map(({ address }) => address));
    this.#cache.set(name, { answer, expiresAt: this.#clock.monotonic() + ttlMs });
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

  async #askServers(name: string): Promise<Answer> {
    const askedV4 = recordsOf(this.#resolver.resolve4(name, { ttl: true }), name);
    const askedV6 = recordsOf(this.#resolver.resolve6(name, { ttl: true }), name);
    const v4 = await askedV4;
    if (!(v4 instanceof Failure) || v4.kind === 'dns') this.#serversHaveAnswered = true;
    if (v4 instanceof Failure) {
      const v6 = await askedV6;
      // A name is missing only if both queries say so.
      if (v6 instanceof Failure) return this.#remember(name, v6.kind === 'dns' ? v4 : v6);
      return this.#remember(name, v6, v4.kind === 'dns' ? undefined : HALF_ANSWER_TTL_MS);
    }
    const both = askedV6.then((v6) => (v6 instanceof Failure ? v4 : [...v4, ...v6]));
    const inTime = await within(this.#clock, IPV6_GRACE_MS, both);
    if (inTime) return this.#remember(name, inTime);
    const late = both.then((records) => {
      this.#remember(name, records);
      this.#late.delete(name);
    });
    this.#late.set(name, late);
    return this.#remember(name, v4);
  }
}
