// The only way that the dashboard makes elements. A string always becomes a text node, never markup.

import { listen } from './events.ts';
import { patch } from './patch.ts';
import { holdChangedButtons } from './press-guard.ts';

const SVG = 'http://www.w3.org/2000/svg';

/** Empty values are left out, so that `condition && child` works. */
export type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | object>;

const nodesOf = (child: Child): (Node | string)[] =>
  Array.isArray(child) ? child.flatMap(nodesOf) : typeof child === 'number' ? [String(child)] : child ? [child] : [];

function build<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) listen(element, name.slice(2), value as EventListener);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? '' : String(value));
    }
  }
  element.append(...nodesOf(children));
  return element;
}

export const h = <Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) => build(document.createElement(tag), attributes, children);

export const svg = (tag: string, attributes: Attributes, ...children: Child[]) =>
  build(document.createElementNS(SVG, tag), attributes, children);

/** Makes an element's children look like these, and keeps the reader's focus, selection and scroll positions. */
export function show(element: Element, ...children: Child[]): void {
  holdChangedButtons(() => patch(element, h('div', {}, children)));
}
