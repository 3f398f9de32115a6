import { hash } from 'node:crypto';
import { foldEscapes } from './escapes.ts';

const TRACKING =
  'utm_\\w*|[gd]clid|gclsrc|[gw]braid|gad_source|gad_campaignid|srsltid|_ga|_gl|fbclid|igshid|msclkid|ttclid|twclid|' +
  'yclid|li_fat_id|mc_[ce]id|mkt_tok|_hsenc|_hsmi|__hs(?:tc|sc|fp)|(?:pk|mtm)_(?:campaign|source|medium|kwd|keyword)';
const SESSION = 'phpsessid|jsessionid|aspsessionid[a-z]*|asp\\.net_sessionid|cfid|cftoken|oscsid|zenid|cgisessid';
/** These also name real things, such as a story or a conference session, so the value must look like a token. */
const SESSION_IF_TOKEN =
  '(?:sid|sess|sess_?id|session|session[_-]?(?:id|key|token))=(?:[a-z\\d]{16}|[a-f\\d]{8}(?:-[a-f\\d]{4}){3}-)';
const IGNORED = `(?:${TRACKING}|${SESSION})(?:=|$)|${SESSION_IF_TOKEN}`;
const IGNORED_PARAMETER = new RegExp(`^(?:${IGNORED})`, 'i');
const SESSION_PARAMETER = new RegExp(`^(?:(?:${SESSION})=|${SESSION_IF_TOKEN})`, 'i');
const PATH_PARAMETER = /;[^;/]*/g;
const COOKIELESS_SEGMENT = /\/\((?:X\(1\))?(?:[ASF]\([\w-]{8,}\))+\)(?=\/|$)/g;

function withoutSession(pathname: string): string {
  let rest = pathname;
  if (rest.includes(';')) rest = rest.replace(PATH_PARAMETER, (p) => (IGNORED_PARAMETER.test(p.slice(1)) ? '' : p));
  if (rest.includes('/(')) rest = rest.replace(COOKIELESS_SEGMENT, '') || '/';
  return rest;
}

/** Some sites separate their parameters with semicolons, and others have semicolons in a value. */
function withoutIgnored(parameter: string): string {
  const startsIgnored = IGNORED_PARAMETER.test(parameter);
  if (!parameter.includes(';')) return startsIgnored ? '' : parameter;
  const parts = parameter.split(';');
  if (startsIgnored && !SESSION_PARAMETER.test(parameter)) {
    // The value of a tracking parameter is free text, which runs on until the next name.
    const next = parts.findIndex((part, i) => i > 0 && part.includes('='));
    return next < 0 ? '' : parts.slice(next).map(withoutIgnored).filter(Boolean).join(';');
  }
  const rest = parts.filter((part) => !SESSION_PARAMETER.test(part)).join(';');
  return startsIgnored ? withoutIgnored(rest) : rest;
}

/** A path and query without tracking and session parameters. The order of the rest can matter, so it stays. */
export function foldPath(path: string): string {
  const folded = foldEscapes(path);
  const mark = folded.indexOf('?');
  if (mark < 0) return withoutSession(folded);
  const pathname = withoutSession(folded.slice(0, mark));
  const query = folded
    .slice(mark + 1)
    .split('&')
    .map(withoutIgnored)
    .filter((parameter) => parameter !== '')
    .join('&');
  return query ? `${pathname}?${query}` : pathname;
}

/**
 * A key is the start of a SHA-256, in base64url. Among ten billion URLs, the chance that any two share these 90 bits is
 * 1 in 25 million. With its length, PostgreSQL stores a key in 16 bytes.
 */
export const KEY_LENGTH = 15;

const keyCodes = new Array<number>(KEY_LENGTH).fill(0);

export function keyOf(foldedUrl: string): string {
  const digest = hash('sha256', foldedUrl, 'base64url');
  // Copied, since a slice would keep the whole digest alive, and is slower to compare.
  for (let i = 0; i < KEY_LENGTH; i++) keyCodes[i] = digest.charCodeAt(i);
  return String.fromCharCode.apply(null, keyCodes);
}
