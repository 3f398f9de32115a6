import { TreadlightError } from '../../core/errors.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import type { Sql } from '../../store/database.ts';
import { withBody } from '../../store/read/bodies.ts';
import { rowByUrl } from '../../store/read/records.ts';
import { listMedia, streamMedia } from './list.ts';
import { mediaByKey } from './read-items.ts';
import { readMediaQueue } from './tables/queue-state.ts';
import type { MediaApi, MediaBody } from './types.ts';

export type * from './types.ts';

type StoredFile = Omit<MediaBody, 'body'> & { hash: string };

const ORIGINAL = 'SELECT hash, type FROM media_files WHERE hash = HASH(?)';
const SIZE =
  "SELECT size FROM urls WHERE content_hash = HASH(?) AND kind = 'media' AND content_hash IS NOT NULL LIMIT 1";
const RENDITION = 'SELECT content_hash AS hash, type, size FROM renditions WHERE hash = HASH(?) AND name = ?';

async function findFile(sql: Sql, hash: string, rendition: string | undefined): Promise<StoredFile | undefined> {
  if (!/^[\da-f]{64}$/.test(hash)) return undefined;
  if (rendition !== undefined) return /^[\w.-]+$/.test(rendition) ? sql.get(RENDITION, [hash, rendition]) : undefined;
  const file = await sql.get<Omit<StoredFile, 'size'>>(ORIGINAL, [hash]);
  const url = file && (await sql.get<{ size: number }>(SIZE, [hash]));
  return url && { ...file, ...url };
}

async function openMedia(context: CrawlContext, contentHash: string, rendition?: string): Promise<MediaBody> {
  const source = await bodySourceOf(context);
  const file = await findFile(source.sql, contentHash, rendition);
  if (!file) {
    const names = rendition === undefined ? [contentHash] : [contentHash, rendition];
    const name = JSON.stringify(names.join('/').slice(0, 200));
    throw new TreadlightError('not-found', `There is no media file ${name}. "media list" shows those that are kept.`);
  }
  const { body } = await withBody(source, file.hash, (store, location) => store.openBody(location));
  return { type: file.type, size: file.size, body };
}

function api(context: CrawlContext): MediaApi {
  return {
    async *media(filter = {}) {
      yield* streamMedia(await context.database(), filter);
    },
    listMedia: async (options = {}) => listMedia(await context.database(), options),
    async mediaItem(url) {
      const sql = await context.database();
      const row = await rowByUrl(sql, url);
      return (await mediaByKey(sql, row ? [row] : []))[0]?.[1] ?? null;
    },
    openMedia: (contentHash, rendition) => openMedia(context, contentHash, rendition),
    mediaQueue: async () => readMediaQueue(await context.database()),
  };
}

declare module '../../feature-support/crawl.ts' {
  interface Crawl extends MediaApi {}
}

declare module '../export/index.ts' {
  interface ExportFormatNames {
    media: true;
  }
}

export const media: Feature<MediaApi> = {
  api,
  commands: {
    media: () => import('./command.ts'),
  },
  routes: () => import('./routes.ts'),
  extension: async () => (await import('./extension.ts')).extension,
  exportFormats: [
    {
      name: 'media',
      output: 'folder',
      takes: [],
      write: async (context, options) => (await import('./export-folder.ts')).exportMedia(context, options),
    },
  ],
  gauges: {
    help: {
      media_backlog: 'Media files that wait for their renditions.',
      media_lag_seconds: 'How long the oldest of those media files has waited.',
    },
    async read(sql) {
      const { queued, processing, waiting, lagSeconds } = await readMediaQueue(sql);
      return { media_backlog: queued + processing + waiting, media_lag_seconds: lagSeconds };
    },
  },
  bodyTables: { derived: 'renditions', writers: 'media_workers' },
  dependentUrls: async () => (await import('./dependent-urls.ts')).dependentUrls,
  processingQueue: async () => (await import('./processing-queue.ts')).processingQueue,
  searchableMedia: async () => (await import('./searchable.ts')).searchableMedia,
  detachCopy: (tx) => tx.run('DELETE FROM media_workers'),
  job: async (context, run) => (await import('./job.ts')).startJob(context, run),
};
