import { TreadlightError } from '../../core/errors.ts';
import type { CrawlContext } from '../../feature-support/context.ts';
import type { Feature } from '../../feature-support/feature.ts';
import { bodySourceOf } from '../../feature-support/pages.ts';
import { withBody } from '../../store/read/bodies.ts';
import { listMedia, streamMedia } from './list.ts';
import { readMediaQueue } from './tables/queue-state.ts';
import type { MediaApi, MediaBody } from './types.ts';

export type * from './types.ts';

const ORIGINAL = `SELECT f.hash, f.type, u.size FROM media_files f, urls u
  WHERE f.hash = ? AND u.content_hash = f.hash AND u.kind = 'media' AND u.content_hash IS NOT NULL LIMIT 1`;
const RENDITION = 'SELECT content_hash AS hash, type, size FROM renditions WHERE hash = ? AND name = ?';

async function openMedia(context: CrawlContext, contentHash: string, rendition?: string): Promise<MediaBody> {
  const source = await bodySourceOf(context);
  const names = rendition === undefined ? [contentHash] : [contentHash, rendition];
  const file = names.every((name) => /^[\w.-]+$/.test(name))
    ? await source.sql.get<{ hash: string; type: string; size: number }>(names[1] ? RENDITION : ORIGINAL, names)
    : undefined;
  if (!file) {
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
