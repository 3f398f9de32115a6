/**
 * Both stores index and query the tokens made here, so they agree. A token holds only letters, digits and marks:
 * join them with spaces for FTS5's `ascii` tokenizer, and cast `tsVector` and `tsQuery` for PostgreSQL.
 *
 * Scripts written without spaces give one token a character: that character with the next, or alone at a run's end.
 * A word in them is then a phrase of pairs, and a one-character word is a prefix.
 */

import { joinMarks, type Mark } from '../../core/marks.ts';

/** Tokens that must be found in a row. A plain word is a term of one token. */
export interface Term {
  tokens: string[];
  /** Whether the last token matches any that starts with it. */
  prefix: boolean;
}

/** A page must hold every term. With none, nothing matches: do not ask the store. */
export type SearchQuery = Term[];

interface Token {
  text: string;
  start: number;
  end: number;
  shape: 'word' | 'pair' | 'single';
}

const MAX_TOKEN_LENGTH = 64;
export const MAX_QUERY_TOKENS = 64;
const SNIPPET_LENGTH = 200;
const SNIPPET_LEAD = 50;
const SNIPPET_SEARCH_LENGTH = 2_000_000;
const PROSE_LINE_LENGTH = 80;
/** PostgreSQL's own limits, with room to spare under its 1 MB for a tsvector. */
const TSVECTOR = { lastPosition: 16_383, positionsPerToken: 255, bytes: 900_000 };

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ーｰ〆]`;
/** Soft hyphens, zero-width spaces and joiners, and marks of direction. A reader sees no break at them. */
const INVISIBLE = String.raw`[\u00ad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]`;
/** Apostrophes that Unicode counts as letters. They part words as the others do, so that any kind finds any other. */
const APOSTROPHE = String.raw`[\u02b9\u02bb-\u02bf\ua78b\ua78c]`;
const UNSPACED_CHARACTER = String.raw`(?=[\p{L}\p{N}])${UNSPACED}(?:[\p{M}\uff9e\uff9f\u1160-\u11ff]|${INVISIBLE}){0,8}`;
const LETTER = String.raw`(?!${UNSPACED}|${APOSTROPHE})[\p{L}\p{N}]`;
const WORD = String.raw`(?!${APOSTROPHE})[\p{L}\p{N}](?:${INVISIBLE}{0,8}(?:[a-zA-Z0-9\p{M}]|${LETTER})){0,${MAX_TOKEN_LENGTH - 1}}`;
const INVISIBLES = new RegExp(INVISIBLE, 'gu');
const PIECE = new RegExp(`(${UNSPACED_CHARACTER})|${WORD}`, 'gu');

/** Accents, and the optional vowels of Hebrew and Arabic. The marks of other scripts are part of the spelling. */
const IGNORED =
  /[\u0300-\u036f]|[\u1ab0-\u1aff]|[\u1dc0-\u1dff]|[\u0591-\u05c7]|[\u064b-\u065f]|\u0670|\u0640|\p{Variation_Selector}|[^\p{L}\p{N}\p{M}]/gu;
const PLAIN_LETTERS: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  đ: 'd',
  ð: 'd',
  ł: 'l',
  ħ: 'h',
  þ: 'th',
  ı: 'i',
  ς: 'σ',
};

const NEEDS_ONLY_LOWER_CASE = /^[a-zA-Z0-9ぁ-んァ-ヶ一-龥가-힣]+$/;

function fold(piece: string): string {
  if (NEEDS_ONLY_LOWER_CASE.test(piece)) return piece.toLowerCase();
  const plain = piece.normalize('NFKD').toLowerCase().replace(IGNORED, '');
  const folded = plain.replace(/[ßæœøđðłħþıς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter).normalize('NFC');
  return folded.length > MAX_TOKEN_LENGTH ? [...folded].slice(0, MAX_TOKEN_LENGTH).join('') : folded;
}

function* tokensOf(text: string): Generator<Token> {
  let waiting: Token | undefined;
  for (const match of text.matchAll(PIECE)) {
    const shape = match[1] === undefined ? 'word' : 'single';
    const token: Token = { text: fold(match[0]), start: match.index, end: match.index + match[0].length, shape };
    if (!token.text) continue;
    if (waiting) {
      const pairs = shape === 'single' && waiting.end === token.start;
      yield pairs ? { text: waiting.text + token.text, start: waiting.start, end: token.end, shape: 'pair' } : waiting;
    }
    waiting = shape === 'single' ? token : undefined;
    if (!waiting) yield token;
  }
  if (waiting) yield waiting;
}

/** The text's tokens in order, with case and accents folded. */
export function indexTokens(text: string): string[] {
  return Array.from(tokensOf(text), (token) => token.text);
}

/** Reads anything typed. Double quotes make a phrase, as does punctuation inside a word; nothing else is syntax. */
export function parseQuery(typed: string, onTruncated?: () => void): SearchQuery {
  const terms = new Map<string, Term>();
  let room = MAX_QUERY_TOKENS;
  for (const [part] of typed.replace(INVISIBLES, '').matchAll(/["“„«「][^"“”»」]*["“”»」]|[^\s"“„«「,;、，。；]+/g)) {
    const tokens = [...tokensOf(part)];
    if (tokens.splice(room).length > 0) onTruncated?.();
    // The run may go on in the page, where its last character is then the start of a pair.
    if (tokens.at(-1)?.shape === 'single' && tokens.at(-2)?.shape === 'pair') tokens.pop();
    if (tokens.length === 0) continue;
    room -= tokens.length;
    const texts = tokens.map((token) => token.text);
    terms.set(texts.join(' '), { tokens: texts, prefix: tokens.at(-1)?.shape === 'single' });
  }
  return [...terms.values()];
}

/** The value to bind to FTS5's `MATCH`. */
export function fts5Query(query: SearchQuery): string {
  return query.map(({ tokens, prefix }) => `"${tokens.join(' ')}"${prefix ? '*' : ''}`).join(' AND ');
}

/** The value to bind to `$1::tsquery`. The cast skips PostgreSQL's parser, which depends on the locale. */
export function tsQuery(query: SearchQuery): string {
  return query.map(({ tokens, prefix }) => `'${tokens.join("' <-> '")}'${prefix ? ':*' : ''}`).join(' & ');
}

/** The value to bind to `$1::tsvector`, from up to four texts of falling weight (A to D). It is truncated to fit. */
export function tsVector(texts: readonly string[], onTruncated?: () => void): string {
  const positions = new Map<string, string[]>();
  let count = 0;
  let bytes = 0;
  for (const [index, text] of texts.entries()) {
    for (const token of tokensOf(text)) {
      // Positions start again instead of sticking at the last, so phrases are found late in a long page too.
      const position = `${(count++ % TSVECTOR.lastPosition) + 1}${'ABC'[index] ?? ''}`;
      const known = positions.get(token.text);
      if (known?.length === TSVECTOR.positionsPerToken) continue;
      bytes += known ? 2 : Buffer.byteLength(token.text) + 9;
      if (bytes > TSVECTOR.bytes) break;
      if (known) known.push(position);
      else positions.set(token.text, [position]);
    }
    count++;
  }
  if (bytes > TSVECTOR.bytes) onTruncated?.();
  return Array.from(positions, ([token, list]) => `'${token}':${list.join(',')}`).join(' ');
}

function endsWithTerm(recent: readonly Token[], { tokens, prefix }: Term): boolean {
  return tokens.every((wanted, index) => {
    const text = recent[recent.length - tokens.length + index]?.text;
    return prefix && index === tokens.length - 1 ? text?.startsWith(wanted) : text === wanted;
  });
}

/** Where the text holds the query's terms, as the index would find them. */
export function marksIn(text: string, query: SearchQuery): Mark[] {
  const marks: Mark[] = [];
  const recent: Token[] = [];
  for (const token of tokensOf(text)) {
    if (recent.push(token) > MAX_QUERY_TOKENS) recent.shift();
    for (const term of query.filter((each) => endsWithTerm(recent, each))) {
      // A prefix is one character, and only the first of a pair.
      const first = term.prefix ? text.slice(token.start, token.end).match(PIECE)?.[0] : undefined;
      const start = (recent.at(-term.tokens.length) as Token).start;
      marks.push({ start, end: first ? token.start + first.length : token.end });
    }
  }
  return joinMarks(marks);
}

/** The tokens of the lines that may hold a match. Most lines are ruled out without being read token by token. */
function* tokensNearQuery(text: string, query: SearchQuery): Generator<Token & { inProse: boolean }> {
  const mayMatch = new RegExp(['[^\\0-\\x7f]', ...query.flatMap(({ tokens }) => tokens)].join('|'), 'i');
  let offset = 0;
  for (const line of text.split('\n')) {
    const inProse = line.length >= PROSE_LINE_LENGTH;
    for (const { text, start, end, shape } of mayMatch.test(line) ? tokensOf(line) : []) {
      yield { text, start: start + offset, end: end + offset, shape, inProse };
    }
    offset += line.length + 1;
  }
}

/** Where the first passage with the most of the query's terms starts. One in a paragraph beats one in a menu. */
function bestPassage(text: string, query: SearchQuery): number {
  const recent: Token[] = [];
  const lastSeen = new Map<Term, number>();
  let best = { score: 0, start: 0 };
  for (const token of tokensNearQuery(text, query)) {
    if (best.score > query.length) break;
    if (recent.push(token) > MAX_QUERY_TOKENS) recent.shift();
    for (const term of query) {
      if (!endsWithTerm(recent, term)) continue;
      const start = recent.at(-term.tokens.length)?.start ?? token.start;
      lastSeen.set(term, start);
      const near = [...lastSeen.values()].filter(
        (at) => at === start || token.end - at <= SNIPPET_LENGTH - SNIPPET_LEAD,
      );
      const score = near.length + (token.inProse ? 0.5 : 0);
      if (score > best.score) best = { score, start: Math.min(...near) };
    }
  }
  return best.start;
}

/** One plain line of the text, as written, around its best match or else from its start. */
export function snippet(text: string, query: SearchQuery): string {
  const match = bestPassage(text.slice(0, SNIPPET_SEARCH_LENGTH), query);
  let start = Math.max(0, match - SNIPPET_LEAD);
  let end = Math.min(text.length, start + SNIPPET_LENGTH);
  if (start > 0) start += text.slice(start, match).search(/\s/) + 1;
  if (end < text.length) end -= /\s\S{0,20}$/.exec(text.slice(match, end))?.[0].length ?? 0;
  const line = text
    .slice(start, end)
    .replace(/[\s\p{Cc}\p{Surrogate}]+/gu, ' ')
    .trim();
  return `${start > 0 ? '…' : ''}${line}${end < text.length ? '…' : ''}`;
}
