import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { AddressRanges } from './address-ranges.ts';
import { comparable } from './escapes.ts';
import { isAddress, withoutFinalDot } from './host.ts';
import { foldPath } from './key.ts';
import { type ParsedUrl, parseUrl, portSuffixOf } from './parse-url.ts';
import { PrefixSet } from './prefix-set.ts';

const COMMENT_LINE = /^(?:[#!;]|\/\/|\[adblock|$)/i;
/** In a hosts file, a comment needs no space before it. */
const TRAILING_COMMENT = /\s[#;]|#(?<=\s[\w.-]{1,253}#)/;
const ADBLOCK_RULE = /^\|\|([^^$*|]+)\^?(?:\$(?:all|important|doc|document))?$/;
const DOMAIN = /^(?:[a-z0-9_-]{1,63}\.){0,126}(?!\d+$)[a-z0-9_-]{1,63}$/;
const RANGE_SHAPE = /^(?:[\d.]+|[\da-f.]*:[\da-f.]*:[\da-f:.]*|\[[\da-f:.]+\])(?:\/\d*)?$/i;
/** The names with which every hosts file begins; they describe the machine, and block nothing. */
const LOCAL_NAME = /^(?:localhost(?:\.localdomain)?|local|broadcasthost|ip6-[a-z]+|0\.0\.0\.0)$/i;

/** Domains, URL prefixes and address ranges, in the forms that public lists use. */
export class Blocklist {
  /** Each ends in a slash, so that only a whole name can match. */
  readonly #domains = new PrefixSet();
  /** Without their schemes. */
  readonly #prefixes = new PrefixSet();
  readonly #ranges = new AddressRanges();

  /** How many different entries it holds. */
  get size(): number {
    return this.#domains.size + this.#prefixes.size + this.#ranges.size;
  }

  /** Takes one line of a list. False when the line is neither an entry, a comment nor blank. */
  add(line: string): boolean {
    const text = line.trim();
    if (COMMENT_LINE.test(text)) return true;
    const comment = text.search(TRAILING_COMMENT);
    const [first = '', ...names] = (comment < 0 ? text : text.slice(0, comment).trimEnd()).split(/\s+/);
    if (names.length === 0) return this.#addEntry(ADBLOCK_RULE.exec(first)?.[1] ?? first);
    if (!isIP(first)) return false;
    return names.map((name) => LOCAL_NAME.test(name) || this.#addDomain(name)).every(Boolean);
  }

  /** The entry that blocks this URL, by its host, its literal address or its prefix. */
  match(target: ParsedUrl): string | null {
    return this.size === 0 ? null : (this.matchHost(target.hostname) ?? this.#matchPrefix(target));
  }

  matchAddress(address: string): string | null {
    return this.#ranges.match(address);
  }

  matchHost(hostname: string): string | null {
    if (isAddress(hostname)) return this.matchAddress(hostname);
    if (this.#domains.size === 0) return null;
    const name = `${withoutFinalDot(hostname).toLowerCase()}/`;
    let start = 0;
    do {
      const found = this.#domains.prefixOf(name.slice(start));
      if (found) return found.slice(0, -1);
      start = name.indexOf('.', start) + 1;
    } while (start > 0);
    return null;
  }

  #matchPrefix(target: ParsedUrl): string | null {
    if (this.#prefixes.size === 0) return null;
    const name = withoutFinalDot(target.hostname);
    const port = portSuffixOf(target);
    // A prefix is kept as written, so one that names a tracking parameter matches only the unfolded path.
    for (const path of new Set([comparable(target.path), comparable(foldPath(target.path))])) {
      const found = this.#prefixes.prefixOf(name + path) ?? (port && this.#prefixes.prefixOf(name + port + path));
      if (found) return `${target.url.slice(0, target.url.indexOf(':'))}://${found}`;
    }
    return null;
  }

  #addEntry(entry: string): boolean {
    if (RANGE_SHAPE.test(entry)) return this.#ranges.add(entry) || (entry.endsWith('/') && this.#addPrefix(entry));
    return /[/:]/.test(entry) ? this.#addPrefix(entry) : this.#addDomain(entry);
  }

  #addDomain(entry: string): boolean {
    const written = withoutFinalDot(entry.replace(/^\*?\./, '')).toLowerCase();
    const name = /[^ -~]/.test(written) ? domainToASCII(written) : written;
    if (!DOMAIN.test(name)) return false;
    this.#domains.add(`${name}/`);
    return true;
  }

  #addPrefix(entry: string): boolean {
    const prefix = entry.replace(/\*$/, '');
    const target = parseUrl(/^[a-z]+:\/\//i.test(prefix) ? prefix : `http://${prefix}`);
    if (!target || prefix.startsWith('/') || prefix.startsWith('@@')) return false;
    const name = withoutFinalDot(target.hostname);
    if (!isAddress(name) && !DOMAIN.test(name)) return false;
    this.#prefixes.add(name + portSuffixOf(target) + comparable(target.path));
    return true;
  }
}
