import { type Attributes, BLOCKS, type HtmlVisitor, NO_ATTRIBUTES, names, walkHtml } from './walk-html.ts';

export interface Element {
  name: string;
  attributes: Attributes;
  parent: Element | null;
  children: Node[];
  /** Whether it is a block, or holds one. */
  hasBlock: boolean;
  /** Set on an element that spans sections of a page. All its pieces share this object. */
  whole?: object;
}
export type Node = Element | string;

/** A stretch of a page as a tree, inside copies of the elements that were open where it starts. */
export interface Section {
  /** It has no name, and is marked `whole` if the page has other sections. */
  root: Element;
  /** The elements that start in it, in order. */
  elements: Element[];
  /** The `href` of the first `<base>` so far. */
  base: string | undefined;
}

/** Bounds the memory of a tree. Past this, a section ends between rows, items or blocks. */
const SECTION_ELEMENTS = 200_000;
/** Past this, it ends before any element. */
const MAX_SECTION_ELEMENTS = 250_000;
const ITEMS = names('tr li');
export const NOT_TEXT = names('script style template');

export const isElement = (node: Node): node is Element => typeof node !== 'string';

export const newElement = (name: string, parent: Element | null, children: Node[] = []): Element => ({
  name,
  attributes: NO_ATTRIBUTES,
  parent,
  children,
  hasBlock: BLOCKS.has(name),
});

/** Marks the open elements as spanning sections, and gives the copy of the innermost in which the next section goes on. */
function continuation(element: Element): Element {
  element.whole ??= {};
  if (element.parent) element.parent.hasBlock ||= element.hasBlock;
  const parent = element.parent && continuation(element.parent);
  const copy = { ...element, parent, children: [] };
  parent?.children.push(copy);
  return copy;
}

const rootOf = (element: Element): Element => (element.parent ? rootOf(element.parent) : element);

/** Gives the page as one tree or, if it is huge, as several in turn, so that only one is in memory. */
export function forEachSection(
  html: string,
  options: Pick<HtmlVisitor, 'onLimit' | 'entersTemplates'>,
  each: (section: Section) => void,
): void {
  let current: Element = { name: '', attributes: NO_ATTRIBUTES, parent: null, children: [], hasBlock: true };
  let base: string | undefined;
  let elements: Element[] = [];
  let openItems = 0;
  const endsSection = (name: string): boolean =>
    elements.length >= MAX_SECTION_ELEMENTS ||
    (elements.length >= SECTION_ELEMENTS && (ITEMS.has(name) || (openItems === 0 && BLOCKS.has(name))));
  walkHtml(html, {
    ...options,
    text(more) {
      const { children } = current;
      const last = children.at(-1);
      if (typeof last === 'string') children[children.length - 1] = last + more;
      else children.push(more);
    },
    open(name, attributes) {
      if (endsSection(name)) {
        const root = rootOf(current);
        current = continuation(current);
        each({ root, elements, base });
        elements = [];
      }
      if (name === 'base') base ??= attributes.get('href');
      if (ITEMS.has(name)) openItems++;
      const element: Element = { name, attributes, parent: current, children: [], hasBlock: BLOCKS.has(name) };
      current.children.push(element);
      elements.push(element);
      current = element;
    },
    close(name) {
      if (ITEMS.has(name)) openItems--;
      const parent = current.parent ?? current;
      parent.hasBlock ||= current.hasBlock;
      // A grown array keeps room for 16 more items; a copy does not.
      current.children = current.children.slice();
      current = parent;
    },
  });
  each({ root: current, elements, base });
}

/** The matching elements under `root`, in order, without those inside another match. */
export function outermost(root: Element, matches: (element: Element) => boolean, found: Element[] = []): Element[] {
  for (const child of root.children) {
    if (!isElement(child)) continue;
    if (matches(child)) found.push(child);
    else outermost(child, matches, found);
  }
  return found;
}

/** Whether any element under `root` matches. */
export const holds = (root: Element, matches: (element: Element) => boolean): boolean =>
  root.children.some((child) => isElement(child) && (matches(child) || holds(child, matches)));

/** From the parent outwards. */
export function ancestorsOf(element: Element): Element[] {
  const ancestors: Element[] = [];
  for (let outer = element.parent; outer; outer = outer.parent) ancestors.push(outer);
  return ancestors;
}

/** The child before (`step` -1) or after (1) the one at `index`, looking past white space. */
export function neighbour({ children }: Element, index: number, step: number): Node | undefined {
  const next = children[index + step];
  return typeof next === 'string' && next.trim() === '' ? children[index + 2 * step] : next;
}

/** Takes elements out of the section, with all that they hold, and gives the set of those. */
export function removeElements(section: Section, elements: readonly Element[]): ReadonlySet<Node> {
  const gone = new Set<Node>(elements);
  if (gone.size === 0) return gone;
  for (const parent of new Set(elements.map((element) => element.parent as Element))) {
    // A cell leaves an empty one, so that the cells after it stay under their headings.
    parent.children = parent.children.flatMap((child) => {
      if (!gone.has(child)) return [child];
      return isElement(child) && parent.name === 'tr' ? [{ ...child, children: [] }] : [];
    });
  }
  for (const element of section.elements) if (element.parent && gone.has(element.parent)) gone.add(element);
  section.elements = section.elements.filter((element) => !gone.has(element));
  return gone;
}

/** The text as written, with a line break at each `<br>` and between blocks. */
export function textOf(element: Element): string {
  const parts: string[] = [];
  let atBlockEdge = false;
  const visit = (node: Node): void => {
    if (!isElement(node)) {
      if (atBlockEdge && parts.at(-1)?.endsWith('\n') === false && !node.startsWith('\n')) parts.push('\n');
      atBlockEdge = false;
      parts.push(node);
    } else if (node.name === 'br') parts.push('\n');
    else if (!NOT_TEXT.has(node.name)) {
      atBlockEdge ||= BLOCKS.has(node.name);
      node.children.forEach(visit);
      atBlockEdge ||= BLOCKS.has(node.name);
    }
  };
  element.children.forEach(visit);
  return parts.join('');
}

export const oneLine = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, ' ').trim();
