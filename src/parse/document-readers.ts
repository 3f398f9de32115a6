import type { JobLimits } from '../core/child-process/bounded-process.ts';
import { isJson, isPdf, isUntypedText, kindOf, mediaTypeOf } from '../core/content-type.ts';
import type { Byline } from '../core/page-content.ts';
import { asUtf8, decodeText } from './charset.ts';
import type { Anchor } from './dom/anchors.ts';
import type { OnLimit } from './dom/walk-html.ts';
import { plainText, scanHtml, stringOf } from './html/scanner.ts';
import { jsonMarkdown, jsonText } from './json-text.ts';
import type { MarkdownOptions } from './markdown/markdown.ts';
import { markdownTitle } from './markdown-title.ts';
import { type ParsedDocument, readPage } from './read-page.ts';

/** A decoded body, with the charset that `parse` found for it. */
export interface Document {
  bytes: Buffer;
  charset: string;
}

interface Reader {
  /** Whether it reads this body. `mediaType` is what the server stated, which may be wrong. */
  accepts(mediaType: string | null, bytes: Buffer): boolean;
  /** The media type to store, given the stated one. */
  mediaType(stated: string | null): string;
  /** The text that a person sees, without the title: a line for each block, white space collapsed, no NUL. */
  text(document: Document, onLimit?: OnLimit): string | Promise<string>;
  markdown(document: Document, url: string, options: MarkdownOptions): Promise<string>;
  /** The Markdown of each page, if this kind of body has pages. */
  pages?(document: Document, url: string, options: MarkdownOptions): Promise<string[]>;
  /** Its links with their text, if this kind of body has any. */
  anchors?(document: Document, url: string, onLimit?: OnLimit): Promise<Anchor[]>;
  /** Its author and date, if this kind of body can state them. */
  byline?(document: Document, onLimit?: OnLimit): Promise<Byline>;
}

interface TextReader extends Reader {
  isBinary?: false;
  /** What the crawl needs: links, metadata and fingerprints. */
  parse(bytes: Buffer, contentTypeHeader: string | null): ParsedDocument;
}

/** Its bodies have no charset and no source to show. It reads them in another process, within limits. */
interface BinaryReader extends Reader {
  isBinary: true;
  /** Rejects only if `signal` aborts. The shingles and pieces of the result are not valid. */
  parse(bytes: Buffer, header: string | null, options?: Pick<JobLimits, 'signal' | 'clock'>): Promise<ParsedDocument>;
}

/**
 * Reads one kind of body. The crawl, hooks, search and exports all go through it.
 * No bytes may make a method throw. What not every crawl needs is imported when it is called.
 */
export type DocumentReader = TextReader | BinaryReader;

const sourceOf = ({ bytes, charset }: Document): string => decodeText(bytes, charset);

export const htmlReader = {
  accepts: (mediaType, bytes) => kindOf(mediaType, bytes) === 'html',
  mediaType: (stated) => (stated?.includes('html') ? stated : 'text/html'),
  parse: (bytes, header) => readPage(bytes, 'html', header),
  text: ({ bytes, charset }) => stringOf(scanHtml(asUtf8(bytes, charset), false, null)),
  markdown: async (document, url, options) =>
    (await import('./markdown/markdown.ts')).toMarkdown(sourceOf(document), url, options),
  anchors: async (document, url, onLimit) =>
    (await import('./dom/anchors.ts')).anchorsOf(sourceOf(document), url, onLimit),
  byline: async (document, onLimit) => (await import('./dom/byline.ts')).bylineOf(sourceOf(document), onLimit),
} satisfies DocumentReader;

const MAY_BE_MARKDOWN = /markdown$|^application\/octet-stream$/;
const TITLE_WITHIN_BYTES = 4000;

export const textReader: TextReader = {
  accepts: (mediaType, bytes) => kindOf(mediaType, bytes) === 'text',
  mediaType: (stated) => stated ?? 'text/plain',
  parse(bytes, header) {
    const parsed = readPage(bytes, 'text', header);
    if (MAY_BE_MARKDOWN.test(mediaTypeOf(header) ?? ''))
      parsed.title = markdownTitle(decodeText(bytes.subarray(0, TITLE_WITHIN_BYTES), parsed.charset));
    return parsed;
  },
  text: ({ bytes, charset }) => stringOf(plainText(asUtf8(bytes, charset))),
  markdown: async (document) => sourceOf(document),
};

/** Many servers know no type for `.md` files. A crawl stores such a body only with `--accept`. */
const untypedTextReader: DocumentReader = { ...textReader, accepts: isUntypedText };

const jsonReader: DocumentReader = {
  accepts: isJson,
  mediaType: (stated) => stated ?? 'application/json',
  parse(bytes) {
    const parsed = readPage(bytes, 'text', 'application/json; charset=utf-8');
    // Replies of one API share their keys, which would make different data look alike.
    parsed.fingerprint.near = null;
    return parsed;
  },
  text: (document) => stringOf(plainText(Buffer.from(jsonText(sourceOf(document))))),
  markdown: async (document) => jsonMarkdown(sourceOf(document)),
};

const pdf = () => import('./pdf/pdf-reader.ts');

const pdfReader: DocumentReader = {
  isBinary: true,
  accepts: isPdf,
  mediaType: () => 'application/pdf',
  parse: async (bytes, _, options) => (await pdf()).parse(bytes, options),
  text: async ({ bytes }, onLimit) => (await pdf()).text(bytes, onLimit),
  markdown: async ({ bytes }, url, options) =>
    (await (await pdf()).pages(bytes, url, options)).filter(Boolean).join('\n'),
  pages: async ({ bytes }, url, options) => (await pdf()).pages(bytes, url, options),
  anchors: async ({ bytes }, url, onLimit) => (await pdf()).anchors(bytes, url, onLimit),
  byline: async ({ bytes }) => (await pdf()).byline(bytes),
};

/** The first that accepts a body reads it. */
const READERS: readonly DocumentReader[] = [htmlReader, textReader, jsonReader, pdfReader, untypedTextReader];

export const readerFor = (mediaType: string | null, bytes: Buffer): DocumentReader | undefined =>
  READERS.find((reader) => reader.accepts(mediaType, bytes));
