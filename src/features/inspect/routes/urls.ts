import { z } from '@hono/zod-openapi';
import { inPageProcess } from '../../../feature-support/page-process.ts';
import {
  gives,
  listOf,
  problem,
  type RouteDeps,
  routesTagged,
  takesBody,
} from '../../../feature-support/routes/describe.ts';
import { url, urls } from '../../../feature-support/routes/input.ts';
import { maybeText, Outcome, PageRecord, ruleDetail } from '../../../feature-support/routes/records.ts';
import type { run } from '../parse.ts';

const route = routesTagged('Frontier');

const Checked = z.object({
  url: z.string(),
  crawled: z.boolean().describe('Whether it has been fetched to an end, whatever the answer was'),
  outcome: Outcome.nullable(),
  ...PageRecord.pick({ reason: true, fetchedAt: true, hasContent: true }).shape,
});

const check = route('post', '/v1/check', {
  operationId: 'checkUrls',
  summary: 'Check which URLs of a list are already crawled',
  request: takesBody({ urls }),
  responses: gives('One answer for each, in order', listOf(Checked)),
});

const Filtered = z.object({
  url: z.string(),
  allowed: z.boolean(),
  reason: maybeText,
  detail: ruleDetail,
  robotsKnown: z.boolean().describe('False when the robots.txt of its origin has not been fetched yet'),
});

const filter = route('post', '/v1/filter', {
  operationId: 'filterUrls',
  summary: 'Filter a list through scope, robots.txt and the blocklist',
  request: takesBody({ urls }),
  responses: gives('One verdict for each, in order', listOf(Filtered)),
});

const Parsed = z.object({
  ...PageRecord.pick({ title: true, description: true, language: true, canonical: true }).shape,
  author: z.string().nullable(),
  publishedAt: z.string().nullable().describe('ISO 8601: a time in UTC, or a day'),
  noindex: z.boolean(),
  nofollow: z.boolean(),
  links: z.array(z.object({ url: z.string(), text: z.string() })),
  text: z.string(),
  markdown: z.string(),
  jsonld: z.array(z.unknown()),
  warnings: z.array(z.string()).describe('What limits left out'),
});

const parse = route('post', '/v1/parse', {
  operationId: 'parseHtml',
  summary: 'Parse posted HTML; nothing is fetched or stored',
  request: takesBody({ html: z.string(), url: url.describe('What its relative links are resolved against') }),
  responses: {
    ...gives('What the crawler reads in it', Parsed),
    422: problem('It takes too much time or memory'),
    503: problem('Too many requests wait'),
  },
});

export function mountUrlRoutes({ app, crawl, stopping, uploadPaths }: RouteDeps): void {
  uploadPaths.add(parse.path);
  app.openapi(check, async (c) => c.json({ items: await crawl.checkUrls(c.req.valid('json').urls) }, 200));
  app.openapi(filter, async (c) => c.json({ items: await crawl.filterUrls(c.req.valid('json').urls) }, 200));
  app.openapi(parse, async (c) => {
    const signal = AbortSignal.any([stopping, c.req.raw.signal]);
    const json = await inPageProcess<typeof run>('inspect/parse', c.req.valid('json'), signal);
    // The route's type expects an object that has yet to be written as JSON.
    return c.body(json, 200, { 'content-type': 'application/json' }) as never;
  });
}
