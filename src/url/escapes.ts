import { orNull } from '../core/errors.ts';

const ESCAPE = /%[0-9a-f]{2}/gi;
const UNRESERVED = /[\w.~-]/;
/** Characters that one writer escapes and another leaves, with no change of meaning. */
const LOOSE = /[^!-~]+|["'<>[\\\]^`{|}]/g;

function foldEscape(escaped: string): string {
  const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
  return UNRESERVED.test(character) ? character : escaped.toUpperCase();
}

/** Decodes escapes of unreserved characters and writes the rest in capitals (RFC 3986, 6.2.2). */
export function foldEscapes(text: string): string {
  return text.includes('%') ? text.replace(ESCAPE, foldEscape) : text;
}

/** Text whose escapes are not valid UTF-8 stays as it is. */
export const decodeEscapes = (text: string): string => orNull(() => decodeURIComponent(text)) ?? text;

export function escapeBytes(text: string, encoding: 'utf8' | 'latin1'): string {
  return Buffer.from(text, encoding).toString('hex').toUpperCase().replace(/../g, '%$&');
}

/** One spelling for a URL and for a rule written by hand, so that they can be compared as text. */
export function comparable(text: string, encoding: 'utf8' | 'latin1' = 'utf8'): string {
  return foldEscapes(text).replace(LOOSE, (run) => escapeBytes(run, encoding));
}
