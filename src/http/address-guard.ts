import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { TreadlightError } from '../core/errors.ts';

type Address = ipaddr.IPv4 | ipaddr.IPv6;
type Range = [Address, number];

const LOOPBACK = ['127.0.0.0/8', '::1/128'].map(ipaddr.parseCIDR);
const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
/** Azure's host agent: a platform service on an address that the registries call public. */
const PLATFORM_SERVICE = ipaddr.parseCIDR('168.63.129.16/32');

function within(address: Address, range: Range): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

/** Only plain spellings parse. A mapped address becomes the IPv4 address that a socket would reach. */
function parse(text: string): Address | null {
  const family = isIP(text);
  if (family === 0) return null;
  if (family === 4) return ipaddr.IPv4.parse(text);
  // The library reads `::1.2.3.4` as a mapped address, which it is not; URL spells it in hexadecimal.
  const address = ipaddr.IPv6.parse(new URL(`http://[${text.split('%')[0]}]`).hostname.slice(1, -1));
  return address.isIPv4MappedAddress() ? address.toIPv4Address() : address;
}

function isPublic(address: Address): boolean {
  // An IPv6-only network reaches every IPv4 site through NAT64, so the address inside decides.
  if (within(address, NAT64)) return isPublic(new ipaddr.IPv4(address.toByteArray().slice(12)));
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4' ? !within(address, PLATFORM_SERVICE) : within(address, GLOBAL_UNICAST);
}

/** The `--allow-net` value to suggest for a refused address. */
export function allowNetFor(address: string): string {
  const parsed = parse(address);
  if (parsed === null) return address;
  if (LOOPBACK.some((range) => within(parsed, range))) return 'loopback';
  return `${parsed.toString()}/${parsed.kind() === 'ipv4' ? 32 : 128}`;
}

function parseRange(entry: string): Range | null {
  const [, text = '', prefix] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(entry.trim()) ?? [];
  const address = parse(text);
  const writtenBits = text.includes(':') ? 128 : 32;
  const hostBits = writtenBits - Number(prefix ?? writtenBits);
  const bits = address?.kind() === 'ipv4' ? 32 : 128;
  return address === null || hostBits < 0 || hostBits > bits ? null : [address, bits - hostBits];
}

/** A test for whether a host is an address within a range. Null if `entry` is neither a range nor an address. */
export function rangeTest(entry: string): ((host: string) => boolean) | null {
  const range = parseRange(entry);
  if (range === null) return null;
  return (host) => {
    const address = parse(host);
    return address !== null && within(address, range);
  };
}

function rangesOf(entry: string): Range[] {
  if (entry.trim().toLowerCase() === 'loopback') return LOOPBACK;
  const range = parseRange(entry);
  if (range !== null) return [range];
  throw new TreadlightError(
    'invalid-setting',
    `--allow-net ${JSON.stringify(entry)} is no address range: give one such as 10.0.0.0/8, an address, or loopback.`,
  );
}

/** A test for whether an address may be fetched: it is public, or `allowNet` names it. */
export function addressGuard(allowNet: readonly string[]): (address: string) => boolean {
  const ranges = allowNet.flatMap(rangesOf);
  return (address) => {
    const parsed = parse(address);
    return parsed !== null && (ranges.some((range) => within(parsed, range)) || isPublic(parsed));
  };
}
