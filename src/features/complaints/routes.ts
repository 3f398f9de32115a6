import { z } from '@hono/zod-openapi';
import { MAX_URL_LENGTH } from '../../core/limits.ts';
import {
  gives,
  listOf,
  NO_INPUT,
  type RouteDeps,
  routesTagged,
  takesBody,
  takesQuery,
} from '../../feature-support/routes/describe.ts';
import { host, text, time } from '../../feature-support/routes/input.ts';
import { DelayCause, maybeInt, maybeText, moment } from '../../feature-support/routes/records.ts';
import type { HostDelay } from './types.ts';

const route = routesTagged('Complaints');

const pattern = text(MAX_URL_LENGTH).describe('A domain, a URL prefix, an address range, a glob or re:PATTERN');
const blockFields = { pattern: z.string(), reason: maybeText, createdAt: moment };
const Block = z.object(blockFields).openapi('Block');
const delayFields = {
  host: z.string(),
  delayMs: z.int(),
  hasOwnDelay: z.boolean(),
  inForce: z
    .object({ delayMs: z.int(), cause: DelayCause })
    .optional()
    .describe('Present while the wait is longer than delayMs'),
};
const Pause = z.object({ paused: z.boolean(), changed: z.boolean() });

export const blocks = route('get', '/v1/blocks', {
  operationId: 'listBlocks',
  summary: 'The blocks in force',
  request: NO_INPUT,
  responses: gives('All of them', listOf(Block)),
});

export const block = route('post', '/v1/blocks', {
  operationId: 'addBlock',
  summary: 'Stop requests to whatever matches, in every worker',
  request: takesBody({
    pattern,
    reason: text(1000).optional(),
    purge: z.boolean().default(false).describe('Also remove what was stored'),
    forget: z.boolean().default(false).describe('With purge: also remove the URLs themselves'),
    dryRun: z.boolean().default(false).describe('With purge: only count'),
  }),
  responses: gives(
    'The block',
    z.object({
      ...blockFields,
      purged: z.object({ urls: z.int(), bodies: z.int() }).nullable(),
      forgotten: z.int(),
      objectVersions: z.int(),
      remaining: z.array(z.string()).describe('Sentences about purged bytes that remain'),
      dryRun: z.boolean(),
    }),
  ),
});

export const unblock = route('delete', '/v1/blocks', {
  operationId: 'removeBlock',
  summary: 'Lift a block, and queue what it had skipped',
  request: takesQuery({ pattern }),
  responses: gives('The block that was lifted', Block),
});

export const currentDelay = route('get', '/v1/hosts/delay', {
  operationId: 'getHostDelay',
  summary: "One host's delay",
  request: takesQuery({ host }),
  responses: gives("Its own delay if it has one, and otherwise the crawl's", z.object(delayFields)),
});

export const delay = route('post', '/v1/hosts/delay', {
  operationId: 'setHostDelay',
  summary: 'Give one host a delay of its own',
  request: takesBody({ host, delay: text(40).nullable().describe('Such as 20s. Null clears it') }),
  responses: gives('The delay that now holds', z.object(delayFields)),
});

const Robots = z.object({
  url: z.string(),
  status: z.int(),
  fetchedAt: moment,
  crawlDelayMs: maybeInt,
  truncated: z.literal(true).optional(),
  rules: z.array(z.object({ line: z.int(), text: z.string() })),
});

const Audit = z.object({
  ...delayFields,
  since: moment.nullable(),
  requests: z.int(),
  firstAt: moment.nullable(),
  lastAt: moment.nullable(),
  shortestGapMs: maybeInt,
  peakPerSecond: z.int(),
  peakPerMinute: z.int(),
  bytes: z.int(),
  statuses: z.record(z.string(), z.int()),
  workers: z.record(z.string(), z.int()),
  robots: z.array(Robots),
});

const audit = route('get', '/v1/audit', {
  operationId: 'auditHost',
  summary: 'Sum up the requests that reached a host',
  request: takesQuery({ host, since: time.optional() }),
  responses: gives('From recorded attempts', Audit),
});

export const pause = route('post', '/v1/pause', {
  operationId: 'pause',
  summary: 'Make every worker stop sending requests',
  request: takesBody({}, false),
  responses: gives('The crawl is paused', Pause),
});

export const resume = route('post', '/v1/resume', {
  operationId: 'resume',
  summary: 'End a pause',
  request: takesBody({}, false),
  responses: gives('The crawl goes on', Pause),
});

export function mountRoutes({ app, crawl, cache }: RouteDeps): void {
  for (const { path } of [block, delay, pause, resume]) app.use(path, cache.forgetAfterChange);
  app.openapi(blocks, async (c) => c.json({ items: await crawl.blocks() }, 200));
  app.openapi(block, async (c) => {
    const { pattern, ...options } = c.req.valid('json');
    return c.json(await crawl.block(pattern, options), 200);
  });
  app.openapi(unblock, async (c) => c.json(await crawl.unblock(c.req.valid('query').pattern), 200));
  app.openapi(currentDelay, async (c) =>
    c.json((await crawl.hostDelays(c.req.valid('query').host))[0] as HostDelay, 200),
  );
  app.openapi(delay, async (c) => {
    const { host, delay } = c.req.valid('json');
    return c.json(await crawl.setHostDelay(host, delay), 200);
  });
  app.openapi(audit, async (c) => {
    const { host, since } = c.req.valid('query');
    return c.json(await crawl.audit(host, { since }), 200);
  });
  app.openapi(pause, async (c) => c.json({ paused: true, changed: await crawl.pause() }, 200));
  app.openapi(resume, async (c) => c.json({ paused: false, changed: await crawl.resume() }, 200));
}
