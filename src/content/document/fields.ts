import { TreadlightError } from '../../model/errors.ts';
import { type Resolve, resolverFor } from './addresses.ts';
import { detached } from './label.ts';
import { checkSelector, select } from './select.ts';
import { type Element, oneLine, parseTree, textOf } from './tree.ts';
import { names } from './walk-html.ts';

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
    throw new TreadlightError(
      'invalid-usage',
      `The field ${JSON.stringify(spec)} does not start with a name; write NAME=SELECTOR or NAME=SELECTOR@ATTRIBUTE, such as price=.price.`,
    );
  }
  const suffix = /(?<!\\)@([\w:.-]+)\s*$/.exec(rest);
  const selector = rest.slice(0, suffix?.index).trim();
  checkSelector(selector);
  return { name, selector, attribute: suffix?.[1]?.toLowerCase() ?? null };
}

function valueIn(element: Element, attribute: string | null, resolve: Resolve): string {
  if (attribute === null && element.name !== 'meta') return oneLine(textOf(element));
  const value = element.attributes.get(attribute ?? 'content')?.trim() ?? '';
  return value && attribute && URL_ATTRIBUTES.has(attribute) ? (resolve(value)?.href ?? value) : value;
}

/** Each field's value in its first match, or null. Attributes that hold a link, such as `href`, are made absolute. */
export function extractFields(html: string, url: string, fields: readonly Field[]): Record<string, string | null> {
  const { root, base } = parseTree(html);
  const resolve = resolverFor(url, base);
  return Object.fromEntries(
    fields.map(({ name, selector, attribute }) => {
      const [element] = select(root, selector, 1, (match) => attribute === null || match.attributes.has(attribute));
      return [name, element ? detached(valueIn(element, attribute, resolve)) : null];
    }),
  );
}
