// The only way that the dashboard makes elements. A string always becomes a text node, never markup.

const SVG = 'http://www.w3.org/2000/svg';

/** Empty values are left out, so that `condition && child` works. */
export type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | object>;

const nodesOf = (child: Child): (Node | string)[] =>
  Array.isArray(child) ? child.flatMap(nodesOf) : typeof child === 'number' ? [String(child)] : child ? [child] : [];

function build<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value as EventListener);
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

const controlsIn = (element: Element) => [...element.querySelectorAll<HTMLElement>('a, button, [tabindex]')];
const identityOf = (control: Element) =>
  ['aria-label', 'href', 'name'].map((name) => control.getAttribute(name)).find(Boolean);

/** Replaces an element's children, and restores the keyboard focus and the scroll position of wide tables. */
export function show(element: Element, ...children: Child[]): void {
  const fresh = h('div', {}, children);
  const isSame =
    fresh.childNodes.length === element.childNodes.length &&
    [...fresh.childNodes].every((node, i) => node.isEqualNode(element.childNodes.item(i)));
  if (isSame) return;
  const focused = controlsIn(element).find((control) => control === document.activeElement);
  const scrolled = [...element.querySelectorAll('.scrolls')].map((each) => each.scrollLeft);
  element.replaceChildren(...fresh.childNodes);
  for (const [i, each] of element.querySelectorAll('.scrolls').entries()) each.scrollLeft = scrolled[i] ?? 0;
  const successor = focused && controlsIn(element).find((control) => identityOf(control) === identityOf(focused));
  successor?.focus({ preventScroll: true });
}

/** Whether a refresh would take away a selection, a button that is being pressed, or the one that opened a form. */
export function isInUse(element: Element): boolean {
  const selection = getSelection();
  const hasSelection = selection?.isCollapsed === false && element.contains(selection.anchorNode);
  return hasSelection || element.matches(':active') || document.querySelector('dialog') !== null;
}
