import { type Element, isElement, oneLine, textOf } from '../dom/tree.ts';

const SPECIAL: Record<string, string> = { '\\': '\\backslash ', '^': '\\hat{}', '~': '\\sim ' };
const ACCENTS = new Map(
  Object.entries({
    '^': 'hat',
    ˆ: 'hat',
    '¯': 'overline',
    '‾': 'overline',
    '~': 'tilde',
    '˜': 'tilde',
    '→': 'vec',
    '˙': 'dot',
  }),
);
/** MathML marks products and function calls with characters that are never drawn. */
const INVISIBLE = /[\u2061-\u2064]/g;
const TAKES_LIMITS = /^(?:[∑∏∫⋃⋂]|\\mathrm\{(?:lim|max|min)\})$/;

const literal = (text: string): string =>
  oneLine(text.replace(INVISIBLE, '')).replace(/[\\^~{}$%#&_]/g, (character) => SPECIAL[character] ?? `\\${character}`);

/** A script applies to one character, unless there are braces. */
const grouped = (tex: string): string => (tex.length === 1 ? tex : `{${tex}}`);

/** Presentation MathML as TeX. An element that it does not know gives its parts in a row. */
export function texOfMathml(element: Element): string {
  const { name, attributes } = element;
  if (name === 'annotation' || name === 'annotation-xml' || name === 'mphantom') return '';
  if (name === 'mspace') return '\\ ';
  const inner = element.children.filter(isElement);
  if (inner.length === 0 || name === 'mtext') {
    const text = literal(textOf(element));
    if (text && (name === 'mtext' || name === 'ms')) return `\\text{ ${text} }`;
    return name === 'mi' && /^\p{L}{2,}$/u.test(text) ? `\\mathrm{${text}}` : text;
  }
  const parts = inner.map(texOfMathml);
  const [base = '', second = '', third = ''] = parts;
  switch (name) {
    case 'mfrac':
      return /^0\D*$/.test(attributes.get('linethickness') ?? '')
        ? `{${base} \\atop ${second}}`
        : `\\frac{${base}}{${second}}`;
    case 'msqrt':
      return `\\sqrt{${parts.join('')}}`;
    case 'mroot':
      return `\\sqrt[${second}]{${base}}`;
    case 'msup':
      return `${grouped(base)}^{${second}}`;
    case 'msub':
      return `${grouped(base)}_{${second}}`;
    case 'msubsup':
    case 'munderover':
      return `${grouped(base)}_{${second}}^{${third}}`;
    case 'munder':
      return TAKES_LIMITS.test(base) ? `${base}_{${second}}` : `\\underset{${second}}{${base}}`;
    case 'mover': {
      const accent = inner[1] && ACCENTS.get(textOf(inner[1]).trim());
      return accent ? `\\${accent}{${base}}` : `\\overset{${second}}{${base}}`;
    }
    case 'mmultiscripts': {
      const split = inner.findIndex((part) => part.name === 'mprescripts');
      const scripts = (some: string[]): string =>
        some.map((part, at) => part && `${at % 2 ? '^' : '_'}{${part}}`).join('');
      if (split < 0) return grouped(base) + scripts(parts.slice(1));
      return `{}${scripts(parts.slice(split + 1))}${grouped(base)}${scripts(parts.slice(1, split))}`;
    }
    case 'mfenced':
      return literal(attributes.get('open') ?? '(') + parts.join(',') + literal(attributes.get('close') ?? ')');
    case 'mtable':
      return `\\begin{matrix}${parts.join(' \\\\ ')}\\end{matrix}`;
    case 'mtr':
    case 'mlabeledtr':
      return parts.join(' & ');
    default:
      // Two numbers in a row must not read as one.
      return parts
        .map((part, at) => (/^\d/.test(part) && /\d/.test(parts[at - 1]?.at(-1) ?? '') ? `\\ ${part}` : part))
        .join('');
  }
}
