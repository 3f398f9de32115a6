import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { PrefixSet } from './prefix-set.ts';

const BYTE_BITS = Array.from({ length: 256 }, (_, byte) => byte.toString(2).padStart(8, '0'));
/** An IPv4 address is held as the IPv6 address that maps it, so both spellings meet. */
const MAPPED_BITS = `${'0'.repeat(80)}${'1'.repeat(16)}`;

function bitsOf(address: string): string | null {
  const bare = address.replace(/^\[(.*)\]$/, '$1');
  const family = isIP(bare);
  if (family === 4) return bare.split('.').reduce((bits, byte) => bits + BYTE_BITS[Number(byte)], MAPPED_BITS);
  if (family === 0 || !ipaddr.IPv6.isValid(bare)) return null;
  const bytes = ipaddr.IPv6.parse(bare).toByteArray();
  return bytes.map((byte) => BYTE_BITS[byte]).join('');
}

/** Puts the family first, so that no IPv6 range, however wide, takes in IPv4 addresses. */
function memberOf(bits: string): string {
  return bits.startsWith(MAPPED_BITS) ? `4${bits.slice(MAPPED_BITS.length)}` : `6${bits}`;
}

function describe(member: string): string {
  const bits = member.slice(1);
  const width = member.startsWith('4') ? 32 : 128;
  const bytes = bits.padEnd(width, '0').match(/.{8}/g) ?? [];
  const address = ipaddr.fromByteArray(bytes.map((byte) => Number.parseInt(byte, 2))).toString();
  return bits.length === width ? address : `${address}/${bits.length}`;
}

/** Addresses and CIDR ranges of both families. */
export class AddressRanges {
  readonly #members = new PrefixSet();

  get size(): number {
    return this.#members.size;
  }

  /** False when `range` is neither an address nor a range. */
  add(range: string): boolean {
    const [, address = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
    const bits = bitsOf(address);
    if (!bits) return false;
    const offset = address.includes(':') ? 0 : MAPPED_BITS.length;
    const prefixLength = length === undefined ? bits.length : offset + Number(length);
    if (prefixLength > bits.length) return false;
    this.#members.add(memberOf(bits.slice(0, prefixLength)));
    return true;
  }

  /** The widest range that holds the address. */
  match(address: string): string | null {
    const bits = this.size > 0 && bitsOf(address);
    const member = bits && this.#members.prefixOf(memberOf(bits));
    return member ? describe(member) : null;
  }
}
