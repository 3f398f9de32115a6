import { type Attributes, BLOCKS, names, walkHtml } from './walk-html.ts';

export interface Element {
  readonly name: string;
  readonly attributes: Attributes;
  readonly parent: Element | null;
  children: Node[];
  /** Whether it is a block, or holds one. */
  hasBlock: boolean;
}
export type Node = Element | string;

/** Bounds the memory of a tree. Past it, tags are ignored and their text is kept. */
const MAX_ELEMENTS = 200_000;
export const NOT_TEXT = names('script style template');

export const isElement = (node: Node): node is Element => typeof node !== 'string';

/** The page as a tree under a nameless root, and the `href` of its first `<base>`. */
export function parseTree(html: string): { root: Element; base: string | undefined } {
  const root: Element = { name: '', attributes: new Map(), parent: null, children: [], hasBlock: true };
  let current = root;
  let base: string | undefined;
  let elements = 0;
  let ignoredOpen = 0;
  let ignoredCode = 0;
  const text = (more: string): void => {
    if (ignoredCode > 0) return;
    const { children } = current;
    const last = children.at(-1);
    if (typeof last === 'string') children[children.length - 1] = last + more;
    else children.push(more);
  };
  walkHtml(html, {
    text,
    open(name, attributes) {
      if (name === 'base') base ??= attributes.get('href');
      if (++elements > MAX_ELEMENTS) {
        ignoredOpen++;
        if (NOT_TEXT.has(name)) ignoredCode++;
        if (BLOCKS.has(name) || name === 'br') text(' ');
        return;
      }
      const element: Element = { name, attributes, parent: current, children: [], hasBlock: BLOCKS.has(name) };
      current.children.push(element);
      current = element;
    },
    close(name) {
      if (ignoredOpen > 0) {
        ignoredOpen--;
        if (NOT_TEXT.has(name)) ignoredCode--;
        return;
      }
      const parent = current.parent ?? root;
      parent.hasBlock ||= current.hasBlock;
      // A grown array keeps room for 16 more items; a copy does not.
      current.children = current.children.slice();
      current = parent;
    },
  });
  return { root, base };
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
