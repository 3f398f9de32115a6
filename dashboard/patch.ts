// Changes what is on the page into its newer copy. An element that stands for the same thing in both stays in the
// document, so focus, selections, scroll positions and typed text survive a refresh.
import { copyListeners } from './events.ts';

/** Attributes that the user or a pending action sets, and that no copy knows of. */
const LIVE_ATTRIBUTES = ['aria-busy', 'aria-disabled', 'open', 'tabindex'];
const NAMING_ATTRIBUTES = ['data-key', 'aria-label', 'name', 'href'];

/** What an element stands for. A row is named by its first link or button, and a card by its heading's words. */
function nameOf(element: Element | null): string {
  if (!element) return '';
  const own = NAMING_ATTRIBUTES.map((name) => element.getAttribute(name)).find(Boolean);
  if (own) return own;
  if (element.matches('tr, li')) return nameOf(element.querySelector('a, button'));
  if (element.matches('button, option')) return element.textContent;
  const heading = element.querySelector(':scope > header > h2')?.textContent.replace(/[\d,]+|s$/g, '');
  return heading ?? element.classList[0] ?? '';
}

const keyOf = (node: Node) => (node instanceof Element ? `${node.nodeName} ${nameOf(node)}` : node.nodeName);

/** Replaces only the stretch that differs, so that a selection in the rest stays. */
function patchText(old: Text, { data }: Text): void {
  if (old.data === data) return;
  const shorter = Math.min(old.length, data.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old.data[head] === data[head]) head++;
  while (tail < shorter - head && old.data.at(-1 - tail) === data.at(-1 - tail)) tail++;
  old.replaceData(head, old.length - head - tail, data.slice(head, data.length - tail));
}

function patchAttributes(old: HTMLElement, fresh: HTMLElement): void {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !LIVE_ATTRIBUTES.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content security policy refuses the attribute, and allows the property.
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}

function patchNode(old: ChildNode, fresh: ChildNode): ChildNode {
  if (old instanceof Text) patchText(old, fresh as Text);
  // A custom element looks after its own content.
  else if (!customElements.get((old as Element).localName)) {
    patchAttributes(old as HTMLElement, fresh as HTMLElement);
    copyListeners(fresh as Element, old as Element);
    patch(old as Element, fresh as Element);
  }
  return old;
}

/**
 * The focused element is leaving, and `successor` takes its place. A link passes the focus to a link. Anything else
 * passes it to the successor as a whole, so that Enter cannot act on a row that the user did not choose.
 */
function passFocus(focused: Element, successor: Element): void {
  const link = successor.matches('a') ? successor : successor.querySelector('a');
  const harmless = successor.matches('button') ? successor.parentElement : successor;
  const target = ((focused.matches('a') && link) || harmless) as HTMLElement;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Gives `parent` the children of `fresh`, which is used up. */
export function patch(parent: Element, fresh: Element): void {
  const before = [...parent.childNodes];
  const unused = Map.groupBy(before, keyOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const old = unused.get(keyOf(node))?.shift();
    return old ? patchNode(old, node) : node;
  });
  if (wanted.length === before.length && wanted.every((node, i) => node === before[i])) return;

  const focused = document.activeElement as Element;
  const holder = (inner?: Node | null) => before.find((node) => inner && node.contains(inner));
  const withFocus = holder(focused);
  // Moving a node drops its focus and its selection, so the others are moved around it.
  const fixed = withFocus ?? holder(getSelection()?.anchorNode);
  for (const node of [...unused.values()].flat()) node.remove();
  let cursor = parent.firstChild;
  for (const node of wanted) {
    if (node === cursor || node === fixed) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
  if (!withFocus || withFocus.isConnected) return;
  const successor = wanted[before.indexOf(withFocus)] ?? wanted.at(-1);
  passFocus(focused, successor instanceof Element ? successor : parent);
}
