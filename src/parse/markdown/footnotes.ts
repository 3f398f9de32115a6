// Pairs the marks in a text with their notes, so that both can be written as GitHub's `[^1]`.
import {
  ancestorsOf,
  type Element,
  holds,
  isElement,
  type Node,
  neighbour,
  newElement,
  oneLine,
  textOf,
} from '../dom/tree.ts';
import { HEADINGS, names } from '../dom/walk-html.ts';

/** No tag can have these names. Each has the attribute `label`. */
export const NOTE_MARK = '#mark';
export const NOTE = '#note';

const MARK_NAME = /foot-?note|note-?ref|fnref/i;
const LABEL = /^[[(]? ?((?:\p{L}{1,5} )?[\p{L}\p{N}*†‡§]{1,12}) ?[\])]?$/u;
const NOTE_NAMES = names('li aside div p dt dd table');
const BACK_LINK =
  /(?:^|\s)(?:label|backrefs?|fn-backref|mw-cite-backlink|footnote-back\w*|reversefootnote|doc-backlink)(?:\s|$)/;
/** Past this, a page's marks stay links, so that pairing takes bounded time. */
const MAX_MARKS = 10_000;

interface Mark {
  link: Element;
  id: string;
  label: string;
}

const idOf = ({ name, attributes }: Element): string | undefined =>
  attributes.get('id') ?? (name === 'a' ? attributes.get('name') : undefined);
const isBlank = (node: Node): boolean => !isElement(node) && /^[\s[(]*$/.test(node);
const startsParent = (element: Element): boolean => element.parent?.children.find((node) => !isBlank(node)) === element;

function markOf(link: Element): Mark | undefined {
  const { attributes, parent, children } = link;
  const href = attributes.get('href');
  if (!href?.includes('#') || link.hasBlock) return undefined;
  const isNamed =
    attributes.has('data-footnote-ref') ||
    ['role', 'class', 'rel'].some((name) => MARK_NAME.test(attributes.get(name) ?? ''));
  if (!isNamed && !href.startsWith('#')) return undefined;
  const text = oneLine(textOf(link));
  const isRaised = parent?.name === 'sup' || children.some((child) => isElement(child) && child.name === 'sup');
  const label = isNamed || isRaised || /^\[\d+\]$/.test(text) ? LABEL.exec(text)?.[1] : undefined;
  return label === undefined ? undefined : { link, id: href.slice(href.indexOf('#') + 1), label };
}

/** The block that is the target, or that starts with it. */
function noteAround(target: Element): Element | undefined {
  let note = target;
  while (!note.hasBlock && note.parent && startsParent(note)) note = note.parent;
  const { parent } = note;
  // A note of several paragraphs may have its anchor in the first.
  if (
    note.name === 'p' &&
    parent &&
    startsParent(note) &&
    (parent.name === 'li' || /(?:^|\s)footnote(?:\s|$)/.test(parent.attributes.get('class') ?? ''))
  )
    note = parent;
  return NOTE_NAMES.has(note.name) && !note.whole && !holds(note, ({ name }) => HEADINGS.has(name)) ? note : undefined;
}

/** Removes the note's own number, and its links back to the marks. */
function removeBackLinks(element: Element, markIds: ReadonlySet<string | undefined>): void {
  element.children = element.children.filter((child) => {
    if (!isElement(child)) return true;
    const { attributes } = child;
    const href = attributes.get('href');
    const leadsBack =
      href?.includes('#') && (markIds.has(href.slice(href.indexOf('#') + 1)) || /^\s*[↩↑^]/.test(textOf(child)));
    if (leadsBack || BACK_LINK.test(`${attributes.get('class')} ${attributes.get('role')}`)) return false;
    removeBackLinks(child, markIds);
    return true;
  });
}

/** Removes the label where the note's text repeats it, as in `[1] Text`. Gives whether the element has text. */
function removeLabel(element: Element, label: string): boolean {
  return element.children.some((child, index) => {
    if (isElement(child)) return removeLabel(child, label);
    const [start, stated] = /^\[?([\p{L}\p{N}*†‡§]*)(?:\]|[.:)]\s|\s*$)/u.exec(child.trimStart()) ?? [];
    if (start && (stated === label || stated === '')) element.children[index] = child.trimStart().slice(start.length);
    return !isBlank(child);
  });
}

/** The element that holds the note's text. */
function bodyOf(note: Element): Element {
  const { name, parent } = note;
  const next = name === 'dt' && parent && neighbour(parent, parent.children.indexOf(note), 1);
  if (!next || !isElement(next) || next.name !== 'dd') return note;
  note.children = [];
  return next;
}

/** One page's footnotes. */
export class Footnotes {
  readonly #unwritten = new Map<string, Element>();
  readonly #uses = new Map<string, number>();
  readonly #marked = new Set<string>();
  readonly #prepare: (body: Element) => void;

  /** `prepare` is called on a note's text before it is given out. */
  constructor(prepare: (body: Element) => void) {
    this.#prepare = prepare;
  }

  /**
   * Replaces each mark by a `NOTE_MARK`, and the content of its note by a `NOTE` that holds only its text.
   * The content itself is set aside, where the choice of main content cannot thin it out.
   */
  pair(elements: readonly Element[]): void {
    const marks: Mark[] = [];
    const targets = new Map<string, Element | undefined>();
    for (const element of elements) {
      const mark = element.name === 'a' && marks.length < MAX_MARKS ? markOf(element) : undefined;
      // A link back has the look of a mark, but its target comes before it, and so is never found.
      const id = marks.length > 0 ? idOf(element) : undefined;
      if (id !== undefined && targets.has(id)) targets.set(id, targets.get(id) ?? element);
      if (!mark) continue;
      marks.push(mark);
      if (!targets.has(mark.id)) targets.set(mark.id, undefined);
    }
    const targetsInside = new Map<Element, number>();
    for (const target of targets.values()) {
      for (const outer of target ? [target, ...ancestorsOf(target)] : [])
        targetsInside.set(outer, (targetsInside.get(outer) ?? 0) + 1);
    }
    const notes = new Map<string, { note: Element; stated: string; label: string; markIds: Set<string | undefined> }>();
    for (const { link, id, label: stated } of marks) {
      if (!notes.has(id)) {
        const target = targets.get(id);
        const note = target && noteAround(target);
        targets.delete(id);
        if (!note || targetsInside.get(note) !== 1) continue;
        notes.set(id, { note, stated, label: this.#uniqueLabel(stated), markIds: new Set() });
      }
      const { label, markIds } = notes.get(id) ?? {};
      markIds?.add(idOf(link)).add(link.parent && !link.parent.hasBlock ? idOf(link.parent) : undefined);
      link.name = NOTE_MARK;
      link.attributes = new Map([['label', label as string]]);
      link.children = [stated];
    }
    for (const { note, stated, label, markIds } of notes.values()) {
      const place = bodyOf(note);
      const body = { ...newElement('div', null, place.children), hasBlock: true };
      removeBackLinks(body, markIds);
      if (note.name !== 'li') removeLabel(body, stated);
      this.#unwritten.set(label, body);
      if (place.name === 'table') place.name = 'div';
      place.children = [
        { ...newElement(NOTE, place, [textOf(body)]), attributes: new Map([['label', label]]), hasBlock: true },
      ];
    }
  }

  /** The Markdown of a mark. Its note is then due. */
  mark(label: string): string {
    this.#marked.add(label);
    return `[^${label}]`;
  }

  /** The content of a note, the first time that it is asked for. */
  take(label: string): Element | undefined {
    const body = this.#unwritten.get(label);
    this.#unwritten.delete(label);
    if (body) this.#prepare(body);
    return body;
  }

  /** The labels of the marks so far. It grows while it is read, as notes refer to others. */
  get due(): Iterable<string> {
    return this.#marked;
  }

  /** Chapters on one page may each count from 1. */
  #uniqueLabel(stated: string): string {
    const label = stated.replaceAll(' ', '_').replaceAll('*', '∗');
    const uses = (this.#uses.get(label.toLowerCase()) ?? 0) + 1;
    this.#uses.set(label.toLowerCase(), uses);
    return uses === 1 ? label : `${label}-${uses}`;
  }
}
