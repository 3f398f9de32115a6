// Turns a body, or the description of a media file, into what the index holds of it.
import { createHash } from 'node:crypto';
import type { BodyTask, DecodedBody } from '../../feature-support/body-tasks/task.ts';
import { asUtf8 } from '../../parse/charset.ts';
import { type Document as Body, type DocumentReader, htmlReader } from '../../parse/document-readers.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import { separateRuby } from '../../parse/ruby.ts';
import type { Sql } from '../../store/database.ts';
import { type Document, WORDS_VERSION, wordIndexOf } from './tables/entries.ts';
import type { Corpus, Texts } from './tables/word-index.ts';

/** Of a page's text, this many characters are indexed. It bounds how long one page can keep a worker busy. */
const MAX_TEXT_LENGTH = 2_000_000;
const TOO_LONG = `text past the first ${MAX_TEXT_LENGTH.toLocaleString('en')} characters is not searched`;
const TOO_VARIED = 'it has more words than PostgreSQL can index for one page, so its end is not searched';

/** All that a document is made from, but for a page's text. */
export interface DocumentSource extends Pick<Sql, 'dialect'> {
  corpus: Corpus;
  hostname: string;
  hash: string;
  texts: Texts;
  keepsText: boolean;
}

async function wholeText(reader: DocumentReader, document: Body, onLimit?: OnLimit): Promise<string> {
  const ruby = reader === htmlReader ? separateRuby(asUtf8(document.bytes, document.charset)) : null;
  if (!ruby) return reader.text(document, onLimit);
  return [ruby.base, ruby.readings].map((bytes) => htmlReader.text({ bytes, charset: 'utf-8' })).join('\n');
}

export async function textOf({ reader, document }: DecodedBody, onLimit?: OnLimit): Promise<string> {
  const text = reader ? await wholeText(reader, document, onLimit) : '';
  if (text.length > MAX_TEXT_LENGTH) onLimit?.(TOO_LONG);
  return text.slice(0, MAX_TEXT_LENGTH);
}

export function documentOf(source: DocumentSource, onLimit: OnLimit, isRead = true): Document {
  const { corpus, hostname, hash, texts } = source;
  const digest = createHash('sha256').update(JSON.stringify([corpus, hostname, hash, texts, isRead]));
  return {
    corpus,
    digest: WORDS_VERSION + digest.digest('base64url').slice(0, 22),
    hash,
    unread: isRead ? null : hash,
    keptText: isRead && source.keepsText ? texts.text : null,
    words: wordIndexOf(source).wordsOf(hostname, texts, () => onLimit(TOO_VARIED)),
  };
}

export const task: BodyTask<DocumentSource, Document> = {
  module: 'search/document-task',
  run: async (body, source, onLimit) =>
    documentOf({ ...source, texts: { ...source.texts, text: await textOf(body, onLimit) } }, onLimit),
};
