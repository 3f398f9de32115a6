import { domainToASCII } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { messageOf, TreadlightError } from '../core/errors.ts';
import { comparable } from './escapes.ts';
import { withoutFinalDot } from './host.ts';
import { type ParsedUrl, portSuffixOf, withoutQuery } from './parse-url.ts';
import { matchesPieces } from './wildcard.ts';

const MAX_ALTERNATIVES = 256;
const CHOICE = /\{([^{},]*,[^{}]*)\}|\/\*\*\//;
const AUTHORITY = /^(?:([a-z*]+):\/\/)?([^/]*)/i;

/** The texts that each kind of pattern is tried on. */
interface MatchTexts {
  url: string[];
  host: string[];
  path: string[];
}

interface Glob {
  over: keyof MatchTexts;
  pieces: string[];
}

function invalidPattern(pattern: string, problem: string): TreadlightError {
  return new TreadlightError('invalid-setting', `The pattern ${JSON.stringify(pattern)} ${problem}.`);
}

/** Spells out `{a,b}`, and a double star between slashes, which may also stand for no folder at all. */
function alternativesOf(pattern: string): string[] {
  const done: string[] = [];
  const open = [pattern];
  for (let glob = open.pop(); glob !== undefined; glob = open.pop()) {
    const choice = CHOICE.exec(glob);
    if (!choice) {
      done.push(glob);
      continue;
    }
    const before = glob.slice(0, choice.index);
    const after = glob.slice(choice.index + choice[0].length);
    for (const option of choice[1]?.split(',') ?? ['/', '/*/']) open.push(before + option + after);
    if (done.length + open.length > MAX_ALTERNATIVES)
      throw invalidPattern(pattern, `has over ${MAX_ALTERNATIVES} alternatives; split it into several patterns`);
  }
  return done;
}

function asciiHost(host: string): string {
  return host
    .toLowerCase()
    .replace(/[^.:]+/g, (label) => (/[^ -~]/.test(label) && domainToASCII(label)) || label)
    .replace(/\.$/, '');
}

function compileGlob(glob: string): Glob {
  const piecesOf = (text: string): string[] => comparable(text).split(/\*+/);
  if (glob.startsWith('/')) return { over: 'path', pieces: piecesOf(glob) };
  const [authority = '', scheme, host = ''] = AUTHORITY.exec(glob) ?? [];
  if (!scheme && glob.startsWith('*')) return { over: 'url', pieces: piecesOf(glob) };
  const rest = asciiHost(host) + (glob.slice(authority.length) || (host.endsWith('*') ? '' : '/'));
  return scheme
    ? { over: 'url', pieces: piecesOf(`${scheme.toLowerCase()}://${rest}`) }
    : { over: 'host', pieces: piecesOf(rest) };
}

function compileExpression(pattern: string): RegExp {
  // Sites choose the URLs, so let V8 switch to its linear engine when an expression backtracks too much.
  setFlagsFromString('--enable-experimental-regexp-engine-on-excessive-backtracks');
  try {
    return new RegExp(pattern.slice('re:'.length));
  } catch (error) {
    const cause = messageOf(error).split(': ').at(-1);
    throw invalidPattern(pattern, `is not a regular expression (${cause}); mend it, or drop "re:" to use a glob`);
  }
}

function compile(pattern: string): RegExp | Glob[] {
  if (pattern.trim() === '' || pattern === 're:')
    throw invalidPattern(pattern, 'is empty; give a glob such as "/docs/*"');
  return pattern.startsWith('re:') ? compileExpression(pattern) : alternativesOf(pattern).map(compileGlob);
}

function matchTextsOf(target: ParsedUrl): MatchTexts {
  const full = comparable(target.path);
  const path = full.includes('?') ? [full, withoutQuery(full)] : [full];
  const name = comparable(withoutFinalDot(target.hostname));
  const port = portSuffixOf(target);
  const scheme = target.url.startsWith('https') ? 'https://' : 'http://';
  const host = path.map((rest) => name + port + rest);
  const url = host.map((rest) => scheme + rest);
  if (port) host.push(...path.map((rest) => name + rest));
  return { url, host, path };
}

const matchesAny = (globs: readonly Glob[], texts: MatchTexts): boolean =>
  globs.some(({ over, pieces }) => texts[over].some((text) => matchesPieces(pieces, text)));

/** The patterns of `--include`, `--exclude` and `--not-trap`; docs/reference/url-rules.md gives their syntax. */
export class UrlPatterns {
  readonly empty: boolean;
  readonly #compiled: { pattern: string; test: RegExp | Glob[] }[];

  constructor(patterns: readonly string[]) {
    this.#compiled = patterns.map((pattern) => ({ pattern, test: compile(pattern) }));
    this.empty = patterns.length === 0;
  }

  /** The first pattern that matches. */
  match(target: ParsedUrl): string | null {
    if (this.empty) return null;
    let texts: MatchTexts | undefined;
    for (const { pattern, test } of this.#compiled) {
      if (Array.isArray(test)) {
        texts ??= matchTextsOf(target);
        if (matchesAny(test, texts)) return pattern;
      } else if (test.test(target.url)) return pattern;
    }
    return null;
  }
}
