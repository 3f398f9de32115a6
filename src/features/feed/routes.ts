import { z } from '@hono/zod-openapi';
import type { Crawl } from '../../feature-support/crawl.ts';
import { gives, listOf, type RouteDeps, routesTagged, takesQuery } from '../../feature-support/routes/describe.ts';
import { limit, markdownShape, text } from '../../feature-support/routes/input.ts';
import { maybeText, moment, PageRecord, Purpose } from '../../feature-support/routes/records.ts';
import type { ChangePage, ChangesOptions } from './types.ts';

const Chunk = z
  .object({ id: z.string(), url: z.string(), title: maybeText, headings: z.array(z.string()), markdown: z.string() })
  .openapi('Chunk');

const Change = z
  .object({
    ...PageRecord.shape,
    change: z.enum(['added', 'changed', 'removed']),
    cursor: z.int(),
    version: z.int(),
    at: moment,
    text: maybeText.optional(),
    html: maybeText.optional(),
    markdown: maybeText.optional(),
    chunks: z.array(Chunk).nullable().optional().describe('All that the page now has'),
    removedChunkIds: z.array(z.string()).nullable().optional().describe('Those that it no longer has; null if unknown'),
  })
  .openapi('Change');

const route = routesTagged('History');

const feed = route('get', '/v1/feed', {
  operationId: 'readFeed',
  summary: 'Added, changed and removed pages, in order',
  request: takesQuery({
    cursor: text(20).optional().describe('The "next" of the page before, or "latest" to skip what has been'),
    limit: limit(100),
    purpose: Purpose.optional().describe('Leave out pages whose site refuses this use'),
    with: z.enum(['text', 'html', 'markdown', 'chunks']).optional().describe('Add this to each of them'),
    chunkSize: text(20).optional().describe('The most characters in a chunk; by default 2000'),
    ...markdownShape,
  }),
  responses: gives(
    'One page of changes',
    listOf(Change).extend({
      next: z.string().describe('The feed never ends: keep this, and ask with it later'),
      more: z.boolean().describe('Whether the next page has anything yet'),
    }),
  ),
});

/** A page of the feed is built in memory, and a body may be megabytes. */
const MOST_CHANGES_WITH_BODIES = 25;
const FULL_AT_CHARACTERS = 10_000_000;

/** Reads one change at a time, so that large bodies end the page early and other requests are served in between. */
async function changesWithBodies(crawl: Crawl, query: ChangesOptions & { limit: number }): Promise<ChangePage> {
  const changes: ChangePage['changes'] = [];
  let { after } = query;
  let characters = 0;
  for (;;) {
    const page = await crawl.changes({ ...query, after, limit: 1 });
    for (const change of page.changes) {
      characters += JSON.stringify(change).length;
      changes.push(change);
    }
    const isFull =
      changes.length >= Math.min(query.limit, MOST_CHANGES_WITH_BODIES) || characters >= FULL_AT_CHARACTERS;
    if (isFull || !page.more) return { ...page, changes };
    after = page.cursor;
    await new Promise(setImmediate);
  }
}

export function mountRoutes({ app, crawl, stopping, inPageQueue }: RouteDeps): void {
  app.use(feed.path, (c, next) => (c.req.query('with') ? inPageQueue(c, next) : next()));
  app.openapi(feed, async (c) => {
    const { cursor: after, ...query } = c.req.valid('query');
    const { changes, cursor, more } = await (query.with
      ? changesWithBodies(crawl, { ...query, after, pageProcessSignal: AbortSignal.any([stopping, c.req.raw.signal]) })
      : crawl.changes({ ...query, after }));
    return c.json({ items: changes, next: String(cursor), more }, 200);
  });
}
