import { createRequire } from 'node:module';

type Tldts = typeof import('tldts');

/** The URL parser writes every IPv4 address in this form, and every IPv6 address in brackets. */
const ADDRESS = /^(?:\[|\d+\.\d+\.\d+\.\d+$)/;
const SUFFIX_OPTIONS = { allowPrivateDomains: true, extractHostname: false, detectIp: false };

let tldts: Tldts | undefined;

export function isAddress(hostname: string): boolean {
  return ADDRESS.test(hostname);
}

export function withoutFinalDot(hostname: string): string {
  return hostname.endsWith('.') ? hostname.slice(0, -1) : hostname;
}

/** The registrable domain, or the name itself where it has none. */
export function domainOf(hostname: string): string {
  const name = withoutFinalDot(hostname);
  if (isAddress(name) || !name.includes('.')) return name;
  // The suffix list is slow to load, and callers cannot wait for an import.
  tldts ??= createRequire(import.meta.url)('tldts') as Tldts;
  return tldts.getDomain(name, SUFFIX_OPTIONS) ?? name;
}

/** The unit of politeness: URLs with the same result share one delay and one request in flight. */
export function hostOf(hostname: string, politeBy: 'host' | 'domain'): string {
  return politeBy === 'domain' ? domainOf(hostname) : withoutFinalDot(hostname);
}
