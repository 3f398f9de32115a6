import { type Element, isElement, outermost, textOf } from '../dom/tree.ts';
import { longestBacktickRun } from './markdown-inline.ts';

const LANGUAGE_CLASS = /(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]{1,30})/;
const NO_LANGUAGE = /^(?:default|none|plain|plaintext|text|auto)$/;
/** Wrappers are shared by many blocks, so only the start of their class is read. */
const MAX_CLASS_LENGTH = 500;

/** Highlighters name the language on the `<code>`, on the `<pre>`, or on a wrapper. */
export function languageOf(listing: Element): string {
  const inner =
    listing.name === 'table'
      ? outermost(listing, ({ name }) => name === 'code').at(-1)
      : listing.children.find(isElement);
  for (const element of [inner, listing, listing.parent, listing.parent?.parent]) {
    const declared = element?.attributes.get('data-language') ?? element?.attributes.get('data-lang') ?? '';
    const classes = element?.attributes.get('class')?.slice(0, MAX_CLASS_LENGTH) ?? '';
    const language = (/^[\w+#-]{1,30}$/.exec(declared)?.[0] ?? LANGUAGE_CLASS.exec(classes)?.[1])?.toLowerCase();
    if (language) return NO_LANGUAGE.test(language) ? '' : language;
  }
  return '';
}

/** A fenced block, whose fence is longer than any run of backticks inside. */
export function fencedCode(pre: Element): string {
  const code = textOf(pre).replace(/\r\n?/g, '\n').replace(/^\n+/, '').trimEnd();
  const fence = '`'.repeat(Math.max(3, longestBacktickRun(code) + 1));
  return code && `${fence}${languageOf(pre)}\n${code}\n${fence}`;
}
