import { z } from '@hono/zod-openapi';
import {
  gives,
  pageOf,
  problem,
  type RouteDeps,
  routesTagged,
  takesQuery,
} from '../../feature-support/routes/describe.ts';
import { host, paging } from '../../feature-support/routes/input.ts';
import { maybeInt, maybeText, Outcome } from '../../feature-support/routes/records.ts';

const route = routesTagged('Pages');

const Link = z
  .object({
    from: z.string(),
    to: z.string(),
    text: maybeText,
    kind: z.enum(['link', 'asset', 'canonical', 'sitemap']),
    outcome: Outcome.nullable().describe('With reason and status: that of the URL where the redirects end'),
    reason: maybeText,
    status: maybeInt,
    finalUrl: maybeText,
    broken: z.boolean(),
  })
  .openapi('Link');

export const broken = route('get', '/v1/broken-links', {
  operationId: 'listBrokenLinks',
  summary: 'Links and assets of stored pages that fail or cannot be reached',
  request: takesQuery({ host: host.optional().describe('Only links on the pages of this host'), ...paging }),
  responses: {
    ...gives(
      'One page of them, which may be short or empty before the end',
      pageOf(Link).extend({
        pages: z.int().describe('Stored pages that were read for this answer'),
        unchecked: z.int().describe('Their links that were never requested, and so may be broken too'),
      }),
    ),
    503: problem('Too many requests wait'),
  },
});

export function mountRoutes({ app, crawl, inPageQueue }: RouteDeps): void {
  app.use(broken.path, inPageQueue);
  app.openapi(broken, async (c) => c.json(await crawl.listBrokenLinks(c.req.valid('query')), 200));
}
