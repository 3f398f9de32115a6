import { createRoute, z } from '@hono/zod-openapi';
import type { RouteDeps } from '../../feature-support/routes/describe.ts';
import { gives, jsonOf, listOf, problem, takesBody } from '../../feature-support/routes/describe.ts';
import { url, urls } from '../../feature-support/routes/input.ts';
import { MAX_WAIT_SECONDS } from '../../feature-support/routes/limits.ts';
import { Problem } from '../../feature-support/routes/problems.ts';
import { maybeText, moment, Outcome, PageRecord } from '../../feature-support/routes/records.ts';
import { inPageProcess } from '../inspect/page-process.ts';

const tags = ['Frontier'];
const verdict = { reason: maybeText, detail: maybeText.describe('The rule that decided, in words') };

export const add = createRoute({
  method: 'post',
  path: '/v1/frontier',
  operationId: 'addUrls',
  summary: 'Add URLs to the frontier',
  tags,
  request: takesBody({
    urls,
    seed: z.boolean().default(true).describe('Seeds bring their sites into scope. With false they are judged as links'),
    priority: z.number().positive().optional().describe('Above 1 is sooner, and below 1 later'),
  }),
  responses: gives(
    'What became of each, in order',
    listOf(z.object({ url: z.string(), outcome: Outcome, ...verdict })),
  ),
});

const DiscoveryInfo = z.object({
  url: z.string(),
  crawled: z.boolean().describe('Whether it has been fetched to an end, whatever the answer was'),
  outcome: Outcome.nullable(),
  reason: maybeText,
  fetchedAt: moment.nullable(),
  hasContent: z.boolean(),
});

const check = createRoute({
  method: 'post',
  path: '/v1/check',
  operationId: 'checkUrls',
  summary: 'Check which URLs of a list are already crawled',
  tags,
  request: takesBody({ urls }),
  responses: gives('One answer for each, in order', listOf(DiscoveryInfo)),
});

const VisitOutcome = z.object({
  url: z.string(),
  allowed: z.boolean(),
  ...verdict,
  robotsKnown: z.boolean().describe('False when the robots.txt of its origin has not been fetched yet'),
});

const filter = createRoute({
  method: 'post',
  path: '/v1/filter',
  operationId: 'filterUrls',
  summary: 'Filter a list through scope, robots.txt and the blocklist',
  tags,
  request: takesBody({ urls }),
  responses: gives('One verdict for each, in order', listOf(VisitOutcome)),
});

const Fetched = z.object({
  state: z.enum(['done', 'waiting']),
  record: PageRecord,
  detail: verdict.detail,
  text: maybeText.describe('The visible text, when it is done and has content'),
});

export const fetchNow = createRoute({
  method: 'post',
  path: '/v1/fetch',
  operationId: 'fetchNow',
  summary: "Fetch one page now, from the front of its host's queue",
  tags,
  request: takesBody({
    url,
    seed: z.boolean().default(false).describe('Make it a seed first, which brings its site into scope'),
    wait: z.number().min(0).max(MAX_WAIT_SECONDS).default(30).describe('Seconds to wait for the result'),
  }),
  responses: {
    ...gives('The record of the URL where its redirects end', Fetched),
    202: jsonOf('The wait is over, and it stays queued', Fetched),
    409: problem('The crawl is paused'),
    422: problem('A rule rejects the URL'),
    503: problem('No worker is running'),
  },
});

const Parsed = z.object({
  title: maybeText,
  description: maybeText,
  language: maybeText,
  canonical: maybeText,
  noindex: z.boolean(),
  nofollow: z.boolean(),
  links: z.array(z.object({ url: z.string(), text: z.string() })),
  text: z.string(),
  markdown: z.string(),
  jsonld: z.array(z.unknown()),
  warnings: z.array(z.string()).describe('What limits left out'),
});

const parse = createRoute({
  method: 'post',
  path: '/v1/parse',
  operationId: 'parseHtml',
  summary: 'Parse posted HTML; nothing is fetched or stored',
  tags,
  request: takesBody({ html: z.string(), url: url.describe('What its relative links are resolved against') }),
  responses: {
    ...gives('What the crawler reads in it', Parsed),
    422: problem('It takes too much time or memory'),
    503: problem('Too many requests wait'),
  },
});

const NO_WORKER = 'No worker is running, so nothing was queued. Start one with "treadlight work".';
const PAUSED = 'The crawl is paused, so nothing was queued. POST /v1/resume ends the pause.';

function rejected({ reason, detail }: { reason: string; detail: string }): Problem {
  const remedy = reason === 'scope' ? ' Send "seed": true to bring its site into scope.' : '';
  return new Problem(422, reason, `The URL is not fetched: ${detail}.${remedy}`);
}

export function mountRoutes({ app, crawl, stopping, started }: RouteDeps): void {
  app.openapi(add, async (c) => {
    const { urls, ...options } = c.req.valid('json');
    return c.json({ items: await crawl.enqueue(urls, options) }, 200);
  });
  app.openapi(check, async (c) => c.json({ items: await crawl.checkUrls(c.req.valid('json').urls) }, 200));
  app.openapi(filter, async (c) => c.json({ items: await crawl.filterUrls(c.req.valid('json').urls) }, 200));
  app.openapi(fetchNow, async (c) => {
    const { url, seed, wait } = c.req.valid('json');
    const signal = AbortSignal.any([stopping, c.req.raw.signal]);
    await started;
    const result = await crawl.fetchNow(url, { seed, waitMs: wait * 1000, signal });
    if (result.state === 'rejected') throw rejected(result);
    if (!('record' in result)) {
      throw result.state === 'paused' ? new Problem(409, 'paused', PAUSED) : new Problem(503, 'no-worker', NO_WORKER);
    }
    if (result.state === 'waiting') return c.json({ ...result, text: null }, 202);
    const page = await crawl.page(result.record.url);
    return c.json({ ...result, text: page?.hasContent ? await page.text() : null }, 200);
  });
  app.openapi(parse, async (c) => {
    const json = await inPageProcess('parse', c.req.valid('json'), AbortSignal.any([stopping, c.req.raw.signal]));
    // The route's type expects an object that has yet to be written as JSON.
    return c.body(json, 200, { 'content-type': 'application/json' }) as never;
  });
}
