import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi';
import type { Crawl } from '../../library/crawl.ts';
import { limit, text, url, version } from '../schemas/input.ts';
import { maybeText, moment, PageRecord } from '../schemas/records.ts';
import { gives, givesFile, listOf, takesQuery } from './describe.ts';
import { knownPage } from './pages.ts';

const tags = ['History'];

const { contentType, charset, size, title, description, language, canonical, data } = PageRecord.shape;

const Version = z
  .object({
    url: z.string(),
    version: z.int(),
    current: z.boolean(),
    changedAt: moment,
    endedAt: moment.nullable(),
    endedBy: z.enum(['changed', 'removed']).nullable(),
    contentHash: z.string(),
    ...{ contentType, charset, size, title, description, language, canonical, data },
    archivedIn: maybeText,
  })
  .openapi('Version');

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
  })
  .openapi('Change');

const versions = createRoute({
  method: 'get',
  path: '/v1/versions',
  operationId: 'listVersions',
  summary: "A URL's versions",
  tags,
  request: takesQuery({ url }),
  responses: gives('Oldest first', listOf(Version)),
});

const diff = createRoute({
  method: 'get',
  path: '/v1/diff',
  operationId: 'getDiff',
  summary: 'How the visible text changed between two versions; by default the last two',
  tags,
  request: takesQuery({ url, from: version.optional(), to: version.optional() }),
  responses: gives(
    'A unified diff',
    z.object({ url: z.string(), from: z.union([Version, z.null()]), to: Version, diff: z.string() }),
  ),
});

const content = createRoute({
  method: 'get',
  path: '/v1/content',
  operationId: 'getContent',
  summary: 'A stored body, always as plain text, so that no browser runs it',
  tags,
  request: takesQuery({
    url,
    version: version.optional().describe('By default the current one'),
    as: z.enum(['source', 'text']).default('source').describe('The decoded source, or the visible text'),
  }),
  responses: givesFile('In UTF-8', 'text/plain'),
});

const feed = createRoute({
  method: 'get',
  path: '/v1/feed',
  operationId: 'readFeed',
  summary: 'Added, changed and removed pages, in order',
  tags,
  request: takesQuery({
    cursor: text(20).optional().describe('The "next" of the page before, or "latest" to skip what has been'),
    limit: limit(100),
    with: z.enum(['text', 'html', 'markdown']).optional().describe('Add this to each of them'),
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

export function historyRoutes(app: OpenAPIHono, crawl: Crawl): void {
  app.openapi(versions, async (c) => c.json({ items: await crawl.history(c.req.valid('query').url) }, 200));
  app.openapi(diff, async (c) => {
    const { url, ...range } = c.req.valid('query');
    return c.json(await crawl.diff(url, range), 200);
  });
  app.openapi(content, async (c) => {
    const { url, version, as } = c.req.valid('query');
    const page = await (version === undefined ? knownPage(crawl, url) : crawl.pageAt(url, version));
    return c.text(await (as === 'text' ? page.text() : page.html()), 200);
  });
  app.openapi(feed, async (c) => {
    const { cursor: after, ...query } = c.req.valid('query');
    const limit = query.with ? Math.min(query.limit, MOST_CHANGES_WITH_BODIES) : query.limit;
    const { changes, cursor, more } = await crawl.changes({ ...query, after, limit });
    return c.json({ items: changes, next: String(cursor), more }, 200);
  });
}
