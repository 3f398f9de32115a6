import { MAX_URL_LENGTH } from '../../../core/limits.ts';

export interface SeedLine {
  /** An absolute http or https URL. */
  url: string;
  /** It had no scheme, so `https://` was put before it, and the crawler falls back to http. */
  bare: boolean;
  /** Positive. */
  priority: number | null;
}

/** Most seeds need no tidying: one word of ASCII that starts with a letter or digit. */
const TIDY = /^\w[!-~]*$/;
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g;
const WRAPPERS = [/^(?:["'`“”„‘’«<])(.*)(?:["'`“”‘’»>])[,;]?$/, /^=(?:HYPERLINK\()?"([^"]*)"/i, /^\[[^\]]*\]\((.*)\)$/];
/** A space may be part of a path, but not at these places, where a second item starts. */
const SECOND_ITEM = /\p{Cc}|[\u2028\u2029]|[/,;|]\s|\s(?:https?:|www\.|[\s/,;|])/iu;
const SCHEME = /^https?:(?!\d+(?:\/|$))/i;
/** Stricter than a URL's host, so that numbers, dates, words and e-mail addresses are not taken for sites. */
const BARE_HOST =
  /^(?:(?:[^\s/?#:@.]+\.)+(?:[\p{L}\p{M}]{2,}|xn--[a-z\d-]+)\.?|\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\]|localhost|[a-z][\w-]*(?=:\d\d))(?::\d+)?(?:[/?#]|$)/iu;
const HOST_NAME = /^(?!https?$)(?:(?:[\w-]+\.)*[\w-]+\.?|\[.*\])$/;
const TRAILING_COMMENT = /\s(?:#|\/\/\s)/;
const GAP = /[\s,;|]+/g;
const URL_START = /^https?:\/\//i;
/** A URL that already holds another, as in `?to=https://a.example,https://b.example`, may hold more. */
const TAKES_URLS = /=(?:https?:|$)/i;
const MAX_LIST_LENGTH = 64 * 1024;

function tidied(text: string): string {
  let inner = text.replace(INVISIBLE, '').trim();
  inner = inner.replace(/\s(?:#|\/\/\s).*$/, '').trimEnd();
  inner = inner.replace(/^[-*•]\s+/, '');
  for (const wrapper of WRAPPERS) inner = wrapper.exec(inner)?.[1]?.trim() ?? inner;
  return inner.startsWith('//') ? inner.slice(2) : inner;
}

/** One URL or bare domain, as typed on a command line or in a cell. Null if it is neither. */
export function parseSeed(text: string): SeedLine | null {
  if (text.length > 2 * MAX_URL_LENGTH) return null;
  let typed = text;
  if (!TIDY.test(text)) {
    typed = tidied(text);
    if (SECOND_ITEM.test(typed)) return null;
  }
  const bare = !SCHEME.test(typed);
  if (bare && !BARE_HOST.test(typed)) return null;
  const url = URL.parse(bare ? `https://${typed}` : typed);
  if (!url || !HOST_NAME.test(url.hostname) || url.href.length > MAX_URL_LENGTH) return null;
  return { url: url.href, bare, priority: null };
}

/** The seeds in a cell or a line, which may list several URLs. None if any item is no seed. */
export function parseSeeds(text: string): SeedLine[] {
  const items: string[] = [];
  let start = 0;
  for (const { 0: gap, index } of text.length > MAX_LIST_LENGTH ? [] : text.matchAll(GAP)) {
    if (!URL_START.test(text.slice(index + gap.length, index + gap.length + 8))) continue;
    const item = text.slice(start, index);
    if (!/\s/.test(gap) && TAKES_URLS.test(item)) break;
    items.push(item);
    start = index + gap.length;
  }
  if (items.length > 0 && !TRAILING_COMMENT.test(text)) {
    const seeds = [...items, text.slice(start)].map(parseSeed);
    if (seeds.every((seed) => seed !== null)) return seeds;
  }
  const seed = parseSeed(text);
  return seed ? [seed] : [];
}
