import { orNull } from '../../core/errors.ts';
import { JSON_LD } from '../html/metadata.ts';
import { type OnLimit, walkHtml } from './walk-html.ts';

/** `JSON.parse` reads any depth, but `JSON.stringify` overflows the stack on it. */
const MAX_JSON_DEPTH = 100;

function isShallow(value: unknown, depthLeft: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depthLeft > 0 && Object.values(value).every((item) => isShallow(item, depthLeft - 1));
}

/** Forgives what templates often leave: a comment or CDATA wrapper, a last semicolon, raw line breaks in strings. */
export function parseJsonLd(source: string): unknown {
  const text = source.replace(/^[\s*/]{0,40}<!\[CDATA\[/, '').replace(/\]\]>(?=[\s*/]{0,40}$)/, '');
  const start = text.search(/[[{]/);
  const end = Math.max(text.lastIndexOf('}'), text.lastIndexOf(']'));
  if (start < 0 || end < start) return null;
  return orNull(() => JSON.parse(text.slice(start, end + 1).replace(/[\t\n\r]/g, ' ')));
}

/** The page's JSON-LD objects, in order. A block that is not JSON is left out. */
export function jsonLd(html: string, onLimit?: OnLimit): object[] {
  const values: unknown[] = [];
  let source: string | undefined;
  walkHtml(html, {
    open(name, attributes) {
      if (name === 'script' && JSON_LD.test(attributes.get('type') ?? '')) source = '';
    },
    text(text) {
      if (source !== undefined) source += text;
    },
    close() {
      if (source !== undefined) values.push(parseJsonLd(source));
      source = undefined;
    },
  });
  const objects = values.flat().filter((value): value is object => typeof value === 'object' && value !== null);
  const shallow = objects.filter((value) => isShallow(value, MAX_JSON_DEPTH));
  if (shallow.length < objects.length) onLimit?.(`JSON-LD of more than ${MAX_JSON_DEPTH} levels is left out`);
  return shallow;
}
