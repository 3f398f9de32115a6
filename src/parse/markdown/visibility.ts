// Whether a visitor gets to read an element: at once, after the page has loaded, or by opening it.
import { type Element, holds, isElement, NOT_TEXT, neighbour, oneLine, type Section, textOf } from '../dom/tree.ts';
import { HEADINGS, names } from '../dom/walk-html.ts';
import { ROLE, rolesOf } from './classes.ts';

/** What is inside `video` and `audio` is for browsers that cannot play them. */
const NOT_SHOWN = names(
  'script style template title head desc canvas iframe object noembed noframes select textarea datalist dialog rp ' +
    'video audio',
);
const HIDDEN_STYLE = /display\s*:\s*none|visibility\s*:\s*hidden/i;
const COLLAPSED_NAME = /accordion|faq|answer|collaps|spoiler|tab-?(?:pane|content)|toggle[-_]content/i;
/** The rest of a paragraph, which a "Read more" button shows. */
const REST_NAME = /(?:^|\s)(?:read[-_]?)?more(?:[-_]?(?:text|content))?(?:\s|$)/i;
const OVERLAY_NAME =
  /menu|nav|modal|dialog|drop-?down|drawer|popup|popover|tooltip|search|cart|cookie|consent|listbox|alert/i;
const ICON_NAME = /icon|material-|symbol|logo|avatar/i;
const ICON_SOURCE = /\.svg\b|^data:|icon/i;
const TOGGLE_TARGETS = ['aria-controls', 'data-target', 'data-bs-target', 'href'];
const WORDS = /[\p{L}\p{N}]/u;
/** An icon font draws a single word, such as `search`, as a picture. */
const NO_ICON = /\p{N}|\p{L}\s+\p{L}/u;
const TEXT_BLOCKS = names('p h1 h2 h3 h4 h5 h6');
const PAGE_PARTS = names('h1 main article');
const MIN_PAGE_TEXT = 100;
const MIN_REST_TEXT = 30;

export const isHidden = ({ attributes }: Element): boolean =>
  (attributes.has('hidden') && attributes.get('hidden') !== 'until-found') ||
  (attributes.has('style') && HIDDEN_STYLE.test(attributes.get('style') as string));

const isAriaHidden = ({ attributes }: Element): boolean => attributes.get('aria-hidden') === 'true';
const labelOf = ({ attributes }: Element): string =>
  `${attributes.get('id') ?? ''} ${attributes.get('class')?.slice(0, 500) ?? ''} ${attributes.get('role') ?? ''}`;
const isToggle = ({ attributes }: Element): boolean =>
  attributes.has('aria-expanded') && !attributes.has('aria-haspopup');

function isPicture(element: Element): boolean {
  const { name, attributes } = element;
  if (name !== 'img' || !attributes.get('alt') || Number.parseInt(attributes.get('width') ?? '', 10) <= 48)
    return false;
  return (
    !ICON_SOURCE.test(attributes.get('data-src') ?? attributes.get('src') ?? '') && !ICON_NAME.test(labelOf(element))
  );
}

function textLength(element: Element, withLinks: boolean): number {
  if (NOT_TEXT.has(element.name) || (element.name === 'a' && !withLinks)) return 0;
  let length = 0;
  for (const child of element.children) length += isElement(child) ? textLength(child, withLinks) : child.trim().length;
  return length;
}

/** Most buttons are controls. Those that are content ask a question, show a picture or stand in a sentence. */
function isContentButton(button: Element, parent: Element, index: number): boolean {
  if (HEADINGS.has(parent.name) || button.attributes.has('aria-expanded')) return true;
  if (holds(button, (inner) => isPicture(inner) || TEXT_BLOCKS.has(inner.name))) return true;
  const isInSentence = [-1, 1].every((step) => typeof neighbour(parent, index, step) === 'string');
  return isInSentence || /[?？]\s*$/.test(textOf(button));
}

const besides = (parent: Element, index: number): Element[] =>
  [neighbour(parent, index, -1), neighbour(parent, index, 1)].filter((node) => node !== undefined && isElement(node));

/** Where a value is given twice, the copy for screen readers is the one in plain words. */
function isSpokenValue(parent: Element, index: number): boolean {
  const others = besides(parent, index);
  if (others.some((other) => isAriaHidden(other) && isDrawnText(other, parent))) return true;
  const isCell = parent.name === 'td' || parent.name === 'th';
  return (
    isCell &&
    parent.children.length <= 5 &&
    oneLine(textOf(parent)) === oneLine(textOf(parent.children[index] as Element))
  );
}

function isDrawnText(element: Element, parent: Element): boolean {
  if (element.name === 'svg' || element.name === 'i' || ICON_NAME.test(element.attributes.get('class') ?? ''))
    return false;
  const isSpelledOut = parent.attributes.has('aria-label') && parent.name !== 'a' && parent.name !== 'button';
  return (isSpelledOut ? WORDS : NO_ICON).test(textOf(element));
}

/** Text that is hidden from screen readers is still seen, and is read unless another copy is. */
function isOnlyCopy(element: Element, parent: Element, index: number): boolean {
  if (!isDrawnText(element, parent)) return false;
  const text = oneLine(textOf(element)).toLowerCase();
  const isCopy = (other: Element): boolean =>
    (rolesOf(other) & ROLE.forScreenReaders) !== 0 ||
    (!isAriaHidden(other) && oneLine(textOf(other)).toLowerCase().includes(text));
  return !besides(parent, index).some(isCopy);
}

export class Visibility {
  readonly #section: Section;
  #toggled: Set<string> | undefined;
  #pageLength: number | undefined;

  constructor(section: Section) {
    this.#section = section;
  }

  /** Whether the child of `parent` at `index` is read. `roles` are its own. */
  shows(element: Element, roles: number, parent: Element, index: number): boolean {
    const { name, attributes } = element;
    // An unclosed <head> can hold the whole page.
    if (NOT_SHOWN.has(name)) return name === 'head' && element.hasBlock;
    if (name === 'button' && !isContentButton(element, parent, index)) return false;
    if (attributes.size === 0 || name === 'body' || name === 'html') return true;
    if (roles & ROLE.decoration) return false;
    if (roles & ROLE.forScreenReaders) return name === 'th' || name === 'td' || isSpokenValue(parent, index);
    if (isHidden(element)) return this.#isRevealed(element, parent, index);
    return !isAriaHidden(element) || element.hasBlock || name === 'img' || isOnlyCopy(element, parent, index);
  }

  #isRevealed(element: Element, parent: Element, index: number): boolean {
    if (element.attributes.get('role') === 'tabpanel') return true;
    const label = labelOf(element);
    if (OVERLAY_NAME.test(label) || holds(element, ({ name }) => name === 'dialog')) return false;
    const prose = textLength(element, false);
    if (prose === 0) return false;
    if (this.#isCollapsed(element, label, neighbour(parent, index, -1))) {
      return prose * 2 > textLength(element, true) && !holds(element, ({ name }) => name === 'input');
    }
    if (prose < MIN_PAGE_TEXT || !holds(element, ({ name }) => TEXT_BLOCKS.has(name))) return false;
    // What holds most of the page's text is hidden only until the page has loaded.
    this.#pageLength ??= textLength(this.#section.root, false);
    const isPage = PAGE_PARTS.has(element.name) || holds(element, ({ name }) => PAGE_PARTS.has(name));
    return prose > this.#pageLength * (isPage ? 0.6 : 0.9);
  }

  #isCollapsed(element: Element, label: string, previous: Element | string | undefined): boolean {
    if (element.hasBlock && COLLAPSED_NAME.test(label)) return true;
    if (REST_NAME.test(label) && textLength(element, false) >= MIN_REST_TEXT) return true;
    if (previous && isElement(previous) && element.hasBlock) {
      const isHeader = HEADINGS.has(previous.name) || previous.name === 'dt' || previous.name === 'button';
      if (
        isToggle(previous) ||
        (previous.name === 'dt' && element.name === 'dd') ||
        (isHeader && (holds(previous, isToggle) || /[?？]\s*$/.test(textOf(previous))))
      )
        return true;
    }
    const id = element.attributes.get('id');
    if (!id) return false;
    this.#toggled ??= new Set(
      this.#section.elements
        .filter(isToggle)
        .flatMap(({ attributes }) => TOGGLE_TARGETS.flatMap((name) => attributes.get(name)?.split(/[\s#]+/) ?? [])),
    );
    return this.#toggled.has(id);
  }
}
