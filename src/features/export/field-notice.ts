import type { CrawlContext } from '../../feature-support/context.ts';
import type { Field } from '../../parse/dom/fields.ts';
import type { ExtraOptions } from './extras.ts';

/** The last step of a selector, with the attribute that is read, where a change of the value is a change of the page. */
const COMPARED = [
  /^a(?![\w-]).*@href$/,
  /^link\[rel~?=["']?canonical\b.*@href$/,
  /^html(?![\w-]).*@lang$/,
  /^meta.*\[(?:property|itemprop|name=["']?description\b).*@content$/,
];

function mayBeStale({ selector, attribute }: Field): boolean {
  const lastStep = selector
    .toLowerCase()
    .split(/[\s>+~]+(?![^[]*\])/)
    .at(-1) as string;
  // Without an attribute a field is the element's text, except that a meta element gives its content.
  if (attribute === null && !/^meta(?![\w-])/.test(lastStep)) return false;
  return !COMPARED.some((pattern) => pattern.test(`${lastStep}@${attribute ?? 'content'}`));
}

/** Tells of fields whose attribute a revisit does not compare, so that the stored value may be out of date. */
export async function noteUncomparedFields(context: CrawlContext, { field }: ExtraOptions): Promise<void> {
  if (field === undefined || (await context.settings()).changes === 'bytes') return;
  const { parseField } = await import('../../parse/dom/fields.ts');
  const names = [field]
    .flat()
    .map(parseField)
    .filter(mayBeStale)
    .map(({ name }) => name);
  if (names.length === 0) return;
  const message = `A revisit keeps the stored page when only an attribute has changed, so --field ${names.join(', ')} may be out of date. To follow such changes, recrawl with --changes bytes.`;
  context.notify({ level: 'info', code: 'field-not-compared', message });
}
