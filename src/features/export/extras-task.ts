// Reads from a body what `--with` and `--field` ask for.
import type { Byline } from '../../core/page-content.ts';
import { headerObject } from '../../core/response.ts';
import type { BodyTask, DecodedBody } from '../../feature-support/body-tasks/task.ts';
import { decodeText } from '../../parse/charset.ts';
import { htmlReader } from '../../parse/document-readers.ts';
import type { Anchor } from '../../parse/dom/anchors.ts';
import { extractFields, type Field } from '../../parse/dom/fields.ts';
import { extractItems } from '../../parse/dom/items.ts';
import { jsonLd } from '../../parse/dom/json-ld.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import type { MarkdownOptions } from '../../parse/markdown/markdown.ts';
import type { Extra } from './columns.ts';

/** Each is there if it was asked for, and is null where the record has no body of the kind that it needs. */
export interface Extras {
  text?: string | null;
  html?: string | null;
  markdown?: string | null;
  links?: Anchor[] | null;
  headers?: Record<string, string> | null;
  jsonld?: object[] | null;
  author?: string | null;
  /** ISO 8601: a time in UTC, or a day where the page gives no time or no zone. */
  publishedAt?: string | null;
  fields?: Record<string, string | null>;
}

/** The options of Markdown that are plain data. */
export type MarkdownChoices = Pick<MarkdownOptions, 'selector' | 'omit' | 'linkTargets'>;

export type Reading = MarkdownOptions & { onLimit: OnLimit };

export interface ExtrasQuery {
  url: string;
  names: readonly Extra[];
  fields: readonly Field[];
  choices: MarkdownChoices;
  /** The selector of `--each`. */
  each?: string | undefined;
}

export interface Findings {
  /** Whether the page was one on which selectors are tried. */
  isHtml: boolean;
  /** The flags whose selector matched, such as `--content`. */
  matched: Set<string>;
}

interface StoredPage extends DecodedBody {
  url: string;
  /** Once it has been read. */
  byline?: Byline;
}

const sourceOf = ({ reader, document }: StoredPage): string | null =>
  reader && !reader.isBinary ? decodeText(document.bytes, document.charset) : null;

async function bylineIn(page: StoredPage, { onLimit }: Reading): Promise<Byline | undefined> {
  page.byline ??= await page.reader?.byline?.(page.document, onLimit);
  return page.byline;
}

/** With `--each`, these are read from the item, and the others from its page. */
const OF_ITEM: readonly Extra[] = ['text', 'html', 'markdown', 'links'];

export const EXTRAS: { [Name in Extra]: (page: StoredPage, reading: Reading) => Extras[Name] | Promise<Extras[Name]> } =
  {
    text: ({ reader, document }, { onLimit }) => reader?.text(document, onLimit),
    html: sourceOf,
    markdown: ({ reader, document, url }, reading) => reader?.markdown(document, url, reading),
    links: ({ reader, document, url }, { onLimit }) => reader?.anchors?.(document, url, onLimit),
    headers: ({ response }) => headerObject(response.headers),
    jsonld: (page, { onLimit }) => (page.reader === htmlReader ? jsonLd(sourceOf(page) as string, onLimit) : null),
    author: async (page, reading) => (await bylineIn(page, reading))?.author,
    publishedAt: async (page, reading) => (await bylineIn(page, reading))?.publishedAt,
  };

async function readExtras(page: StoredPage, names: readonly Extra[], given: Reading): Promise<Extras> {
  const needsByline = names.includes('author') || names.includes('publishedAt');
  const reading = needsByline ? { ...given, onByline: (byline: Byline) => Object.assign(page, { byline }) } : given;
  const extras: Extras = nullsFor(names);
  // Markdown is read first, since its parse gives the byline too.
  for (const name of names.toSorted((a, b) => Number(b === 'markdown') - Number(a === 'markdown'))) {
    Object.assign(extras, { [name]: (await EXTRAS[name](page, reading)) ?? null });
  }
  return extras;
}

const nullsFor = (names: readonly string[]): Record<string, null> =>
  Object.fromEntries(names.map((name) => [name, null]));

/** What a record without a body gets. */
export const noExtras = (names: readonly Extra[], fields: readonly Field[]): Extras => ({
  ...nullsFor(names),
  ...(fields.length > 0 && { fields: nullsFor(fields.map(({ name }) => name)) }),
});

/** The options with which to read one body. They note in `findings` which selectors match. */
export function startReading(
  { reader, document }: DecodedBody,
  choices: MarkdownChoices,
  onLimit: OnLimit,
): { reading: Reading; findings: Findings } {
  const matched = new Set<string>();
  const onMatch = (): void => void matched.add('--content');
  const onOmit = (): void => void matched.add('--omit');
  const isHtml = reader === htmlReader && document.bytes.length > 0;
  return { reading: { ...choices, onMatch, onOmit, onLimit }, findings: { isHtml, matched } };
}

function asFields(values: Record<string, string | null>, fields: readonly Field[], { matched }: Findings): Extras {
  for (const { name } of fields) if (values[name] !== null) matched.add(`--field ${name}`);
  return fields.length > 0 ? { fields: values } : {};
}

/** The extras of each match of `each`, which are read as they are asked for. */
export async function* itemsIn(
  body: DecodedBody,
  { url, names, fields, each }: ExtrasQuery,
  { reading, findings }: ReturnType<typeof startReading>,
): AsyncGenerator<Extras & { item: number }> {
  if (each === undefined || !findings.isHtml) return;
  const page = { ...body, url };
  const own = names.filter((name) => OF_ITEM.includes(name));
  const query = { selector: each, fields, withHtml: own.length > 0 };
  const { items, baseUrl } = extractItems(sourceOf(page) as string, url, query, reading.onLimit);
  if (items.length === 0) return;
  findings.matched.add('--each');
  const shared = await readExtras(
    page,
    names.filter((name) => !own.includes(name)),
    reading,
  );
  for (const [index, item] of items.entries()) {
    const part = { ...page, url: baseUrl, document: { bytes: Buffer.from(item.html), charset: 'utf-8' } };
    const extras = await readExtras(part, own, { ...reading, selector: reading.selector ?? ':root' });
    yield { item: index + 1, ...shared, ...extras, ...asFields(item.fields, fields, findings) };
  }
}

export const task: BodyTask<ExtrasQuery, Findings & { value: Extras }> = {
  module: 'export/extras-task',
  async run(body, { url, names, fields, choices }, onLimit) {
    const { reading, findings } = startReading(body, choices, onLimit);
    const page = { ...body, url };
    const extras = await readExtras(page, names, reading);
    if (fields.length === 0 || !findings.isHtml)
      return { ...findings, value: { ...noExtras(names, fields), ...extras } };
    const values = extractFields(sourceOf(page) as string, url, fields, onLimit);
    return { ...findings, value: { ...extras, ...asFields(values, fields, findings) } };
  },
};
