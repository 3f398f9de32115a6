import { createHash } from 'node:crypto';
import { mediaTypeOf } from '../../core/content-type.ts';
import { codeOf } from '../../core/errors.ts';
import { readAhead } from '../../core/read-ahead.ts';
import { type CrawlContext, contributionOf } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { asUtf8 } from '../../parse/charset.ts';
import { type Document as Body, type DocumentReader, htmlReader, readerFor } from '../../parse/document-readers.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import { separateRuby } from '../../parse/ruby.ts';
import type { Sql } from '../../store/database.ts';
import { byKey } from '../../store/maintenance/batches.ts';
import { type BodySource, decodedBody, readResponse } from '../../store/read/bodies.ts';
import { hostnameIn } from '../../store/read/records.ts';
import { idOf, type UrlKey } from '../../store/read/url-keys.ts';
import { urlSql } from '../../store/short-urls.ts';
import type { SearchableMedia } from './index.ts';
import { type Document, type Entry, WORDS_VERSION, wordIndexOf } from './tables/entries.ts';
import type { IndexTask } from './tables/queue.ts';
import type { Corpus, Texts } from './tables/word-index.ts';

/** Of a page's text, this many characters are indexed. It bounds how long one page can keep a worker busy. */
const MAX_TEXT_LENGTH = 2_000_000;
const TOO_LONG = `text past the first ${MAX_TEXT_LENGTH.toLocaleString('en')} characters is not searched`;
const TOO_VARIED = 'it has more words than PostgreSQL can index for one page, so its end is not searched';

/** Where the text of a document comes from: a page's body, or a description of a media file. */
export type TextSource = BodySource & { media: SearchableMedia | undefined };

export async function textSourceOf(context: CrawlContext): Promise<TextSource> {
  return { ...(await bodySourceOf(context)), media: await contributionOf(context, 'searchableMedia')?.() };
}

/** A URL that has content. */
export interface Source extends UrlKey {
  url: string;
  kind: string;
  hash: string;
  size: number;
  contentType: string | null;
  charset: string | null;
  title: string | null;
  description: string | null;
  /** The key of the original among its duplicates and near-duplicates, which may be its own. */
  family: string;
}

/** Whether it is a page whose body is not text, as a PDF's is not. */
export const isBinary = ({ kind, charset }: Source): boolean => kind !== 'media' && charset === null;

export const SOURCE_COLUMNS = `u.host, u.key, ${urlSql('u')} AS url, u.kind, u.content_hash AS hash, u.size,
  u.content_type AS "contentType", u.charset, u.title, u.description, coalesce(u.duplicate_key, u.key) AS family`;

const SOURCES = byKey(
  `SELECT ${SOURCE_COLUMNS} FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key AND u.content_hash IS NOT NULL
     AND u.kind <> 'asset'`,
);

/** Null if the body is missing or damaged. An unavailable store is an error, so that the caller retries. */
export async function readBody(bodies: BodySource, hash: string): Promise<Buffer | null> {
  try {
    return decodedBody(await readResponse(bodies, hash));
  } catch (error) {
    if (codeOf(error) === 'body-unreadable') return null;
    throw error;
  }
}

async function textOf(reader: DocumentReader, document: Body, onLimit?: OnLimit): Promise<string> {
  const ruby = reader === htmlReader ? separateRuby(asUtf8(document.bytes, document.charset)) : null;
  if (!ruby) return reader.text(document, onLimit);
  return [ruby.base, ruby.readings].map((bytes) => htmlReader.text({ bytes, charset: 'utf-8' })).join('\n');
}

export async function readText(bodies: BodySource, source: Source, onLimit?: OnLimit): Promise<string | null> {
  const { hash, contentType, charset } = source;
  const body = await readBody(bodies, hash);
  if (body === null) return null;
  const reader = readerFor(mediaTypeOf(contentType), body);
  const text = reader ? await textOf(reader, { bytes: body, charset: charset ?? 'utf-8' }, onLimit) : '';
  if (text.length > MAX_TEXT_LENGTH) onLimit?.(TOO_LONG);
  return text.slice(0, MAX_TEXT_LENGTH);
}

function documentOf(sql: Sql, corpus: Corpus, source: Source, texts: Texts, onLimit: OnLimit, isRead = true): Document {
  const { url, hash } = source;
  const hostname = hostnameIn(url);
  const digest = createHash('sha256').update(JSON.stringify([corpus, hostname, hash, texts, isRead]));
  return {
    corpus,
    digest: WORDS_VERSION + digest.digest('base64url').slice(0, 22),
    hash,
    unread: isRead ? null : hash,
    keptText: isRead && isBinary(source) ? texts.text : null,
    words: wordIndexOf(sql).wordsOf(hostname, texts, () => onLimit(TOO_VARIED)),
  };
}

/** What the index should hold for each of these URLs, as they stand now. */
export async function* readEntries(
  bodies: TextSource,
  tasks: readonly IndexTask[],
  limitsOf: (url: string) => OnLimit,
): AsyncGenerator<Entry> {
  const { sql } = bodies;
  const found = await sql.bulk<UrlKey, Source>(SOURCES, tasks);
  const sources = new Map(found.map((source) => [idOf(source), source]));
  const files = found.filter(({ kind }) => kind === 'media');
  const media = await bodies.media?.describe(sql, files);
  const jobs = tasks.map((task) => {
    const source = sources.get(idOf(task));
    return { task, source, size: source?.size ?? 0 };
  });
  const reads = readAhead(jobs, async ({ task, source }) => {
    const text = source && source.kind !== 'media' ? await readText(bodies, source, limitsOf(source.url)) : null;
    return { task, source, text };
  });
  for await (const { task, source, text } of reads) {
    if (!source || source.kind === 'media') {
      const texts = media?.get(task.key)?.texts;
      yield {
        ...task,
        document: source && texts ? documentOf(sql, 'media', source, texts, limitsOf(source.url)) : null,
      };
    } else {
      const texts = { title: source.title ?? '', description: source.description ?? '', text: text ?? '' };
      yield { ...task, document: documentOf(sql, 'pages', source, texts, limitsOf(source.url), text !== null) };
    }
  }
}
