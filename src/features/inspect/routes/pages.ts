import { z } from '@hono/zod-openapi';
import {
  gives,
  listOf,
  pageOf,
  type RouteDeps,
  routesTagged,
  takesBody,
  takesQuery,
} from '../../../feature-support/routes/describe.ts';
import { host, limit, paging, url } from '../../../feature-support/routes/input.ts';
import { Problem } from '../../../feature-support/routes/problems.ts';
import {
  DelayCause,
  maybeInt,
  maybeText,
  moment,
  Outcome,
  PageRecord,
  Purpose,
  recordFilter,
  ruleDetail,
} from '../../../feature-support/routes/records.ts';
import { knownPage } from '../known-page.ts';

const route = routesTagged('Pages');

export const pages = route('get', '/v1/pages', {
  operationId: 'listPages',
  summary: 'Records, grouped by host',
  request: takesQuery({
    ...recordFilter,
    sort: z
      .enum(['url', 'depth', 'size', 'fetched'])
      .optional()
      .describe('It applies if the host, or else the store, has at most 50,000 URLs'),
    order: z.enum(['asc', 'desc']).optional(),
    ...paging,
  }),
  responses: gives(
    'One page of them, which may be short or empty before the end',
    pageOf(PageRecord).extend({
      total: z.int().optional().describe('Of all its pages. It is there when the list is sorted'),
    }),
  ),
});

export const latest = route('get', '/v1/pages/latest', {
  operationId: 'listLatestPages',
  summary: 'The URLs whose content was added, changed or removed last',
  request: takesQuery({ limit: limit(20) }),
  responses: gives('Newest first', listOf(PageRecord)),
});

const page = route('get', '/v1/page', {
  operationId: 'getPage',
  summary: "One URL's record",
  request: takesQuery({ url }),
  responses: gives('Its record', PageRecord),
});

const Attempt = z
  .object({
    url: z.string(),
    cycle: maybeText,
    worker: z.string(),
    startedAt: moment.nullable(),
    durationMs: z.number(),
    sent: z.boolean().describe('False when nothing reached the site'),
    status: maybeInt,
    error: maybeText,
    bytes: z.int(),
  })
  .openapi('Attempt');

const Load = z
  .object({
    url: z.string(),
    method: z.string().optional().describe('Left out for GET'),
    status: z.int().optional(),
    refused: z.string().optional().describe('Why it got no reply'),
    detail: z.string().optional(),
    cached: z.boolean().optional().describe('True when the reply had been fetched for another page'),
  })
  .openapi('Load');

const Explanation = z
  .object({
    url: z.string(),
    outcome: Outcome.nullable().describe('Null for a URL that the store does not know'),
    reason: maybeText,
    detail: ruleDetail,
    depth: maybeInt,
    foundOn: maybeText,
    path: z.array(z.string()).describe('The pages that led here, from the seed on'),
    redirects: z.array(z.string()),
    attempts: z.array(Attempt),
    robotsAttempts: z.array(Attempt),
    robotsTruncated: z.literal(true).optional(),
    robotsFetchedAt: moment.optional().describe('When the copy of robots.txt that refuses it was fetched'),
    optOuts: z
      .array(z.object({ purposes: z.array(Purpose), source: z.string() }))
      .optional()
      .describe('The lines that refuse a use of it'),
    tdmrepFailure: z.string().optional(),
    loads: z.array(Load).optional().describe('What it asked for when it was last rendered'),
    host: z
      .object({
        name: z.string(),
        delayMs: z.int(),
        delayCause: DelayCause,
        deferred: maybeText,
        detail: maybeText,
        retryAt: moment.nullable(),
      })
      .nullable(),
    record: z.union([PageRecord, z.null()]),
  })
  .openapi('Explanation');

export const why = route('get', '/v1/why', {
  operationId: 'explainUrl',
  summary: 'How a URL was found, every attempt, and the rule that decided',
  request: takesQuery({ url }),
  responses: gives('Its story; an unknown URL has one too', Explanation),
});

const Refused = z.object({
  host: z.string(),
  urls: z.int(),
  reason: z.string(),
  detail: z.string(),
  until: moment.nullable().describe("When the site's pause ends; null for a block"),
});

export const dead = route('get', '/v1/dead-letters', {
  operationId: 'listDeadLetters',
  summary: 'URLs whose retries ran out',
  description: 'Media that could not be processed come after them.',
  request: takesQuery({ host: host.optional(), ...paging }),
  responses: gives('One page of them', pageOf(PageRecord)),
});

export const retry = route('post', '/v1/dead-letters/retry', {
  operationId: 'retryDeadLetters',
  summary: "Queue dead letters again: one URL, a host's, or with {} all of them",
  request: takesBody(
    {
      url: url.optional(),
      host: host.optional(),
      once: z
        .boolean()
        .default(false)
        .describe('Give each a single try, and leave it dead if it is blocked or must wait long'),
    },
    false,
  ),
  responses: gives(
    'How many were queued',
    z.object({
      queued: z.int(),
      refused: z.array(Refused).optional().describe('Those that stay dead, by host and cause'),
    }),
  ),
});

export function mountPageRoutes({ app, crawl, cache }: RouteDeps): void {
  app.use(retry.path, cache.forgetAfterChange);
  app.openapi(pages, async (c) => c.json(await crawl.listRecords(c.req.valid('query')), 200));
  app.openapi(latest, async (c) => c.json({ items: await crawl.latestRecords(c.req.valid('query')) }, 200));
  app.openapi(page, async (c) => c.json(await knownPage(crawl, c.req.valid('query').url), 200));
  app.openapi(why, async (c) => c.json(await crawl.why(c.req.valid('query').url), 200));
  app.openapi(dead, async (c) => c.json(await crawl.listDeadLetters(c.req.valid('query')), 200));
  app.openapi(retry, async (c) => {
    const which = c.req.valid('json');
    if (which.url && which.host) throw new Problem(400, 'invalid-request', 'Give url or host, not both.');
    return c.json(await crawl.retryDeadLetters(which), 200);
  });
}
