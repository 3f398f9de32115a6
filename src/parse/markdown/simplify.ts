// Rewrites a page into the few forms that the choice of content and the writer know. It runs before both.
import { type Element, isElement, type Node, newElement, outermost, textOf } from '../dom/tree.ts';
import { type Attributes, BLOCKS } from '../dom/walk-html.ts';
import { ROLE, rolesOf } from './classes.ts';
import { renameToEquivalent } from './equivalents.ts';
import { formulaOf } from './formulas.ts';
import { isLineNumber, isNumberColumn, listingIn, signatureIn } from './listings.ts';
import { languageOf } from './markdown-code.ts';
import { isHidden, type Visibility } from './visibility.ts';

const OWN_LINE = /(?:^|[\s;])display\s*:\s*(?:block|flex|grid|list-item|table(?![\w-]))/i;
const LAYS_OUT_CHILDREN = /display\s*:\s*(?:inline-)?(?:flex|grid)/i;
const KEEPS_PLACE = /visibility\s*:\s*hidden/i;
const HIDING = ['hidden', 'aria-hidden', 'style'];

const without = (attributes: Attributes, unwanted: string[]): Attributes =>
  new Map([...attributes].filter(([name]) => !unwanted.includes(name)));

/** Takes off what would make an element that is read look like one that is not. */
function unmark(element: Element, roles: number): void {
  const { attributes } = element;
  const isMisnamed =
    roles & ROLE.lineNumber && element.name !== 'pre' && !attributes.get('class')?.includes('language-');
  if (roles & ROLE.forScreenReaders || isMisnamed) element.attributes = without(attributes, [...HIDING, 'class']);
  else if ((attributes.has('aria-hidden') && !element.hasBlock) || isHidden(element))
    element.attributes = without(attributes, HIDING);
}

function become(element: Element, name: string, attributes: [string, string][], text: string, isBlock: boolean): void {
  element.name = name;
  element.attributes = new Map(attributes);
  element.children = [text];
  element.hasBlock = isBlock;
  for (let outer = element.parent; isBlock && outer && !outer.hasBlock; outer = outer.parent) outer.hasBlock = true;
}

/** Makes a formula into a `math` that holds TeX. Its wrapper may be hidden in parts, so this comes before any is removed. */
function simplifyFormula(element: Element, roles: number): boolean {
  const formula = formulaOf(element, roles);
  if (formula)
    become(element, 'math', formula.isDisplayed ? [['display', 'block']] : [], formula.tex, formula.isDisplayed);
  return formula !== undefined;
}

/** Makes a listing into a `pre` of plain text, and puts a signature in a `code`. */
function simplifyCode(element: Element, roles: number): boolean {
  const code = listingIn(element, roles);
  if (code !== undefined) {
    become(element, 'pre', [['data-language', languageOf(element) || 'none']], code, true);
    return true;
  }
  const signature = roles !== 0 || element.name === 'dt' ? signatureIn(element, roles) : undefined;
  if (signature) element.children = [newElement('code', element, [signature])];
  return Boolean(signature);
}

/** Puts the readings after the whole word, since between its characters they would garble it. */
function simplifyRuby(ruby: Element): void {
  const readings = outermost(ruby, ({ name }) => name === 'rt').map((reading) => textOf(reading).trim());
  ruby.children = ruby.children.filter((child) => !isElement(child) || (child.name !== 'rt' && child.name !== 'rtc'));
  if (readings.some(Boolean)) ruby.children.push(`(${readings.join('')})`);
}

function simplifyShown(element: Element, roles: number, visibility: Visibility): void {
  if (simplifyCode(element, roles)) return;
  simplifyChildren(element, visibility);
  if (element.attributes.size > 0) renameToEquivalent(element);
  if (element.name === 'ruby') simplifyRuby(element);
  else if (element.name === 'button') element.name = 'span';
  else if (element.name === 'svg') {
    // Of a drawing, only the links are read.
    const links = outermost(element, ({ name, attributes }) => name === 'a' && attributes.has('href'));
    element.children = links.flatMap((link) => [' ', link, ' ']);
  }
}

const isTexScript = (node: Node | undefined): boolean =>
  node !== undefined &&
  isElement(node) &&
  node.name === 'script' &&
  node.attributes.get('type')?.startsWith('math/tex') === true;

function isRedundant(element: Element, roles: number, parent: Element, index: number): boolean {
  if (roles & ROLE.drawnFormula) return parent.children.slice(index + 1, index + 4).some(isTexScript);
  return element.name === 'pre'
    ? isNumberColumn(element, parent, index)
    : element.name !== 'code' && isLineNumber(element, roles);
}

/** Whether the child stays. A cell that is not seen but keeps its place is emptied. */
function stays(child: Element, roles: number, parent: Element, index: number, visibility: Visibility): boolean {
  if (child.name === 'math' || isTexScript(child)) return true;
  if (!isRedundant(child, roles, parent, index) && visibility.shows(child, roles, parent, index)) return true;
  const keepsPlace = parent.name === 'tr' && KEEPS_PLACE.test(child.attributes.get('style') ?? '');
  if (keepsPlace) child.children = [];
  return keepsPlace;
}

function hasOwnLine({ name, attributes }: Element, roles: number): boolean {
  const style = attributes.get('style');
  return ((roles & ROLE.block) !== 0 || (style !== undefined && OWN_LINE.test(style))) && !BLOCKS.has(name);
}

const REMOVED = -1;

function simplifyChildren(parent: Element, visibility: Visibility): void {
  const { children } = parent;
  if (children.length === 0 || (children.length === 1 && typeof children[0] === 'string')) return;
  // Siblings are judged as they were written, so nothing is rewritten until all have been.
  const rolesAt = children.map((child, index) => {
    if (!isElement(child)) return 0;
    const roles = rolesOf(child);
    return stays(child, roles, parent, index, visibility) ? roles : REMOVED;
  });
  const style = parent.attributes.get('style');
  const isSpaced = style !== undefined && LAYS_OUT_CHILDREN.test(style);
  /** Made at the first child that does not simply stay, which most elements never have. */
  let changed: Node[] | undefined;
  for (let index = 0; index < children.length; index++) {
    const child = children[index] as Node;
    const roles = rolesAt[index] as number;
    let edge: Node | undefined;
    if (roles !== REMOVED && isElement(child)) {
      edge = hasOwnLine(child, roles) ? newElement('br', parent) : isSpaced ? ' ' : undefined;
      if (child.attributes.size > 0) unmark(child, roles);
      if (!simplifyFormula(child, roles)) simplifyShown(child, roles, visibility);
    }
    if (edge || roles === REMOVED) changed ??= children.slice(0, index);
    if (edge) changed?.push(edge, child, edge);
    else if (roles !== REMOVED) changed?.push(child);
  }
  parent.children = changed ?? children;
}

/**
 * Removes what a visitor does not read from inside the element, and takes the marks of hiding off what stays.
 * Afterwards each formula is a `math` that holds TeX, and each listing a `pre` that holds only text.
 */
export function simplify(element: Element, visibility: Visibility): void {
  const roles = rolesOf(element);
  if (!simplifyFormula(element, roles) && !simplifyCode(element, roles)) simplifyChildren(element, visibility);
}
