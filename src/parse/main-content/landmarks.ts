// What the markup settles by itself, so that the model need not read it.
import { type Element, holds, isElement, type Node } from '../dom/tree.ts';
import { HEADINGS, names } from '../dom/walk-html.ts';
import { isMain } from './by-markup.ts';

const MENU_ROLES = names('navigation menu menubar contentinfo');
const CONTENT_TAGS = names('main article h1 pre');
/** A menu or footer with more text than this outside its links may have been left unclosed. */
const MAX_MENU_PROSE = 1000;

/** The length of the text outside links, or infinity where there is a sign of content. */
function proseIn(element: Element, inLink: boolean): number {
  if (CONTENT_TAGS.has(element.name)) return Number.POSITIVE_INFINITY;
  let length = 0;
  for (const child of element.children) {
    if (isElement(child)) length += proseIn(child, inLink || child.name === 'a');
    else if (!inLink) length += child.trim().length;
  }
  return length;
}

const isMenu = ({ name, attributes }: Element): boolean =>
  name === 'nav' || name === 'footer' || MENU_ROLES.has(attributes.get('role') ?? '');

/** Empties the menus and footers around the content, which hold much of a page's markup. */
export function emptyMenus(element: Element): void {
  for (const child of element.children) {
    if (!isElement(child) || !child.hasBlock || isMain(child)) continue;
    if (!isMenu(child)) {
      if (child.name !== 'article' && child.name !== 'blockquote') emptyMenus(child);
    } else if (proseIn(child, false) <= MAX_MENU_PROSE) child.children = [];
  }
}

const isBlank = (node: Node): boolean =>
  isElement(node) ? !node.hasBlock && node.children.length === 0 : !node.trim();

/** A section as generators of documentation write it: it has an id and no styling, and starts with its heading. */
export function isChapter({ name, attributes, children }: Element): boolean {
  if ((attributes.get('class') ?? name) !== 'section' || !attributes.has('id')) return false;
  const first = children.find((child) => !isBlank(child));
  return first !== undefined && isElement(first) && HEADINGS.has(first.name);
}

/** Whether it holds chapters and nothing else, which makes all of it content. */
export function isManual(main: Element): boolean {
  const parts = main.children.filter((child) => !isBlank(child));
  if (!parts.every(isElement) || parts.length === 0) return false;
  if (!parts.every(isChapter)) return parts.length === 1 && isManual(parts[0] as Element);
  return !holds(main, ({ name }) => name === 'nav' || name === 'footer' || name === 'form');
}
