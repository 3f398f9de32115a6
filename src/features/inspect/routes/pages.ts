import { createRoute, z } from '@hono/zod-openapi';
import type { Page } from '../../../core/record.ts';
import type { Crawl } from '../../../feature-support/crawl.ts';
import type { RouteDeps } from '../../../feature-support/routes/describe.ts';
import { gives, listOf, pageOf, takesBody, takesQuery } from '../../../feature-support/routes/describe.ts';
import { host, limit, paging, text, time, url, yesOrNo } from '../../../feature-support/routes/input.ts';
import { Problem } from '../../../feature-support/routes/problems.ts';
import { Explanation, maybeText, Outcome, PageRecord } from '../../../feature-support/routes/records.ts';

const tags = ['Pages'];

export const pages = createRoute({
  method: 'get',
  path: '/v1/pages',
  operationId: 'listPages',
  summary: 'Records, grouped by host',
  tags,
  request: takesQuery({
    host: host.optional(),
    outcome: Outcome.optional(),
    all: yesOrNo.optional().describe('Every known URL, and not only pages that have content'),
    unique: yesOrNo.optional().describe('Leave out duplicates'),
    since: time.optional(),
    until: time.optional(),
    cycle: text(500).optional().describe('As they stood in this cycle'),
    ...paging,
  }),
  responses: gives('One page of them, which may be short or empty before the end', pageOf(PageRecord)),
});

export const latest = createRoute({
  method: 'get',
  path: '/v1/pages/latest',
  operationId: 'listLatestPages',
  summary: 'The URLs whose content was added, changed or removed last',
  tags,
  request: takesQuery({ limit: limit(20) }),
  responses: gives('Newest first', listOf(PageRecord)),
});

const page = createRoute({
  method: 'get',
  path: '/v1/page',
  operationId: 'getPage',
  summary: "One URL's record",
  tags,
  request: takesQuery({ url }),
  responses: gives('Its record', PageRecord),
});

export const why = createRoute({
  method: 'get',
  path: '/v1/why',
  operationId: 'explainUrl',
  summary: 'How a URL was found, every attempt, and the rule that decided',
  tags,
  request: takesQuery({ url }),
  responses: gives('Its story; an unknown URL has one too', Explanation),
});

export const search = createRoute({
  method: 'get',
  path: '/v1/search',
  operationId: 'search',
  summary: 'Full-text search',
  tags,
  request: takesQuery({
    q: text(1000).describe('A page must hold every word. Double quotes make a phrase'),
    host: host.optional(),
    in: z.enum(['pages', 'media']).optional(),
    limit: limit(20, 100),
    cursor: z
      .string()
      .regex(/^\d{1,5}$/, 'Must be the "next" of the page before')
      .optional(),
  }),
  responses: gives('Best first', pageOf(z.object({ url: z.string(), title: maybeText, snippet: z.string() }))),
});

export const dead = createRoute({
  method: 'get',
  path: '/v1/dead-letters',
  operationId: 'listDeadLetters',
  summary: 'URLs whose retries ran out',
  tags,
  request: takesQuery({ host: host.optional(), ...paging }),
  responses: gives('One page of them', pageOf(PageRecord)),
});

export const retry = createRoute({
  method: 'post',
  path: '/v1/dead-letters/retry',
  operationId: 'retryDeadLetters',
  summary: "Queue dead letters again: one URL, a host's, or with {} all of them",
  tags,
  request: takesBody({ url: url.optional(), host: host.optional() }, false),
  responses: gives('How many were queued', z.object({ queued: z.int() })),
});

export async function knownPage(crawl: Crawl, url: string): Promise<Page> {
  const found = await crawl.page(url);
  if (found) return found;
  throw new Problem(404, 'not-found', `${url} is not in the store. /v1/why gives the reason.`);
}

export function mountPageRoutes({ app, crawl, stopping }: RouteDeps): void {
  app.openapi(pages, async (c) => c.json(await crawl.listRecords(c.req.valid('query')), 200));
  app.openapi(latest, async (c) => c.json({ items: await crawl.latestRecords(c.req.valid('query')) }, 200));
  app.openapi(page, async (c) => c.json(await knownPage(crawl, c.req.valid('query').url), 200));
  app.openapi(why, async (c) => c.json(await crawl.why(c.req.valid('query').url), 200));
  app.openapi(search, async (c) => {
    const { q, cursor, limit, ...options } = c.req.valid('query');
    const offset = Number(cursor ?? 0);
    const signal = AbortSignal.any([stopping, c.req.raw.signal]);
    const found = await crawl.search(q, { ...options, limit: limit + 1, offset, signal });
    return c.json({ items: found.slice(0, limit), next: found.length > limit ? String(offset + limit) : null }, 200);
  });
  app.openapi(dead, async (c) =>
    c.json(await crawl.listRecords({ ...c.req.valid('query'), all: true, outcome: 'dead' }), 200),
  );
  app.openapi(retry, async (c) => {
    const which = c.req.valid('json');
    if (which.url && which.host) throw new Problem(400, 'invalid-request', 'Give url or host, not both.');
    return c.json({ queued: await crawl.retryDead(which) }, 200);
  });
}
