// Finds code in the markup that highlighters and documentation tools make of it.
import {
  type Element,
  holds,
  isElement,
  NOT_TEXT,
  type Node,
  neighbour,
  oneLine,
  outermost,
  textOf,
} from '../dom/tree.ts';
import { BLOCKS, HEADINGS, names } from '../dom/walk-html.ts';
import { ROLE, rolesOf } from './classes.ts';
import { isHidden } from './visibility.ts';

const PREFORMATTED = names('pre xmp listing');
const PROSE = names('pre p ul ol table img input h1 h2 h3 h4 h5 h6');
const HOLDS_TEXT = names('p li td th dt dd h1 h2 h3 h4 h5 h6');
const KEEPS_SPACES = /white-space\s*:\s*pre/i;
const MONOSPACE = /font-family\s*:[^;]{0,200}(?:mono|courier|consolas|menlo)/i;
const UNSELECTABLE = /user-select\s*:\s*none/i;
const OWN_LINE = /display\s*:\s*(?:block|flex|table-row)/i;
/** Such names also come with a prefix or a hash, as in `code__line-number` and `LineNumber_x1`. */
const NUMBER_NAME = /(?<!in)line[-_]{0,2}n(?:um|o(?![a-z]))|select-none/i;
/** Texinfo starts a definition with its kind, as in "Function: ". */
const CATEGORY = /^\p{Lu}[\p{L} ]{1,40}: $/u;
const CONTROLS = names('button svg');

const styleOf = ({ attributes }: Element): string => attributes.get('style') ?? '';
const isCell = ({ name }: Element): boolean => name === 'td' || name === 'th';
const isPre = ({ name }: Element): boolean => name === 'pre';

/** A class such as `gutter` has other uses, so its text must be numbers too. */
export const isLineNumber = (element: Element, roles: number): boolean =>
  (roles & ROLE.lineNumber) !== 0 &&
  /^[\s\d.:|]*$/.test(textOf(element)) &&
  !holds(element, ({ name }) => name === 'img' || name === 'code');

function isNoCode(element: Element, roles: number): boolean {
  if (NOT_TEXT.has(element.name) || CONTROLS.has(element.name) || roles & (ROLE.decoration | ROLE.forScreenReaders))
    return true;
  if (element.attributes.size === 0) return false;
  const { attributes } = element;
  const isApart =
    UNSELECTABLE.test(styleOf(element)) ||
    attributes.get('aria-hidden') === 'true' ||
    NUMBER_NAME.test(attributes.get('class') ?? '');
  return isHidden(element) || (element.name !== 'code' && isLineNumber(element, isApart ? ROLE.lineNumber : roles));
}

/** The lines that a browser draws, without their numbers. Unless `keepsSpaces`, the source's own line breaks do not count. */
function codeOf(listing: Element, keepsSpaces: boolean): string {
  const parts: string[] = [];
  let isLineOver = false;
  const isMidLine = (): boolean => parts.at(-1)?.endsWith('\n') === false;
  const visit = (node: Node): void => {
    if (!isElement(node)) {
      const wrap = isMidLine() && !isLineOver ? ' ' : '';
      const text = keepsSpaces ? node : node.replace(/[ \t\r\n]+/g, (space) => (space.includes('\n') ? wrap : space));
      if (!text) return;
      if (isLineOver && !/^\r?\n/.test(text)) parts.push('\n');
      isLineOver = false;
      parts.push(text);
      return;
    }
    const roles = rolesOf(node);
    if (isNoCode(node, roles)) return;
    if (node.name === 'br') {
      parts.push('\n');
      isLineOver = false;
      return;
    }
    const isLine = (roles & ROLE.codeLine) !== 0 || node.name === 'li' || node.name === 'tr';
    const isBlock = isLine || (BLOCKS.has(node.name) && !isCell(node)) || OWN_LINE.test(styleOf(node));
    if (isBlock && (isLineOver || isMidLine())) parts.push('\n');
    if (isBlock) isLineOver = false;
    const before = parts.length;
    node.children.forEach(visit);
    if (isBlock) isLineOver ||= isMidLine() || (isLine && parts.length === before);
  };
  listing.children.forEach(visit);
  return parts.join('').replaceAll('\u00a0', ' ');
}

function countsUp(element: Element): boolean {
  const text = textOf(element).trim();
  if (!/^\d[\s\d]*$/.test(text)) return false;
  return text.split(/\s+/).every((number, at) => Number(number) === Number.parseInt(text, 10) + at);
}

const lineCount = (element: Element): number => textOf(element).trim().split('\n').length;

/** A column that numbers the lines of the listing after it. */
export function isNumberColumn(element: Element, parent: Element, index: number): boolean {
  const next = neighbour(parent, index, 1);
  if (!next || !isElement(next) || !isPre(next) || !countsUp(element)) return false;
  return lineCount(element) > 1 && lineCount(element) === lineCount(next);
}

/** A table that has line numbers on the left and code on the right, in one row or in a row for each line. */
function codeInTable(table: Element): string | undefined {
  const lines: string[] = [];
  const rows = outermost(table, ({ name }) => name === 'tr');
  for (const row of rows) {
    const cells = outermost(row, isCell);
    const code = cells.at(-1);
    const numbers = cells.length === 2 ? cells[0] : undefined;
    if (!code || cells.length > 2 || code.name === 'th') return undefined;
    const isNumbered = numbers && isLineNumber(numbers, rolesOf(numbers));
    const isMarked = (rolesOf(code) & ROLE.listing) !== 0 && (isNumbered || !numbers || textOf(numbers).trim() === '');
    const [pre, another] = isMarked || rows.length === 1 ? outermost(code, isPre) : [];
    const isBeside = pre && numbers && countsUp(numbers) && textOf(pre).trim() === textOf(code).trim();
    if (another || !(isMarked || isBeside || (isNumbered && pre))) return undefined;
    lines.push(codeOf(pre ?? code, pre !== undefined || !holds(code, ({ name }) => name === 'div')).replace(/\n$/, ''));
  }
  return lines.length > 0 ? lines.join('\n') : undefined;
}

/** The code of an element that is a listing. `roles` are its own. */
export function listingIn(element: Element, roles: number): string | undefined {
  const { name, parent } = element;
  if (PREFORMATTED.has(name)) return codeOf(element, true);
  if (name === 'table') return codeInTable(element);
  if (name !== 'div' && name !== 'code') return undefined;
  const keepsSpaces = KEEPS_SPACES.test(styleOf(element));
  if (name === 'code') {
    // Within a sentence it is a code span, however its source is wrapped.
    const isAlone =
      parent?.hasBlock &&
      parent.children.length <= 3 &&
      parent.children.every((node) => node === element || (!isElement(node) && !node.trim()));
    if (!isAlone && !keepsSpaces) return undefined;
  } else if (!(roles & ROLE.listing) && !(keepsSpaces && MONOSPACE.test(styleOf(element)))) return undefined;
  if (holds(element, (inner) => PROSE.has(inner.name))) return undefined;
  const hasLines = holds(element, (inner) => inner.name === 'br' || (rolesOf(inner) & ROLE.codeLine) !== 0);
  if (
    name === 'div' &&
    !hasLines &&
    !keepsSpaces &&
    element.children.some((child) => isElement(child) && child.hasBlock)
  )
    return undefined;
  // In a paragraph or a cell, a line break of the source is only where its author wrapped it.
  if (name === 'code' && !hasLines && !keepsSpaces && HOLDS_TEXT.has(parent?.name ?? '')) return undefined;
  const code = codeOf(element, keepsSpaces || !hasLines);
  return code.trim().includes('\n') ? code : undefined;
}

const isTexinfoDefinition = ({ attributes, children: [first = '', second] }: Element): boolean =>
  attributes.get('id')?.startsWith('index-') === true &&
  second !== undefined &&
  CATEGORY.test(isElement(first) ? textOf(first) : first);

/** The declaration in an element that heads the description of a function or a type. `roles` are its own. */
export function signatureIn(element: Element, roles: number): string | undefined {
  const { name, children } = element;
  const isMarked =
    name === 'dt'
      ? roles & ROLE.signature ||
        isTexinfoDefinition(element) ||
        children.some((child) => isElement(child) && rolesOf(child) & ROLE.signature)
      : // Forums call the text under a post `sig` too.
        roles & ROLE.signature &&
        (HEADINGS.has(name) || name === 'div' || name === 'li' || name === 'p') &&
        !/(?:^|\s)sig(?:\s|$)/.test(element.attributes.get('class') ?? '');
  if (!isMarked || holds(element, ({ name }) => name === 'p' || name === 'pre')) return undefined;
  const isSourceLink = (node: Node): boolean => isElement(node) && node.name === 'a' && textOf(node) === '[source]';
  return oneLine(codeOf({ ...element, children: children.filter((child) => !isSourceLink(child)) }, true));
}
