// What the class names of common themes, highlighters and documentation tools say about an element.
import type { Element } from '../dom/tree.ts';

export const ROLE = {
  decoration: 1,
  forScreenReaders: 2,
  lineNumber: 4,
  /** It holds a formula, as MathML or TeX. */
  formula: 8,
  /** It draws a formula whose source stands beside it. */
  drawnFormula: 16,
  signature: 32,
  listing: 64,
  codeLine: 128,
  block: 256,
} as const;

const CLASSES: Record<keyof typeof ROLE, string> = {
  decoration:
    'headerlink hash-link header-anchor mw-editsection line-numbers-rows skip-link viewcode-link copiable-anchor copiable-link',
  forScreenReaders: 'sr-only visually-hidden visuallyhidden screen-reader-text a-offscreen',
  lineNumber:
    'ln lnt lineno linenos linenodiv linenumber line-number line-numbers line-numbers-wrapper line-num gutter ' +
    'pre-numbering blob-num hljs-ln-numbers rouge-gutter cm-gutters CodeMirror-linenumber',
  formula: 'math katex katex-display mwe-math-element latex tex arithmatex',
  drawnFormula: 'MathJax MathJax_Preview MathJax_Display MathJax_SVG MathJax_SVG_Display MathJax_CHTML MJXc-display',
  signature: 'sig descname sig-name code-header member-signature type-signature tsd-signature memproto func_signature',
  listing:
    'code codeblock code-block sourceCode syntaxhighlighter programlisting blob-code hljs-ln-code crayon-code ' +
    'cm-content CodeMirror-code w3-code fragment',
  codeLine: 'line code-line token-line cm-line ec-line',
  block: 'block d-block',
};

const ROLES = new Map(
  Object.entries(CLASSES).flatMap(([role, names]) =>
    names.split(' ').map((name) => [name, ROLE[role as keyof typeof ROLE]] as const),
  ),
);
const KNOWN = new RegExp(`(?:^|\\s)(?:${[...ROLES.keys()].join('|')})(?:\\s|$)`);

/** The bits of `ROLE` that its classes give it. */
export function rolesOf({ attributes }: Element): number {
  const classes = attributes.get('class');
  if (!classes || !KNOWN.test(classes)) return 0;
  return classes.split(/\s+/).reduce((roles, name) => roles | (ROLES.get(name) ?? 0), 0);
}
