import { invalidUsage } from '../core/errors.ts';
import { Blocklist } from './blocklist.ts';
import { withoutFinalDot } from './host.ts';
import { type ParsedUrl, parseUrl } from './parse-url.ts';
import { UrlPatterns } from './patterns.ts';

export interface BlockRule {
  pattern: string;
  reason: string | null;
}

/** A glob or `re:PATTERN`, as in --exclude. */
const isUrlPattern = (pattern: string): boolean => /^(re:|\/)|\*/.test(pattern);

/** A line of a blocklist. `*.example.com` is one too, since as a glob it would match only the end of a URL. */
const isEntry = (pattern: string): boolean => !isUrlPattern(pattern) || /^\*(\.[^\s*/.{}]+){2,}$/.test(pattern);

/** Matches URLs against the rules that the `block` command has stored. */
export class Blocks {
  readonly #rules: readonly BlockRule[];
  readonly #entries = new Blocklist();
  readonly #patterns: UrlPatterns;
  /** Matchers return a normalized pattern. This caches the rule that each came from. */
  readonly #ruleOf = new Map<string, BlockRule | undefined>();

  constructor(rules: readonly BlockRule[]) {
    const patterns = rules.map(({ pattern }) => pattern);
    this.#rules = rules;
    for (const entry of patterns.filter(isEntry)) this.#entries.add(entry);
    this.#patterns = new UrlPatterns(patterns.filter(isUrlPattern));
  }

  match(target: ParsedUrl): BlockRule | null {
    const found = this.#rules.length === 0 ? null : this.#find(target);
    if (found === null) return null;
    if (!this.#ruleOf.has(found)) {
      const rule = this.#rules.find((each) => new Blocks([each]).#find(target) === found);
      this.#ruleOf.set(found, rule);
    }
    return this.#ruleOf.get(found) ?? { pattern: found, reason: null };
  }

  matchAddress(address: string): string | null {
    return this.#entries.matchAddress(address);
  }

  #find(target: ParsedUrl): string | null {
    return this.#entries.match(target) ?? this.#patterns.match(target);
  }
}

/** What `why` says of a URL that the block stopped. */
export const describeBlock = ({ pattern, reason }: BlockRule): string =>
  `block ${pattern}${reason ? `: ${reason}` : ''}`;

/** Checks a typed pattern, and gives the form in which it is stored. */
export function readBlockPattern(typed: string): string {
  const pattern = typeof typed === 'string' ? typed.trim() : '';
  if (/^(?!re:)([a-z*]+:\/\/)?[^/]*:[^/]*@/i.test(pattern))
    throw invalidUsage('The pattern holds a password. Leave it out.');
  if (pattern.length > 2000)
    throw invalidUsage('The pattern is over 2,000 characters long. Give its start, with * at the end.');
  const list = new Blocklist();
  const isUsable = isUrlPattern(pattern)
    ? !new UrlPatterns([pattern]).empty
    : !/\s/.test(pattern) && list.add(pattern) && list.size > 0;
  if (!isUsable || /\p{Cc}/u.test(pattern)) {
    const forms = 'a domain, a URL prefix, an address range, a glob such as "example.com/cart/*", or re:PATTERN';
    throw invalidUsage(`${JSON.stringify(pattern.slice(0, 200))} cannot be blocked. Give ${forms}.`);
  }
  // A slip such as "block list" or "block com" would otherwise block a whole top-level domain.
  if (/^\.?[^./:*]+\.?$/.test(pattern) && pattern !== 'localhost') {
    throw invalidUsage(
      `${JSON.stringify(pattern)} is not a domain. Give one such as example.com, or a prefix such as http://wiki/.`,
    );
  }
  return /^[^/:*|]+$/.test(pattern) ? (hostnameIn(pattern) ?? pattern) : pattern;
}

/** The host name that a pattern is confined to, with its subdomains. Null if it may match on any host. */
export function hostnameIn(pattern: string): string | null {
  if (/^re:|^[\d.]+\/\d+$/.test(pattern)) return null;
  const authority = /^(?:[a-z]+:\/\/|\.)?([^/*{}|]+)(?:\/|$)/i.exec(pattern)?.[1];
  const hostname = authority && parseUrl(`http://${authority}`)?.hostname;
  return hostname ? withoutFinalDot(hostname) : null;
}
