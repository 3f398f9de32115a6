// CommonMark reads `**` as emphasis only if it does not stand between punctuation inside it and a letter outside.

export interface Emphasis {
  mark: string;
  /** Inline Markdown that is not blank. */
  text: string;
}

const TAGS: Record<string, string> = { '**': 'strong', '*': 'em', '~~': 'del' };
const PUNCTUATION_FIRST = /^[\p{P}\p{S}]/u;
const PUNCTUATION_LAST = /[\p{P}\p{S}]$/u;
const LETTER_FIRST = /^[^\s\p{P}\p{S}]/u;
const LETTER_LAST = /[^\s\p{P}\p{S}]$/u;
/** Punctuation that is no part of any markup, so that it can move outside the marks. */
const MOVABLE = /(?![\\`*[\]()<>_~&$])\p{P}/u;

/** Marks go inside any white space, or they are not read as marks. */
export function wrap(text: string, before: string, after: string): string {
  const core = text.trim();
  if (!core) return text;
  const start = text.length - text.trimStart().length;
  return text.slice(0, start) + before + core + after + text.slice(start + core.length);
}

/** The emphasis as it can be written between these neighbours. */
export function emphasised({ mark, text }: Emphasis, before: string, after: string): string {
  // The marks of inner emphasis join the run, and so are no punctuation.
  const cannotOpen = LETTER_LAST.test(before.slice(-2)) && PUNCTUATION_FIRST.test(text.replace(/^\*+/, ''));
  const cannotClose = LETTER_FIRST.test(after) && PUNCTUATION_LAST.test(text.slice(-4).replace(/\*+$/, ''));
  if (!cannotOpen && !cannotClose) return wrap(text, mark, mark);
  const start = Number(cannotOpen);
  const end = text.length - Number(cannotClose);
  const [first, last] = [text.slice(0, start), text.slice(end)];
  if (text.length === 1 && MOVABLE.test(text)) return text;
  if (start < end && [first, last].every((moved) => moved === '' || MOVABLE.test(moved))) {
    return first + wrap(text.slice(start, end), mark, mark) + last;
  }
  return wrap(text, `<${TAGS[mark]}>`, `</${TAGS[mark]}>`);
}
