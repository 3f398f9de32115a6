import { z } from '@hono/zod-openapi';
import { gives, pageOf, type RouteDeps, routesTagged, takesQuery } from '../../feature-support/routes/describe.ts';
import { host, limit, text, yesOrNo } from '../../feature-support/routes/input.ts';
import { marks, maybeText } from '../../feature-support/routes/records.ts';

const route = routesTagged('Pages');

const Result = z.object({
  url: z.string(),
  title: maybeText,
  snippet: z.string(),
  marks: z.object({ title: marks, snippet: marks }).optional(),
});

export const search = route('get', '/v1/search', {
  operationId: 'search',
  summary: 'Full-text search',
  request: takesQuery({
    q: text(1000).describe('A page must hold every word. Double quotes make a phrase'),
    host: host.optional(),
    in: z.enum(['pages', 'media']).optional(),
    marks: yesOrNo.optional().describe('Say where each title and snippet matches'),
    limit: limit(20, 100),
    cursor: z
      .string()
      .regex(/^\d{1,5}$/, 'Must be the "next" of the page before')
      .optional(),
  }),
  responses: gives('Best first', pageOf(Result)),
});

export function mountRoutes({ app, crawl, stopping }: RouteDeps): void {
  app.openapi(search, async (c) => {
    const { q, cursor, limit, ...options } = c.req.valid('query');
    const offset = Number(cursor ?? 0);
    const signal = AbortSignal.any([stopping, c.req.raw.signal]);
    const found = await crawl.search(q, { ...options, limit: limit + 1, offset, signal });
    return c.json({ items: found.slice(0, limit), next: found.length > limit ? String(offset + limit) : null }, 200);
  });
}
