import { z } from '@hono/zod-openapi';
import {
  gives,
  jsonOf,
  listOf,
  problem,
  type RouteDeps,
  routesTagged,
  takesBody,
} from '../../feature-support/routes/describe.ts';
import { longText, url, urls } from '../../feature-support/routes/input.ts';
import { MAX_WAIT_SECONDS } from '../../feature-support/routes/limits.ts';
import { Problem } from '../../feature-support/routes/problems.ts';
import { maybeText, moment, Outcome, PageRecord, ruleDetail } from '../../feature-support/routes/records.ts';
import { markdownApart } from '../inspect/index.ts';

const route = routesTagged('Frontier');

export const add = route('post', '/v1/frontier', {
  operationId: 'addUrls',
  summary: 'Add URLs to the frontier',
  request: takesBody({
    urls,
    seed: z.boolean().default(true).describe('Seeds bring their sites into scope. With false they are judged as links'),
    priority: z.number().positive().optional().describe('Above 1 is sooner, and below 1 later'),
  }),
  responses: gives(
    'What became of each, in order',
    listOf(z.object({ url: z.string(), outcome: Outcome, reason: maybeText, detail: ruleDetail })),
  ),
});

const SeedReport = z.object({
  added: z.int(),
  lines: z.array(
    z.object({
      line: z.int(),
      url: maybeText,
      result: z.enum(['added', 'known', 'repeat', 'skipped', 'fault']),
      detail: maybeText,
    }),
  ),
  notes: z.array(z.string()).describe('Doubts about the text as a whole'),
});

export const addSeeds = route('post', '/v1/seeds', {
  operationId: 'addSeedsFromText',
  summary: 'Add the seeds in a text, which is read as a seed file is',
  request: takesBody({ text: longText.describe('A list or a table of up to 1,000 URLs or domains') }),
  responses: gives('What became of each line. The usable ones are added even if others are not', SeedReport),
});

const Fetched = z.object({
  state: z.enum(['done', 'waiting']),
  record: PageRecord,
  detail: ruleDetail,
  redirected: z.literal(true).optional().describe('The URL redirects, so the record may be of another'),
  notBefore: moment.optional().describe('For one that is waiting or deferred: when its host takes a request'),
  robotsFetchedAt: moment.optional().describe('When the copy of robots.txt that refuses it was fetched'),
  text: maybeText.describe('The visible text, when it is done and has content'),
  markdown: maybeText.optional().describe('Likewise its main content, if that was asked for'),
});

export const fetchNow = route('post', '/v1/fetch', {
  operationId: 'fetchNow',
  summary: "Fetch one page now, from the front of its host's queue",
  request: takesBody({
    url,
    seed: z.boolean().default(false).describe('Make it a seed first, which brings its site into scope'),
    alone: z.boolean().default(false).describe('Fetch it even out of scope, and leave the rest of its site out'),
    refuseDuringPause: z
      .boolean()
      .default(false)
      .describe('Reject it, and do not defer it, if its site has asked for a long pause'),
    with: z.enum(['markdown']).optional().describe('Add this to the answer'),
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

const NO_WORKER = 'No worker is running, so nothing was queued. Start one with "treadlight work".';
const PAUSED = 'The crawl is paused, so nothing was queued. POST /v1/resume ends the pause.';

function rejected({ reason, detail, until }: { reason: string; detail: string; until?: string }): Problem {
  const remedy = reason === 'scope' ? ' Send "alone": true for just this page, or "seed": true for its site.' : '';
  return new Problem(422, reason, `The URL is not fetched: ${detail}.${remedy}`, { until });
}

export function mountRoutes({ app, crawl, cache, stopping, started }: RouteDeps): void {
  app.use(addSeeds.path, cache.forgetAfterChange);
  app.openapi(add, async (c) => {
    const { urls, ...options } = c.req.valid('json');
    return c.json({ items: await crawl.enqueue(urls, options) }, 200);
  });
  app.openapi(addSeeds, async (c) => c.json(await crawl.seedFromText(c.req.valid('json').text), 200));
  app.openapi(fetchNow, async (c) => {
    const { url, wait, with: extra, ...options } = c.req.valid('json');
    const signal = AbortSignal.any([stopping, c.req.raw.signal]);
    await started;
    const result = await crawl.fetchNow(url, { ...options, waitMs: wait * 1000, signal });
    if (result.state === 'rejected') throw rejected(result);
    if (!('record' in result)) {
      throw result.state === 'paused' ? new Problem(409, 'paused', PAUSED) : new Problem(503, 'no-worker', NO_WORKER);
    }
    const page = result.state === 'done' ? await crawl.page(result.record.url) : null;
    const text = page?.hasContent ? await page.text() : null;
    const more = extra && { markdown: page?.hasContent ? await markdownApart(page, signal) : null };
    return result.state === 'done'
      ? c.json({ ...result, text, ...more }, 200)
      : c.json({ ...result, text, ...more }, 202);
  });
}
