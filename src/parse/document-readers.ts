import { kindOf } from '../core/content-type.ts';
import { asUtf8, decodeText } from './charset.ts';
import type { Anchor } from './dom/anchors.ts';
import type { OnLimit } from './dom/walk-html.ts';
import { plainText, scanHtml, stringOf } from './html/scanner.ts';
import type { MarkdownOptions } from './markdown/markdown.ts';
import { type ParsedDocument, readPage } from './read-page.ts';

/** A decoded body, with the charset that `parse` found for it. */
export interface Document {
  bytes: Buffer;
  charset: string;
}

/**
 * Reads one kind of body. The crawl, hooks, search and exports all go through it.
 * No bytes may make a method throw. What only `markdown` and `anchors` need is imported when they are called.
 */
export interface DocumentReader {
  /** Whether it reads this body. `mediaType` is what the server stated, which may be wrong. */
  accepts(mediaType: string | null, bytes: Buffer): boolean;
  /** The media type to store, given the stated one. */
  mediaType(stated: string | null): string;
  /** Set if the body is not text, so that it has no charset and no source to show. */
  isBinary?: true;
  /** What the crawl needs: links, metadata and fingerprints. */
  parse(bytes: Buffer, contentTypeHeader: string | null): ParsedDocument;
  /** The text that a person sees, without the title: a line for each block, white space collapsed, no NUL. */
  text(document: Document, onLimit?: OnLimit): string | Promise<string>;
  markdown(document: Document, url: string, options: MarkdownOptions): Promise<string>;
  /** Its links with their text, if this kind of body has any. */
  anchors?(document: Document, url: string, onLimit?: OnLimit): Promise<Anchor[]>;
}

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
} satisfies DocumentReader;

export const textReader: DocumentReader = {
  accepts: (mediaType, bytes) => kindOf(mediaType, bytes) === 'text',
  mediaType: (stated) => stated ?? 'text/plain',
  parse: (bytes, header) => readPage(bytes, 'text', header),
  text: ({ bytes, charset }) => stringOf(plainText(asUtf8(bytes, charset))),
  markdown: async (document) => sourceOf(document),
};

/** The first that accepts a body reads it. */
const READERS: readonly DocumentReader[] = [htmlReader, textReader];

export const readerFor = (mediaType: string | null, bytes: Buffer): DocumentReader | undefined =>
  READERS.find((reader) => reader.accepts(mediaType, bytes));
