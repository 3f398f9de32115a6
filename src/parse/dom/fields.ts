import { invalidUsage } from '../../core/errors.ts';
import { detached } from '../../core/text.ts';
import { type Resolve, resolverFor } from './addresses.ts';
import { checkSelector, namesTemplate, selectorFor } from './select.ts';
import { type Element, forEachSection, oneLine, outermost, textOf } from './tree.ts';
import { names, type OnLimit } from './walk-html.ts';

export interface Field {
  name: string;
  selector: string;
  /** The attribute to take, or null for the text. */
  attribute: string | null;
}

const URL_ATTRIBUTES = names('href src data-src poster action cite');

/** Reads `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`. */
export function parseField(spec: string): Field {
  const [, name, rest] = /^\s*([\p{L}_][\p{L}\p{M}\p{N}_-]*)\s*=(.*)$/su.exec(spec) ?? [];
  if (name === undefined || rest === undefined) {
    throw invalidUsage(
      `The field ${JSON.stringify(spec)} does not start with a name; write NAME=SELECTOR or NAME=SELECTOR@ATTRIBUTE, such as price=.price.`,
    );
  }
  const suffix = /(?<!\\)@([\w:.-]+)\s*$/.exec(rest);
  const selector = rest.slice(0, suffix?.index).trim();
  checkSelector(selector);
  return { name, selector, attribute: suffix?.[1]?.toLowerCase() ?? null };
}

export function attributeOf(element: Element, attribute: string | null, resolve: Resolve): string {
  const value = element.attributes.get(attribute ?? 'content')?.trim() ?? '';
  return value && attribute && URL_ATTRIBUTES.has(attribute) ? (resolve(value)?.href ?? value) : value;
}

/** Takes a page's sections in turn, each with the way to find the first match in it, and gives the value so far. */
export type FieldReader = (
  root: Element,
  find: (accepts: (match: Element) => boolean) => Element | undefined,
  resolve: Resolve,
) => string | null;

export function fieldReader(attribute: string | null): FieldReader {
  let value: string | null = null;
  /** Set while the text of the match may go on in the next section. */
  let whole: object | undefined;
  return (root, find, resolve) => {
    if (value !== null && !whole) return value;
    const element = whole
      ? outermost(root, (piece) => piece.whole === whole)[0]
      : find((match) => attribute === null || match.attributes.has(attribute));
    if (!element) return value;
    const isText = attribute === null && element.name !== 'meta';
    value = isText ? oneLine(`${value ?? ''} ${textOf(element)}`) : attributeOf(element, attribute, resolve);
    whole = isText ? element.whole : undefined;
    return value;
  };
}

export const fieldValues = (fields: readonly Field[], values: (string | null)[]): Record<string, string | null> =>
  Object.fromEntries(fields.map(({ name }, i) => [name, values[i] ? detached(values[i]) : (values[i] ?? null)]));

/** Each field's value in its first match, or null. Attributes that hold a link, such as `href`, are made absolute. */
export function extractFields(
  html: string,
  url: string,
  fields: readonly Field[],
  onLimit?: OnLimit,
): Record<string, string | null> {
  const readers = fields.map((field) => ({
    read: fieldReader(field.attribute),
    select: selectorFor(field.selector, onLimit),
  }));
  let values: (string | null)[] = [];
  const entersTemplates = fields.some(({ selector }) => namesTemplate(selector));
  forEachSection(html, { onLimit, entersTemplates }, ({ root, base }) => {
    const resolve = resolverFor(url, base);
    values = readers.map(({ read, select }) => read(root, (accepts) => select(root, 1, accepts)[0], resolve));
  });
  return fieldValues(fields, values);
}
