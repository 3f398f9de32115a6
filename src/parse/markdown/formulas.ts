// Formulas are written as TeX between dollar signs, which GitHub and most other renderers read.
import { type Element, oneLine, outermost, textOf } from '../dom/tree.ts';
import { ROLE } from './classes.ts';
import { texOfMathml } from './mathml.ts';

export interface Formula {
  tex: string;
  isDisplayed: boolean;
}

const ENVIRONMENT = String.raw`\{(?:equation|align|alignat|gather|multline|eqnarray)\*?\}`;
/** No body can hold its own opening mark, which keeps the search linear. */
const DELIMITED = new RegExp(
  [
    String.raw`\$\$(?<dollars>[^$]+)\$\$`,
    String.raw`\\\[(?<brackets>(?:\\\\\[|(?!\\[[\]]).)+)\\\]`,
    String.raw`\\\((?<parentheses>(?:(?!\\[()]).)+)\\\)`,
    String.raw`(?<environment>\\begin${ENVIRONMENT}(?:(?!\\(?:begin|end)${ENVIRONMENT}).)+\\end${ENVIRONMENT})`,
    String.raw`(?<![\w\\$])\$(?<dollar>[^\s$](?:[^$]*[^\s$\\])?)\$(?![\w$])`,
  ].join('|'),
  'gs',
);
const TEX_SIGN = /\\[a-zA-Z]{2}|[_^][\w{\\]/;
const WORD = /\p{L}{2}/u;
/** Longer text is not searched as a whole, since the expression keeps a place to return to for each character. */
const MAX_SOURCE_LENGTH = 65_536;

/** The formulas that a text has between delimiters. Prices, and prose about brackets, are none. */
export function* formulasIn(text: string): Generator<Formula & { start: number; end: number }> {
  for (const { 0: whole, groups = {}, index: start } of text.matchAll(DELIMITED)) {
    const tex = groups.dollars ?? groups.brackets ?? groups.environment ?? groups.parentheses ?? groups.dollar ?? '';
    const isPlainAlgebra =
      /[\p{L}\p{N}]/u.test(tex) && (!WORD.test(tex) || (groups.dollar === undefined && tex.includes('=')));
    if (!TEX_SIGN.test(tex) && !isPlainAlgebra) continue;
    yield { tex, isDisplayed: (groups.parentheses ?? groups.dollar) === undefined, start, end: start + whole.length };
  }
}

/** One line, on which no tag, link or code span can start, even for a renderer that knows no formulas. */
export function formulaMarkdown({ tex, isDisplayed }: Formula): string {
  const line = oneLine(tex.replace(/(?<!\\)%.*\n?/g, (comment) => (comment.endsWith('\n') ? ' ' : comment)))
    .replace(/<(?=[a-zA-Z/!?])|\](?=\()/g, '$& ')
    .replaceAll('`', "'");
  const mark = isDisplayed ? '$$' : '$';
  return line && `${mark}${line}${line.endsWith('\\') ? ' ' : ''}${mark}`;
}

function ofMathml(math: Element): Formula {
  const [source] = outermost(
    math,
    (inner) => inner.name === 'annotation' && /tex/i.test(inner.attributes.get('encoding') ?? ''),
  );
  const stated = source ? textOf(source) : math.attributes.get('alttext');
  // MediaWiki wraps every formula in a style.
  const tex = stated?.trim().replace(/^\{\\(?:display|text)style (.*)\}$/s, '$1') || texOfMathml(math);
  return { tex, isDisplayed: math.attributes.get('display') === 'block' };
}

/** The formula that the element stands for, if it is one. `roles` are its own. */
export function formulaOf(element: Element, roles: number): Formula | undefined {
  const { name, attributes } = element;
  if (name === 'math') return ofMathml(element);
  if (name === 'script') {
    const type = attributes.get('type');
    return type?.startsWith('math/tex') ? { tex: textOf(element), isDisplayed: type.includes('display') } : undefined;
  }
  if (!(roles & ROLE.formula) && name !== 'mjx-container') return undefined;
  const isDisplayed =
    name === 'div' || attributes.get('display') === 'true' || /display/.test(attributes.get('class') ?? '');
  const stated = name === 'img' ? attributes.get('alt') : (attributes.get('data-latex') ?? attributes.get('data-tex'));
  if (stated) return { tex: stated, isDisplayed };
  // Sphinx can draw a displayed formula as a picture, in a paragraph of its own.
  const [picture] = name === 'div' ? outermost(element, (inner) => inner.name === 'img') : [];
  const alt = picture?.attributes.get('alt');
  if (alt && TEX_SIGN.test(alt) && textOf(element).trim() === '') return { tex: alt, isDisplayed };
  // Words such as `math` also name whole sections of a page.
  const [math, another] = outermost(element, (inner) => inner.name === 'math' || inner.name === 'p');
  if (another || math?.name === 'p') return undefined;
  if (math) {
    const formula = ofMathml(math);
    return { ...formula, isDisplayed: formula.isDisplayed || isDisplayed };
  }
  const text = textOf(element).trim();
  const [, opening, tex] = (text.length <= MAX_SOURCE_LENGTH && /^(\\[[(])((?:(?!\\\().)*)\\[\])]$/s.exec(text)) || [];
  return tex === undefined ? undefined : { tex, isDisplayed: opening === '\\[' };
}
