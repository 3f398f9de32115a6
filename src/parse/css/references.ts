// Finds the URLs in a style sheet by the tokens of CSS Syntax Level 3, in one pass and without building a tree.

import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { type HeaderList, headerValue } from '../../core/response.ts';
import { decodeText } from '../charset.ts';

export interface CssReference {
  /** As written, with its escapes undone. It may be relative, a `data:` URL or only a fragment. */
  url: string;
  /** Whether it names a style sheet. */
  isImport: boolean;
  /** The whole `url(…)` or string lies from `start` to `end`, so `cssUrl` can take its place. */
  start: number;
  end: number;
}

const ESCAPE = /\\(?:([\da-f]{1,6})(?:\r\n|[ \t\n\r\f])?|(\r\n|[\n\r\f])|([\s\S])|$)/gi;
/** The start of a comment or a string, a bracket, the end of a rule, an escape, or a name. */
const TOKEN = /\/\*|["'(){};]|\\[\s\S]|[@#]?[-\w\u0080-\uffff]+\(?/g;
const SPACE = /[ \t\n\r\f]*/y;
const STRING_STOPS = { '"': /["\\\n\r\f]/g, "'": /['\\\n\r\f]/g };
const URL_STOPS = /[)\\]/g;
const ONE_ESCAPE = new RegExp(ESCAPE.source, 'iy');
const NOT_IN_A_BARE_URL = /["'( \t\n\r\f]/;
const IMAGE_SET = /^(?:-webkit-)?image-set\($/;
const CHARSET_RULE = /^@charset "([^"]{1,40})";/;
const CHARSET_PARAMETER = /;\s*charset\s*=\s*["']?([^\s"';,]*)/i;

function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, hex?: string, _newline?: string, itself?: string) => {
    if (hex === undefined) return itself ?? '';
    const code = Number.parseInt(hex, 16);
    return code === 0 || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? '\ufffd' : String.fromCodePoint(code);
  });
}

/** Where a match of the sticky `pattern` at `from` ends. */
function skip(pattern: RegExp, css: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(css) ? pattern.lastIndex : from;
}

/** The position of the first of `stops` that is not escaped, or the end of the text. */
function stopAfter(stops: RegExp, css: string, from: number): number {
  for (let at = from; ; ) {
    stops.lastIndex = at;
    const stop = stops.exec(css);
    if (stop?.[0] !== '\\') return stop?.index ?? css.length;
    at = skip(ONE_ESCAPE, css, stop.index);
  }
}

/** `value` is null for a token that browsers drop. */
interface Token {
  value: string | null;
  end: number;
}

function readString(css: string, start: number): Token {
  const quote = css[start] as '"' | "'";
  const stop = stopAfter(STRING_STOPS[quote], css, start + 1);
  if (stop < css.length && css[stop] !== quote) return { value: null, end: stop };
  return { value: unescaped(css.slice(start + 1, stop)), end: Math.min(css.length, stop + 1) };
}

/** `from` lies just after `url(`. */
function readUrl(css: string, from: number): Token {
  const start = skip(SPACE, css, from);
  const string = css[start] === '"' || css[start] === "'" ? readString(css, start) : null;
  if (string?.value === null) return string;
  const stop = stopAfter(URL_STOPS, css, string?.end ?? start);
  const end = Math.min(css.length, stop + 1);
  if (string) return { value: string.value, end };
  const written = css.slice(start, stop).trimEnd();
  return { value: NOT_IN_A_BARE_URL.test(written.replace(ESCAPE, '')) ? null : unescaped(written), end };
}

/** Each `url()`, `@import` and `image-set()` source, in order. It also reads the value of a `style` attribute. */
export function* cssReferences(css: string): Generator<CssReference> {
  const tokens = new RegExp(TOKEN);
  let previous = '';
  let isInNamespace = false;
  /** How deep in brackets, counted from an `image-set(`. 0 outside one. */
  let imageSetDepth = 0;
  for (let match = tokens.exec(css); match; match = tokens.exec(css)) {
    const token = match[0].toLowerCase();
    if (token === '/*') {
      const end = css.indexOf('*/', tokens.lastIndex);
      tokens.lastIndex = end < 0 ? css.length : end + 2;
      continue;
    }
    if (token === 'url(' || token === '"' || token === "'") {
      const { value, end } = token === 'url(' ? readUrl(css, tokens.lastIndex) : readString(css, match.index);
      const isImport = previous === '@import';
      tokens.lastIndex = end;
      // A namespace is only a name.
      const isReference = token === 'url(' ? !isInNamespace : isImport || imageSetDepth === 1;
      if (value && isReference) yield { url: value, isImport, start: match.index, end };
    } else if (token.endsWith('(')) imageSetDepth += Number(imageSetDepth > 0 || IMAGE_SET.test(token));
    else if (token === ')') imageSetDepth = Math.max(0, imageSetDepth - 1);
    else if (token === '@namespace') isInNamespace = true;
    else if (token === ';' || token === '{' || token === '}') [isInNamespace, imageSetDepth] = [false, 0];
    previous = token;
  }
}

/** A `url()` that is valid wherever a reference stood, also inside a `<style>` element. */
export const cssUrl = (url: string): string =>
  `url("${url.replace(/["\\<\p{Cc}]/gu, (character) => `\\${character.charCodeAt(0).toString(16)} `)}")`;

/** A style sheet's encoding, by its header or its `@charset` rule. `decodeText` lets a byte order mark outrank it. */
export function cssCharset(body: Buffer, contentTypeHeader: string | null): string {
  const stated = normalizeEncoding(CHARSET_PARAMETER.exec(contentTypeHeader ?? '')?.[1] ?? '');
  const declared = normalizeEncoding(CHARSET_RULE.exec(body.toString('latin1', 0, 64))?.[1] ?? '');
  // A rule that could be read as ASCII is not in UTF-16, whatever it says.
  return stated ?? (declared === null || declared.startsWith('utf-16') ? 'utf-8' : declared);
}

export const decodeCss = (body: Buffer, headers: HeaderList): string =>
  decodeText(body, cssCharset(body, headerValue(headers, 'content-type')));
