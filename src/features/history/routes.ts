import { z } from '@hono/zod-openapi';
import { invalidUsage } from '../../core/errors.ts';
import { shapesMarkdown } from '../../core/page-content.ts';
import {
  gives,
  givesFile,
  listOf,
  type RouteDeps,
  routesTagged,
  takesQuery,
} from '../../feature-support/routes/describe.ts';
import { markdownShape, url, version, yesOrNo } from '../../feature-support/routes/input.ts';
import { marks, maybeText, moment, PageRecord } from '../../feature-support/routes/records.ts';
import { knownPage, markdownApart } from '../inspect/index.ts';

const route = routesTagged('History');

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

export const versions = route('get', '/v1/versions', {
  operationId: 'listVersions',
  summary: "A URL's versions",
  request: takesQuery({ url }),
  responses: gives('Oldest first', listOf(Version)),
});

export const diff = route('get', '/v1/diff', {
  operationId: 'getDiff',
  summary: 'How the visible text changed between two versions; by default the last two',
  request: takesQuery({
    url,
    from: version.optional(),
    to: version.optional(),
    marks: yesOrNo.optional().describe('Say which words changed'),
  }),
  responses: gives(
    'A unified diff',
    z.object({
      url: z.string(),
      from: z.union([Version, z.null()]),
      to: Version,
      diff: z.string(),
      otherChanges: z.array(z.string()).describe('When the text is the same, what differs instead'),
      marks: marks.optional(),
    }),
  ),
});

export const content = route('get', '/v1/content', {
  operationId: 'getContent',
  summary: 'A stored body, always as plain text, so that no browser runs it',
  request: takesQuery({
    url,
    version: version.optional().describe('By default the current one'),
    as: z
      .enum(['source', 'text', 'markdown'])
      .default('source')
      .describe('The decoded source, the visible text, or the main content'),
    ...markdownShape,
  }),
  responses: givesFile('In UTF-8', 'text/plain'),
});

export function mountRoutes({ app, crawl, stopping, inPageQueue }: RouteDeps): void {
  for (const { path } of [diff, content]) app.use(path, inPageQueue);
  app.openapi(versions, async (c) => c.json({ items: await crawl.history(c.req.valid('query').url) }, 200));
  app.openapi(diff, async (c) => {
    const { url, ...range } = c.req.valid('query');
    return c.json(await crawl.diff(url, range), 200);
  });
  app.openapi(content, async (c) => {
    const { url, version, as, ...shape } = c.req.valid('query');
    if (as !== 'markdown' && shapesMarkdown(shape))
      throw invalidUsage('content, omit and linkTargets need as=markdown.');
    const page = await (version === undefined ? knownPage(crawl, url) : crawl.pageAt(url, version));
    if (as === 'markdown')
      return c.text(await markdownApart(page, AbortSignal.any([stopping, c.req.raw.signal]), shape), 200);
    return c.text(await (as === 'text' ? page.text() : page.html()), 200);
  });
}
