import { MAX_URL_LENGTH } from '../../core/limits.ts';
import { type ParsedUrl, withoutQuery } from '../parse-url.ts';

const MAX_SEGMENTS = 24;
const MAX_SAME_SEGMENT = 3;
const MAX_REPEATED_SEGMENTS = 5;
const MAX_PARAMETERS = 24;
const MAX_SAME_NAME = 12;
const MAX_SAME_PARAMETER = 3;
const MAX_SAME_VALUE_PART = 11;
/** Dates, map tiles and the shards of an index repeat honestly. */
const MAY_REPEAT = /^(?:\d+|.)$/;
const MAX_SAME_SHORT_SEGMENT = 6;
/** What a return address becomes when each page escapes the last one's again. */
const NESTED_ESCAPE = /%252525(?:2F|3F|3D|26)/i;
const VALUE_SEPARATOR = /[,/|+]|%2C|%2F|%7C/i;
const RANDOM_VALUE = /=(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|=[a-f\d]{8}(?:-[a-f\d]{4}){3}-/i;
const SUSPECT_REPEATS = 2;
const WORD = /^\D{2,}$/;
const LEADS_DOWN = /^(?:\.\/)?[\w-]+(?:$|[/.?])/;

function countOf(items: readonly string[], item: string): number {
  let count = 0;
  for (const other of items) if (other === item) count++;
  return count;
}

function pathTrap(pathname: string): string | null {
  let slashes = 0;
  for (let at = 0; at >= 0; at = pathname.indexOf('/', at + 1)) slashes++;
  if (slashes <= MAX_SAME_SEGMENT) return null;

  const segments = pathname.slice(1, pathname.endsWith('/') ? -1 : undefined).split('/');
  if (segments.length > MAX_SEGMENTS) return `the path is more than ${MAX_SEGMENTS} segments deep`;
  let repeats = 0;
  for (const [index, segment] of segments.entries()) {
    if (segments.indexOf(segment) === index) continue;
    const isShort = MAY_REPEAT.test(segment);
    const limit = isShort ? MAX_SAME_SHORT_SEGMENT : MAX_SAME_SEGMENT;
    if (countOf(segments, segment) > limit) return `a path segment is repeated more than ${limit} times`;
    if (!isShort) repeats++;
  }
  return repeats > MAX_REPEATED_SEGMENTS ? `more than ${MAX_REPEATED_SEGMENTS} path segments are repeated` : null;
}

/** Whether a value such as a trail of visited pages ends in one part that it already holds many times. */
function repeatsItself(parameter: string): boolean {
  if (parameter.length <= 2 * MAX_SAME_VALUE_PART) return false;
  const parts = parameter.split(VALUE_SEPARATOR);
  const last = parts.findLast((part) => part !== '');
  return last !== undefined && !/^\d+$/.test(last) && countOf(parts, last) > MAX_SAME_VALUE_PART;
}

function queryTrap(query: string): string | null {
  if (NESTED_ESCAPE.test(query)) return 'the query holds a URL that is escaped four times over';
  // A careless link appends with "?" or "&amp;" as often as with "&".
  const parameters = query.split(/[&?]|(?<=amp);/);
  if (parameters.length > MAX_PARAMETERS) return `the query has more than ${MAX_PARAMETERS} parameters`;
  if (parameters.some(repeatsItself)) return `a value repeats one part more than ${MAX_SAME_VALUE_PART} times`;
  if (parameters.length <= MAX_SAME_PARAMETER) return null;
  if (parameters.some((parameter) => parameter !== '' && countOf(parameters, parameter) > MAX_SAME_PARAMETER))
    return `a query parameter is repeated more than ${MAX_SAME_PARAMETER} times`;
  if (parameters.length <= MAX_SAME_NAME) return null;
  const names = parameters.map((parameter) => parameter.split('=', 1)[0] ?? '');
  return names.some((name) => countOf(names, name) > MAX_SAME_NAME)
    ? `a query parameter's name is repeated more than ${MAX_SAME_NAME} times`
    : null;
}

/** The rule by which this URL's shape alone marks it as a trap, as a phrase. */
export function shapeTrap({ url, path }: ParsedUrl): string | null {
  if (url.length > MAX_URL_LENGTH) return `the URL is longer than ${MAX_URL_LENGTH} characters`;
  const pathname = withoutQuery(path);
  return pathTrap(pathname) ?? (pathname.length < path.length ? queryTrap(path.slice(pathname.length + 1)) : null);
}

/** Whether a URL within the limits still looks made by a trap: it has a random value, or its path has begun to repeat. */
export function looksGenerated(path: string): boolean {
  const segments = withoutQuery(path)
    .split('/')
    .filter((segment) => segment !== '' && !MAY_REPEAT.test(segment));
  return segments.length - new Set(segments).size >= SUSPECT_REPEATS || RANDOM_VALUE.test(path);
}

/**
 * Whether the links below a page's folder spell the end of its own path again, as those of a catch-all page do:
 * `/news/shop/` links to `news/` and `shop/`. A real tree may number its levels alike, so names with digits do not count.
 */
export function nestsInItself(path: string, links: readonly string[]): boolean {
  const segments = withoutQuery(path).split('/').slice(1);
  if (segments.length < 3) return false;
  const missing = new Set(segments.slice(-3).filter((segment) => segment !== ''));
  if (![...missing].every((segment) => WORD.test(segment))) return false;
  const folder = `/${segments.slice(0, -1).join('/')}/`;
  for (const link of links) {
    const below = link.startsWith(folder) ? link.slice(folder.length) : link;
    if (!LEADS_DOWN.test(below)) continue;
    for (const segment of withoutQuery(below).split('/'))
      if (missing.delete(segment) && missing.size === 0) return true;
  }
  return false;
}
