import { decodeEscapes } from '../../url/escapes.ts';
import { KIND_BITS } from '../html/layout.ts';
import { type PageText, plainText, shinglesOf } from '../html/scanner.ts';

const NUMERIC_DATE = String.raw`\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d`;
const TIME = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?`;
const DATE_OR_TIME = new RegExp(String.raw`(?<!\d)(?:${NUMERIC_DATE}|${TIME})(?!\d)`, 'g');
const FOUR_DIGITS = /(?<!\d)\d{4}(?!\d)/g;
/** Four digits that a page shows this often are a year, and not the number of a product. */
const MIN_YEAR_MENTIONS = 5;
const UUID = String.raw`[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}`;
const NONCE = String.raw`(?=[a-z\d]{0,15}\d[a-z])[a-z\d]{12,128}`;
const CLOCK_READING = String.raw`\d{10,20}|\d{1,10}\.\d{3,20}`;
const TOKEN = new RegExp(String.raw`\b(?:${UUID}|${NONCE}|${CLOCK_READING})\b`, 'gi');
/** More than these are the page's content, such as a list of checksums or part numbers. */
const MAX_TOKENS = 8;
const MIN_ECHO_LENGTH = 8;
const ADDRESS = /(?<!\S)(?:https?:\/)?\/\S+/g;

/** Masks years, so that the dates of a calendar in any language repeat. */
function withoutYears(text: string): string {
  const mentions = new Map<string, number>();
  for (const number of text.match(FOUR_DIGITS) ?? []) mentions.set(number, (mentions.get(number) ?? 0) + 1);
  return text.replace(FOUR_DIGITS, (number) => ((mentions.get(number) ?? 0) >= MIN_YEAR_MENTIONS ? '0' : number));
}

/**
 * The shingles of a page's text, less what a server can vary without saying anything: dates, times, tokens, addresses
 * and the page's own path. Null when it has none of those. Otherwise the page's other shingles and its text are overwritten.
 */
export function steadyShingles({ bytes, runs }: PageText, path: string): Uint32Array | null {
  let start = 0;
  let text = '';
  for (const run of runs) {
    text += `${bytes.toString('utf8', start, run >>> KIND_BITS)} `;
    start = run >>> KIND_BITS;
  }
  let steady = text;
  for (const echo of [path, decodeEscapes(path)])
    if (echo.length >= MIN_ECHO_LENGTH) steady = steady.replaceAll(echo, ' 0 ');
  steady = steady.replace(ADDRESS, '0');
  if ((steady.match(TOKEN)?.length ?? 0) <= MAX_TOKENS) steady = steady.replace(TOKEN, '0');
  steady = withoutYears(steady.replace(DATE_OR_TIME, '0'));
  return steady === text ? null : shinglesOf(plainText(Buffer.from(steady)));
}
