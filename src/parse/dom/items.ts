import { escapeAttribute, escapeText } from 'entities';
import { resolverFor } from './addresses.ts';
import { type Field, type FieldReader, fieldReader, fieldValues } from './fields.ts';
import { namesTemplate, scopedSelectorFor, selectorFor } from './select.ts';
import { type Element, forEachSection, isElement, type Node } from './tree.ts';
import { type OnLimit, RAW_TEXT, VOID } from './walk-html.ts';

/** Items inside items repeat each other's text, which could multiply the size of a page by its depth. */
const MAX_CHARACTERS = 64_000_000;
const TOO_LARGE = `items past the first ${MAX_CHARACTERS.toLocaleString('en')} characters of them are left out`;

export interface Item {
  fields: Record<string, string | null>;
  /** Its markup, or an empty string unless that was asked for. */
  html: string;
}

export interface ItemQuery {
  selector: string;
  fields: readonly Field[];
  withHtml: boolean;
}

function markupOf(node: Node): string {
  if (!isElement(node)) return escapeText(node);
  const { name, attributes, children } = node;
  const start = `<${name}${[...attributes].map(([key, value]) => ` ${key}="${escapeAttribute(value)}"`).join('')}>`;
  if (VOID.has(name)) return start;
  const inner = children.map((child) => (RAW_TEXT.has(name) && !isElement(child) ? child : markupOf(child)));
  return `${start}${inner.join('')}</${name}>`;
}

/** Gives the elements that follow an item, up to the next item. Items must be asked for in order. */
function followers(items: ReadonlySet<Element>): (item: Element) => Element[] {
  const positions = new Map<Element | null, number>();
  return (item) => {
    const siblings = item.parent?.children ?? [];
    const position = siblings.indexOf(item, positions.get(item.parent));
    positions.set(item.parent, position);
    let end = position + 1;
    while (end < siblings.length && !items.has(siblings[end] as Element)) end++;
    return siblings.slice(position + 1, end).filter(isElement);
  };
}

/** Every match of the selector in order, those inside another included, and the URL that their links are relative to. */
export function extractItems(
  html: string,
  url: string,
  { selector, fields, withHtml }: ItemQuery,
  onLimit?: OnLimit,
): { items: Item[]; baseUrl: string } {
  const select = selectorFor(selector, onLimit);
  const finders = fields.map((field) => ({ field, find: scopedSelectorFor(field.selector, onLimit) }));
  const items: Item[] = [];
  /** The items that go on in the next section, by their `whole`. */
  const unfinished = new Map<object, { item: Item; readers: FieldReader[] }>();
  const entersTemplates = [selector, ...fields.map((field) => field.selector)].some(namesTemplate);
  let characters = 0;
  let baseUrl = url;
  const matchesIn = (root: Element): Element[] => select(root).flatMap((match) => [match, ...matchesIn(match)]);
  forEachSection(html, { onLimit, entersTemplates }, ({ root, base }) => {
    const resolve = resolverFor(url, base, onLimit);
    baseUrl = resolve('')?.href ?? url;
    const matches = new Set(matchesIn(root));
    const followersOf = followers(matches);
    for (const element of matches) {
      if (characters > MAX_CHARACTERS) return onLimit?.(TOO_LARGE);
      const earlier = element.whole && unfinished.get(element.whole);
      const item = earlier?.item ?? { fields: {}, html: '' };
      const readers = earlier?.readers ?? fields.map(({ attribute }) => fieldReader(attribute));
      const values = finders.map(({ find }, index) =>
        (readers[index] as FieldReader)(root, (accepts) => find(element, accepts, followersOf), resolve),
      );
      item.fields = fieldValues(fields, values);
      if (withHtml) item.html += markupOf(element);
      characters += values.reduce((sum, value) => sum + (value?.length ?? 0), item.html.length);
      if (!earlier) items.push(item);
      if (element.whole) unfinished.set(element.whole, { item, readers });
    }
  });
  return { items, baseUrl };
}
