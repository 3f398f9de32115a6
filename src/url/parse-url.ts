import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import { MAX_URL_LENGTH } from '../core/limits.ts';
import { escapeBytes } from './escapes.ts';
import { withoutFinalDot } from './host.ts';
import { foldPath, keyOf } from './key.ts';

export interface ParsedUrl {
  /** The URL to request: absolute, with no fragment or userinfo, and its query as written. */
  url: string;
  /** A short hash that all spellings of the page share. */
  key: string;
  hostname: string;
  origin: string;
  /** The path and the query. */
  path: string;
}

interface Origin {
  origin: string;
  hostname: string;
  folded: string;
}

/** The longest name that DNS can hold, with its final dot. */
const MAX_HOSTNAME_LENGTH = 254;
/** Encoding an international name takes quadratic time, so one that cannot fit is refused before it is parsed. */
const MAX_AUTHORITY_LENGTH = 1024;
const AUTHORITY = /^[^!-\uffff]*(?:[a-z]+:|[/\\]{2})[/\\]*([^/\\?#]*)/i;
const MAX_CACHED_ORIGINS = 4096;
/** A path that the URL parser would leave as it is, and in which a key folds nothing: most links. */
const PLAIN_PATH = /^(?:\/[\w~-][\w.~-]*)*\/?$/;
const NON_ASCII = /[\u0080-\uffff]+/g;
const HIGH_BYTES = /[\u0080-\u00ff]+/g;
const QUERY_ESCAPES = ' "#\'<>';
/** Pages in these encodings write their queries in UTF-8. */
const UTF8_QUERIES = new Set(['utf-8', 'utf-16le', 'utf-16be', 'replacement']);

const origins = new Map<string, Origin>();
let lastBase: { url: string; origin: Origin | undefined } = { url: '', origin: undefined };

/** A slice keeps its whole parent alive in V8; a copy does not. */
function copyOf(ascii: string): string {
  return Buffer.from(ascii, 'latin1').toString('latin1');
}

function originOf(parsed: URL): Origin {
  const origin = copyOf(parsed.origin);
  const hostname = copyOf(parsed.hostname);
  const folded = hostname.endsWith('.') ? origin.replace(/\.(?=(:\d+)?$)/, '') : origin;
  const made = { origin, hostname, folded };
  if (origins.size >= MAX_CACHED_ORIGINS) origins.clear();
  origins.set(origin, made);
  return made;
}

/** The origin that a URL starts with, if it has been seen in just this spelling. */
function knownOriginOf(url: string): Origin | undefined {
  const pathStart = url.indexOf('/', 'https://'.length);
  return pathStart < 0 ? undefined : origins.get(url.slice(0, pathStart));
}

/** Skips the URL parser, which is half the cost of a link, for a URL that needs no normalizing. */
function parsePlainUrl(href: string, base: string | undefined): ParsedUrl | null {
  const isRooted = href.startsWith('/');
  if (isRooted && base !== undefined && (base !== lastBase.url || !lastBase.origin))
    lastBase = { url: base, origin: knownOriginOf(base) };
  const known = isRooted ? base !== undefined && lastBase.origin : knownOriginOf(href);
  if (!known || href.length > MAX_URL_LENGTH) return null;
  const { origin, hostname, folded } = known;
  const written = isRooted ? href : href.slice(origin.length);
  if (folded !== origin || !PLAIN_PATH.test(written)) return null;
  const url = origin + written;
  // Slicing flattens the joined string, which lets go of `href`.
  return { url, key: keyOf(url), hostname, origin, path: url.slice(origin.length) };
}

function withLegacyQuery(href: string, charset: string): string {
  const mark = href.indexOf('?');
  if (mark < 0) return href;
  const encoding = normalizeEncoding(charset);
  if (!encoding || UTF8_QUERIES.has(encoding)) return href;
  const encode = (run: string): string => percentEncodeAfterEncoding(encoding, run, QUERY_ESCAPES);
  return href.slice(0, mark) + href.slice(mark).replace(NON_ASCII, encode);
}

function hasOverlongAuthority(href: string): boolean {
  if (href.length <= MAX_AUTHORITY_LENGTH) return false;
  return (AUTHORITY.exec(href.replace(/[\t\n\r]/g, ''))?.[1]?.length ?? 0) > MAX_AUTHORITY_LENGTH;
}

/** Only the origin of an overlong base is used, or it would be copied into every link of its page. */
function usableBase(href: string, base: string | undefined): string | undefined {
  if (base === undefined || base.length <= MAX_URL_LENGTH) return base;
  return href.startsWith('/') ? base.slice(0, base.indexOf('/', 'https://'.length) + 1) : undefined;
}

/**
 * Resolves a link as a browser does on a page in `charset`. Null when it is no http(s) URL.
 * A URL that is too long is still returned, so that `shapeTrap` can name the rule.
 */
export function parseUrl(href: string, baseUrl?: string, charset?: string): ParsedUrl | null {
  const base = usableBase(href, baseUrl);
  const plain = parsePlainUrl(href, base);
  if (plain) return plain;
  if (hasOverlongAuthority(href)) return null;
  const parsed = URL.parse(charset ? withLegacyQuery(href, charset) : href, base);
  if (!parsed) return null;
  const full = parsed.href;
  if (!full.startsWith('https:') && !full.startsWith('http:')) return null;

  const pathStart = full.indexOf('/', 'https://'.length);
  let known = origins.get(full.slice(0, pathStart));
  if (!known) {
    const name = withoutFinalDot(parsed.hostname);
    if (name === '' || name.length >= MAX_HOSTNAME_LENGTH) return null;
    known = originOf(parsed);
  }
  const { origin, hostname, folded } = known;
  const fragment = full.indexOf('#', pathStart);
  const isWhole = fragment < 0 && pathStart === origin.length;
  const url = isWhole ? full : copyOf(origin + full.slice(pathStart, fragment < 0 ? undefined : fragment));
  const path = url.slice(origin.length);
  const foldedPath = foldPath(path);
  const key = keyOf(foldedPath === path && folded === origin ? url : folded + foldedPath);
  return { url, key, hostname, origin, path };
}

/** Resolves a Location header, whose characters stand for single bytes. Raw bytes go back as they came. */
export function parseLocation(latin1Value: string, base: string): ParsedUrl | null {
  return parseUrl(
    latin1Value.replace(HIGH_BYTES, (run) => escapeBytes(run, 'latin1')),
    base,
  );
}

export function withoutQuery(path: string): string {
  const mark = path.indexOf('?');
  return mark < 0 ? path : path.slice(0, mark);
}

/** The port with its colon, or an empty string for the scheme's default. */
export function portSuffixOf({ origin, hostname }: ParsedUrl): string {
  return origin.slice(origin.indexOf('//') + 2 + hostname.length);
}
