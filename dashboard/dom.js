// The only way that the dashboard makes elements. A string always becomes a text node, never markup.

const SVG = 'http://www.w3.org/2000/svg';

const present = (children) => children.flat(Number.POSITIVE_INFINITY).filter((child) => child || child === 0);

function build(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? '' : value);
    }
  }
  element.append(...present(children));
  return element;
}

export const h = (tag, properties = {}, ...children) => build(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  build(document.createElementNS(SVG, tag), properties, children);

const controlsIn = (element) => [...element.querySelectorAll('a, button, [tabindex]')];
const identityOf = (control) => control.getAttribute('aria-label') ?? control.getAttribute('href') ?? control.name;

/** Replaces what an element shows. The keyboard keeps its place, and a wide table its scrolling. */
export function show(element, ...children) {
  const fresh = h('div', {}, children);
  const isSame =
    fresh.childNodes.length === element.childNodes.length &&
    [...fresh.childNodes].every((node, i) => node.isEqualNode(element.childNodes[i]));
  if (isSame) return;
  const focused = controlsIn(element).find((control) => control === document.activeElement);
  const scrolled = [...element.querySelectorAll('.scrolls')].map((each) => each.scrollLeft);
  element.replaceChildren(...fresh.childNodes);
  for (const [i, each] of element.querySelectorAll('.scrolls').entries()) each.scrollLeft = scrolled[i] ?? 0;
  const successor = focused && controlsIn(element).find((control) => identityOf(control) === identityOf(focused));
  successor?.focus({ preventScroll: true });
}

/** Whether a refresh would take away a selection, a button that is being pressed, or the one that opened a form. */
export function isInUse(element) {
  const selection = getSelection();
  const hasSelection = !selection.isCollapsed && element.contains(selection.anchorNode);
  return hasSelection || element.matches(':active') || document.querySelector('dialog') !== null;
}
