import { codeOf } from '../../core/errors.ts';
import type { RawResponse } from '../../core/response.ts';
import { type MapOptions, mapBodies } from '../../feature-support/body-tasks/map-bodies.ts';
import { decode, type RunTask } from '../../feature-support/body-tasks/task.ts';
import { type CrawlContext, contributionOf } from '../../feature-support/context.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { OnLimit } from '../../parse/dom/walk-html.ts';
import type { Sql } from '../../store/database.ts';
import { byKey } from '../../store/maintenance/batches.ts';
import { type BodySource, readResponse } from '../../store/read/bodies.ts';
import { hostnameIn } from '../../store/read/records.ts';
import { idOf, type UrlKey } from '../../store/read/url-keys.ts';
import { urlSql } from '../../store/short-urls.ts';
import { type DocumentSource, documentOf, task as documentTask, textOf } from './document-task.ts';
import type { SearchableMedia } from './index.ts';
import type { Document, Entry } from './tables/entries.ts';
import type { IndexTask } from './tables/queue.ts';
import type { Texts } from './tables/word-index.ts';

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

/** Those of these URLs that have content. */
export const sourcesOf = (sql: Sql, urls: readonly UrlKey[]): Promise<Source[]> => sql.bulk(SOURCES, urls);

/** Null if the body is missing or damaged. An unavailable store is an error, so that the caller retries. */
export async function readBody(bodies: BodySource, hash: string): Promise<RawResponse | null> {
  try {
    return await readResponse(bodies, hash);
  } catch (error) {
    if (codeOf(error) === 'body-unreadable') return null;
    throw error;
  }
}

export async function readText(bodies: BodySource, { hash, contentType, charset }: Source): Promise<string | null> {
  const response = await readBody(bodies, hash);
  return response && textOf(decode({ response, contentType, charset }));
}

interface Job {
  task: IndexTask;
  /** Undefined if the URL has no content. */
  source: Source | undefined;
  mediaTexts: Texts | undefined;
  size: number;
}

async function* jobsOf({ sql, media }: TextSource, batches: Batches): AsyncGenerator<Job> {
  for await (const tasks of batches) {
    const found = await sourcesOf(sql, tasks);
    const sources = new Map(found.map((source) => [idOf(source), source]));
    const files = found.filter(({ kind }) => kind === 'media');
    const described = await media?.describe(sql, files);
    for (const task of tasks) {
      const source = sources.get(idOf(task));
      const size = source && source.kind !== 'media' ? source.size : 0;
      yield { task, source, mediaTexts: described?.get(task.key)?.texts, size };
    }
  }
}

async function readDocument(
  bodies: BodySource,
  source: Source,
  mediaTexts: Texts | undefined,
  run: RunTask,
  onLimit: OnLimit,
): Promise<Document | null> {
  const { url, hash, contentType, charset } = source;
  const common = { dialect: bodies.sql.dialect, hostname: hostnameIn(url), hash, keepsText: isBinary(source) };
  if (source.kind === 'media') {
    return mediaTexts ? documentOf({ ...common, corpus: 'media', texts: mediaTexts }, onLimit) : null;
  }
  const texts = { title: source.title ?? '', description: source.description ?? '', text: '' };
  const page: DocumentSource = { ...common, corpus: 'pages', texts };
  const response = await readBody(bodies, hash);
  if (!response) return documentOf(page, onLimit, false);
  return run(documentTask, { response, contentType, charset }, page, onLimit);
}

export type Batches = AsyncIterable<IndexTask[]> | Iterable<IndexTask[]>;

/** What the index should hold for each of these URLs, as they stand now. */
export async function* readEntries(
  context: CrawlContext,
  batches: Batches,
  limitsOf: (url: string) => OnLimit,
  options: MapOptions,
): AsyncGenerator<Entry> {
  const bodies = await textSourceOf(context);
  const read = async ({ task, source, mediaTexts }: Job, run: RunTask): Promise<Entry> => ({
    ...task,
    document: source ? await readDocument(bodies, source, mediaTexts, run, limitsOf(source.url)) : null,
  });
  yield* mapBodies(context, jobsOf(bodies, batches), read, options);
}
