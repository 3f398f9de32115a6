import { mayHaveText, mediaTypeOf } from '../../core/content-type.ts';
import { invalidUsage } from '../../core/errors.ts';
import type { Byline } from '../../core/page-content.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { headerObject, type ResponseHead } from '../../core/response.ts';
import { decodeText } from '../../parse/charset.ts';
import { type Document, type DocumentReader, htmlReader, readerFor } from '../../parse/document-readers.ts';
import type { Anchor } from '../../parse/dom/anchors.ts';
import { extractFields, parseField } from '../../parse/dom/fields.ts';
import { extractItems } from '../../parse/dom/items.ts';
import { jsonLd } from '../../parse/dom/json-ld.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { checkSelector } from '../../parse/dom/select.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import type { MarkdownOptions } from '../../parse/markdown/markdown.ts';
import { type BodySource, decodedBody, readResponse, withBody } from '../../store/read/bodies.ts';
import { itemsOf } from '../../store/read/selection.ts';
import { type Extra, extraNamed } from './columns.ts';

export interface ExtraOptions {
  /** What to add to each record from its stored body. */
  with?: Extra | readonly Extra[];
  /** `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`. The values go in the record's `fields`. */
  field?: string | readonly string[];
  /** A CSS selector for the main content, for Markdown. */
  content?: string;
  /** CSS selectors for the elements to leave out of Markdown. */
  omit?: string | readonly string[];
  /** With `false`, Markdown has a link as its text alone, and an image as its `alt` text. */
  linkTargets?: boolean;
}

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

export interface ExtrasReader {
  names: Extra[];
  fieldNames: string[];
  add<T extends CrawlRecord>(record: T): Promise<T & Extras>;
  /** Reads the record's body, and gives a record for each match of `each` in it. */
  items(record: CrawlRecord): Promise<AsyncIterable<CrawlRecord & Extras & { item: number }>>;
  /** For another use of a record's Markdown: its body, if it has one, and the options with which to read that. */
  open(record: CrawlRecord): Promise<{ bytes: Buffer | null; reading: Reading }>;
  /** Gives a warning for each selector that has matched none of the pages so far. */
  warnOfUnmatched(): void;
}

export const NO_TEXT = 'it is left out, since no text can be read from a body of its type';

type Reading = MarkdownOptions & { onLimit: OnLimit };

interface StoredPage {
  url: string;
  response: ResponseHead;
  document: Document;
  /** Undefined for a body that has no text. */
  reader: DocumentReader | undefined;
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

const EXTRAS: { [Name in Extra]: (page: StoredPage, reading: Reading) => Extras[Name] | Promise<Extras[Name]> } = {
  text: ({ reader, document }, { onLimit }) => reader?.text(document, onLimit),
  html: sourceOf,
  markdown: ({ reader, document, url }, reading) => reader?.markdown(document, url, reading),
  links: ({ reader, document, url }, { onLimit }) => reader?.anchors?.(document, url, onLimit),
  headers: ({ response }) => headerObject(response.headers),
  jsonld: (page, { onLimit }) => (page.reader === htmlReader ? jsonLd(sourceOf(page) as string, onLimit) : null),
  author: async (page, reading) => (await bylineIn(page, reading))?.author,
  publishedAt: async (page, reading) => (await bylineIn(page, reading))?.publishedAt,
};

function checkedExtra(name: string): Extra {
  const extra = extraNamed(name);
  if (extra) return extra;
  const known = Object.keys(EXTRAS).join(', ');
  const hint = /^chunk/i.test(name) ? ' For chunks, use "export --format chunks" or "feed --with chunks".' : '';
  throw invalidUsage(`--with takes ${known}, not ${JSON.stringify(name)}.${hint}`);
}

async function readPage(bodies: BodySource, record: CrawlRecord, hash: string): Promise<StoredPage> {
  const { url } = record;
  const mediaType = mediaTypeOf(record.contentType);
  if (!mayHaveText(mediaType)) {
    // It may be a large video, of which only the headers can be wanted.
    const { head, body } = await withBody(bodies, hash, (store, location) => store.openBody(location));
    body.destroy();
    return { url, response: head, reader: undefined, document: { bytes: Buffer.alloc(0), charset: 'utf-8' } };
  }
  const response = await readResponse(bodies, hash);
  const bytes = decodedBody(response);
  return {
    url,
    response,
    reader: readerFor(mediaType, bytes),
    document: { bytes, charset: record.charset ?? 'utf-8' },
  };
}

async function readExtras(page: StoredPage | null, names: readonly Extra[], given: Reading): Promise<Extras> {
  const needsByline = page && (names.includes('author') || names.includes('publishedAt'));
  const reading = needsByline ? { ...given, onByline: (byline: Byline) => Object.assign(page, { byline }) } : given;
  const extras: Extras = Object.fromEntries(names.map((name) => [name, null]));
  if (!page) return extras;
  // Markdown is read first, since its parse gives the byline too.
  for (const name of names.toSorted((a, b) => Number(b === 'markdown') - Number(a === 'markdown'))) {
    Object.assign(extras, { [name]: (await EXTRAS[name](page, reading)) ?? null });
  }
  return extras;
}

const isHtml = (page: StoredPage | null): page is StoredPage =>
  page?.reader === htmlReader && page.document.bytes.length > 0;

/** Checks the options, and gives the function that adds them to a record. It reads each body once. */
export function extrasReader(
  bodies: BodySource,
  options: ExtraOptions & { each?: string },
  makesMarkdown = false,
): ExtrasReader {
  const { content, each, linkTargets } = options;
  const names = [...new Set(itemsOf(options.with).map(checkedExtra))];
  const fields = [options.field ?? []].flat().map(parseField);
  const fieldNames = fields.map(({ name }) => name);
  const repeated = fieldNames.find((name, index) => fieldNames.indexOf(name) !== index);
  if (repeated) throw invalidUsage(`--field ${repeated} is given twice. Rename one.`);
  const omitted = [options.omit ?? []].flat();
  for (const selector of [content, each, ...omitted]) if (selector !== undefined) checkSelector(selector);
  const omit = omitted.join(', ') || undefined;
  const markdownFlag = content ? '--content' : omit ? '--omit' : linkTargets === false && '--no-link-targets';
  if (markdownFlag && !makesMarkdown && !names.includes('markdown')) {
    throw invalidUsage(`${markdownFlag} needs --format markdown or --with markdown.`);
  }
  const unmatched = new Map(fields.map(({ name, selector }) => [`--field ${name}`, selector]));
  for (const [flag, selector] of Object.entries({ '--each': each, '--content': content, '--omit': omit })) {
    if (selector !== undefined) unmatched.set(flag, selector);
  }
  const limitsOf = limitNotices(bodies.notify);
  const readingOf = (url: string): Reading => ({
    selector: content,
    omit,
    linkTargets,
    onMatch: () => void unmatched.delete('--content'),
    onOmit: () => void unmatched.delete('--omit'),
    onLimit: limitsOf(url),
  });
  let sawHtml = false;
  const pageOf = async (record: CrawlRecord): Promise<StoredPage | null> => {
    const page = record.contentHash ? await readPage(bodies, record, record.contentHash) : null;
    sawHtml ||= isHtml(page);
    return page;
  };
  const asFields = (values: Record<string, string | null>): Extras => {
    for (const name of fieldNames) if (values[name] !== null) unmatched.delete(`--field ${name}`);
    return fields.length > 0 ? { fields: values } : {};
  };

  async function* itemsIn(page: StoredPage | null, record: CrawlRecord) {
    if (each === undefined || !isHtml(page)) return;
    const reading = readingOf(record.url);
    const own = names.filter((name) => OF_ITEM.includes(name));
    const query = { selector: each, fields, withHtml: own.length > 0 };
    const { items, baseUrl } = extractItems(sourceOf(page) as string, record.url, query, reading.onLimit);
    if (items.length === 0) return;
    unmatched.delete('--each');
    const shared = await readExtras(
      page,
      names.filter((name) => !own.includes(name)),
      reading,
    );
    for (const [index, item] of items.entries()) {
      const part = { ...page, url: baseUrl, document: { bytes: Buffer.from(item.html), charset: 'utf-8' } };
      const extras = await readExtras(part, own, { ...reading, selector: content ?? ':root' });
      yield { ...record, item: index + 1, ...shared, ...extras, ...asFields(item.fields) };
    }
  }

  return {
    names,
    fieldNames,
    warnOfUnmatched() {
      // Without items, the other selectors were never tried.
      const flags = unmatched.has('--each') ? ['--each'] : [...unmatched.keys()];
      for (const flag of sawHtml ? flags : []) {
        const message = `${flag} matched nothing on any page. Check the selector ${JSON.stringify(unmatched.get(flag))}.`;
        bodies.notify?.({ level: 'warning', code: 'selector-unmatched', message });
      }
    },
    open: async (record) => ({ bytes: (await pageOf(record))?.document.bytes ?? null, reading: readingOf(record.url) }),
    items: async (record) => itemsIn(await pageOf(record), record),
    async add(record) {
      if (names.length + fields.length === 0) return record;
      const page = await pageOf(record);
      const reading = readingOf(record.url);
      const extras = await readExtras(page, names, reading);
      const values =
        fields.length > 0 && isHtml(page)
          ? extractFields(sourceOf(page) as string, record.url, fields, reading.onLimit)
          : Object.fromEntries(fieldNames.map((name) => [name, null]));
      return { ...record, ...extras, ...asFields(values) };
    },
  };
}
