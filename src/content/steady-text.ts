import { KIND_BITS, type PageText, plainText } from './html/page-text.ts';
import { shinglesOf } from './html/shingles.ts';

const NUMERIC_DATE = String.raw`\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d`;
const TIME = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?`;
/** Without its year, a date in any language comes round again. */
const YEAR = String.raw`(?:1[89]|2[01])\d\d`;
const MOMENT = new RegExp(String.raw`(?<!\d)(?:${NUMERIC_DATE}|${TIME}|${YEAR})(?!\d)`, 'g');
/** Request ids, nonces and clock readings: a long word with a digit, or a long fraction. */
const TOKEN = /(?<![\w-])(?:(?=[\w-]{0,15}\d)[\w-]{12,128}|\d{1,9}\.\d{3,20})(?![\w-])/g;
/** More than these are the page's content, such as a list of checksums or part numbers. */
const MAX_TOKENS = 8;
const MIN_ECHO_LENGTH = 8;
const ADDRESS = /(?<!\S)(?:https?:\/)?\/\S+/g;

function spellingsOf(path: string): string[] {
  try {
    return [path, decodeURIComponent(path)];
  } catch {
    return [path];
  }
}

/**
 * The shingles of a page's text, less what a server can vary without saying anything: dates, times, tokens, addresses
 * and the page's own path. Null when it has none of those. Otherwise the page's other shingles and its text are overwritten.
 */
export function steadyShingles({ bytes, runs }: PageText, path: string): Int32Array | null {
  let start = 0;
  let text = '';
  for (const run of runs) {
    text += `${bytes.toString('utf8', start, run >>> KIND_BITS)} `;
    start = run >>> KIND_BITS;
  }
  let steady = text;
  for (const echo of spellingsOf(path)) if (echo.length >= MIN_ECHO_LENGTH) steady = steady.replaceAll(echo, ' 0 ');
  steady = steady.replace(ADDRESS, '0');
  if ((steady.match(TOKEN)?.length ?? 0) <= MAX_TOKENS) steady = steady.replace(TOKEN, '0');
  steady = steady.replace(MOMENT, '0');
  return steady === text ? null : shinglesOf(plainText(Buffer.from(steady))).hashes;
}
