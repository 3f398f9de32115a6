import { Readable } from 'node:stream';
import { z } from '@hono/zod-openapi';
import {
  gives,
  pageOf,
  REFUSALS,
  type RouteDeps,
  routesTagged,
  takesQuery,
} from '../../feature-support/routes/describe.ts';
import { host, paging, text, url, yesOrNo } from '../../feature-support/routes/input.ts';
import { Problem } from '../../feature-support/routes/problems.ts';
import { maybeInt, maybeText, moment } from '../../feature-support/routes/records.ts';
import { MEDIA_KINDS, MEDIA_STATES } from './types.ts';

const route = routesTagged('Media');

const Kind = z.enum(MEDIA_KINDS);
const State = z.enum(MEDIA_STATES);
const frameRate = z.number().nullable();

const MediaItem = z
  .object({
    url: z.string(),
    host: z.string(),
    kind: Kind,
    type: z.string().describe('Taken from the bytes'),
    extension: z.string(),
    size: z.int(),
    contentHash: z.string(),
    duplicateOf: maybeText,
    fetchedAt: moment.nullable(),
    alt: maybeText,
    caption: maybeText,
    pages: z.array(z.object({ url: z.string(), alt: maybeText, caption: maybeText })),
    width: maybeInt,
    height: maybeInt,
    duration: z.number().nullable(),
    frameRate,
    state: State,
    reason: maybeText,
    detail: maybeText,
    renditions: z.array(
      z.object({ name: z.string(), type: z.string(), size: z.int(), width: z.int(), height: z.int(), frameRate }),
    ),
  })
  .openapi('MediaItem');

export const list = route('get', '/v1/media', {
  operationId: 'listMedia',
  summary: 'Images, video and audio, with their renditions',
  request: takesQuery({
    host: host.optional(),
    kind: Kind.optional(),
    state: State.optional(),
    unique: yesOrNo.optional().describe('One URL for each distinct file'),
    ...paging,
  }),
  responses: gives('One page of them', pageOf(MediaItem)),
});

export const item = route('get', '/v1/media/item', {
  operationId: 'getMediaItem',
  summary: 'One media URL, with its renditions and the pages that use it',
  request: takesQuery({ url }),
  responses: gives('Its item', MediaItem),
});

export const file = route('get', '/v1/media/file', {
  operationId: 'getMediaFile',
  summary: 'A rendition; or the original, which is only ever a download',
  request: takesQuery({
    hash: z.string().regex(/^[\da-f]{64}$/, 'Must be the contentHash of a media item'),
    rendition: text(100).optional().describe('The name of one of its renditions'),
  }),
  responses: {
    200: { description: 'Its bytes', content: { '*/*': { schema: { type: 'string', format: 'binary' } } } },
    ...REFUSALS,
  },
});

// An original is what a site sent, and may be an SVG with scripts. Renditions are our own WebP, JPEG and MP4.
const AS_DOWNLOAD = { 'content-type': 'application/octet-stream', 'content-disposition': 'attachment' };

export function mountRoutes({ app, crawl }: RouteDeps): void {
  app.openapi(list, async (c) => c.json(await crawl.listMedia(c.req.valid('query')), 200));
  app.openapi(item, async (c) => {
    const found = await crawl.mediaItem(c.req.valid('query').url);
    if (found) return c.json(found, 200);
    throw new Problem(404, 'not-found', 'That URL has no media file. /v1/why gives the reason.');
  });
  app.openapi(file, async (c) => {
    const { hash, rendition } = c.req.valid('query');
    const { type, size, body } = await crawl.openMedia(hash, rendition);
    const headers = { 'content-length': String(size), ...(rendition ? { 'content-type': type } : AS_DOWNLOAD) };
    if (c.req.method === 'HEAD') body.destroy();
    return new Response(body.destroyed ? null : Readable.toWeb(body), { headers });
  });
}
