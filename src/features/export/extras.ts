import { mayBePage, mediaTypeOf } from '../../core/content-type.ts';
import { invalidUsage } from '../../core/errors.ts';
import type { CrawlRecord } from '../../core/record.ts';
import { headerObject, type ResponseHead } from '../../core/response.ts';
import { decodeText } from '../../parse/charset.ts';
import { type Document, type DocumentReader, htmlReader, readerFor } from '../../parse/document-readers.ts';
import type { Anchor } from '../../parse/dom/anchors.ts';
import { extractFields, parseField } from '../../parse/dom/fields.ts';
import { jsonLd } from '../../parse/dom/json-ld.ts';
import { limitNotices } from '../../parse/dom/limit-notices.ts';
import { checkSelector } from '../../parse/dom/select.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import type { MarkdownOptions } from '../../parse/markdown/markdown.ts';
import { type BodySource, decodedBody, readResponse, withBody } from '../../store/read/bodies.ts';
import { itemsOf } from '../../store/read/selection.ts';
import type { Extra } from './columns.ts';

export interface ExtraOptions {
  /** What to add to each record from its stored body. */
  with?: Extra | readonly Extra[];
  /** `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`. The values go in the record's `fields`. */
  field?: string | readonly string[];
  /** A CSS selector for the main content, for Markdown. */
  content?: string;
}

/** Each is there if it was asked for, and is null where the record has no body of the kind that it needs. */
export interface Extras {
  text?: string | null;
  html?: string | null;
  markdown?: string | null;
  links?: Anchor[] | null;
  headers?: Record<string, string> | null;
  jsonld?: object[] | null;
  fields?: Record<string, string | null>;
}

export interface ExtrasReader {
  names: Extra[];
  fieldNames: string[];
  add<T extends CrawlRecord>(record: T): Promise<T & Extras>;
  /** Gives a warning for each selector that has matched none of the pages so far. */
  warnOfUnmatched(): void;
}

type Reading = MarkdownOptions & { onLimit: OnLimit };

interface StoredPage {
  url: string;
  response: ResponseHead;
  document: Document;
  /** Undefined for a body that has no text. */
  reader: DocumentReader | undefined;
}

const sourceOf = ({ reader, document }: StoredPage): string | null =>
  reader ? decodeText(document.bytes, document.charset) : null;

const EXTRAS: { [Name in Extra]: (page: StoredPage, reading: Reading) => Extras[Name] | Promise<Extras[Name]> } = {
  text: ({ reader, document }) => reader?.text(document),
  html: sourceOf,
  markdown: ({ reader, document, url }, reading) => reader?.markdown(document, url, reading),
  links: ({ reader, document, url }, { onLimit }) => reader?.anchors?.(document, url, onLimit),
  headers: ({ response }) => headerObject(response.headers),
  jsonld: (page, { onLimit }) => (page.reader === htmlReader ? jsonLd(sourceOf(page) as string, onLimit) : null),
};

function extraNamed(name: string): Extra {
  if (Object.hasOwn(EXTRAS, name.toLowerCase())) return name.toLowerCase() as Extra;
  const known = Object.keys(EXTRAS).join(', ');
  throw invalidUsage(`--with takes ${known}, not ${JSON.stringify(name)}.`);
}

async function readPage(bodies: BodySource, record: CrawlRecord, hash: string): Promise<StoredPage> {
  const { url } = record;
  const mediaType = mediaTypeOf(record.contentType);
  if (!mayBePage(mediaType)) {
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

/** Checks the options, and gives the function that adds them to a record. It reads each body once. */
export function extrasReader(bodies: BodySource, options: ExtraOptions): ExtrasReader {
  const names = [...new Set(itemsOf(options.with).map(extraNamed))];
  const fields = [options.field ?? []].flat().map(parseField);
  const fieldNames = fields.map(({ name }) => name);
  const repeated = fieldNames.find((name, index) => fieldNames.indexOf(name) !== index);
  if (repeated) throw invalidUsage(`--field ${repeated} is given twice. Rename one.`);
  if (options.content !== undefined) {
    if (!names.includes('markdown')) {
      throw invalidUsage('--content needs --format markdown or --with markdown.');
    }
    checkSelector(options.content);
  }
  const unmatched = new Map(fields.map(({ name, selector }) => [`--field ${name}`, selector]));
  if (options.content !== undefined) unmatched.set('--content', options.content);
  const content = { selector: options.content, onMatch: () => void unmatched.delete('--content') };
  const limitsOf = limitNotices(bodies.notify);
  let sawHtml = false;
  return {
    names,
    fieldNames,
    warnOfUnmatched() {
      for (const [flag, selector] of sawHtml ? unmatched : []) {
        const message = `${flag} matched nothing on any page. Check the selector ${JSON.stringify(selector)}.`;
        bodies.notify?.({ level: 'warning', code: 'selector-unmatched', message });
      }
    },
    async add(record) {
      if (names.length + fields.length === 0) return record;
      const page = record.contentHash ? await readPage(bodies, record, record.contentHash) : null;
      const reading = { ...content, onLimit: limitsOf(record.url) };
      const extras: Extras = {};
      for (const name of names)
        Object.assign(extras, { [name]: (page && (await EXTRAS[name](page, reading))) ?? null });
      const isHtml = page?.reader === htmlReader && page.document.bytes.length > 0;
      if (fields.length > 0) {
        extras.fields = isHtml
          ? extractFields(sourceOf(page) as string, record.url, fields, reading.onLimit)
          : Object.fromEntries(fieldNames.map((name) => [name, null]));
      }
      sawHtml ||= isHtml;
      for (const name of fieldNames) if (extras.fields?.[name] !== null) unmatched.delete(`--field ${name}`);
      return { ...record, ...extras };
    },
  };
}
