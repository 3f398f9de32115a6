import { z } from '@hono/zod-openapi';
import {
  gives,
  listOf,
  NO_INPUT,
  pageOf,
  type RouteDeps,
  routesTagged,
  takesQuery,
} from '../../../feature-support/routes/describe.ts';
import { host, paging, text, url } from '../../../feature-support/routes/input.ts';
import { Cycle, counts, DelayCause, maybeText, moment } from '../../../feature-support/routes/records.ts';
import { recordActivity, Sample } from './activity.ts';
import { mountPageRoutes } from './pages.ts';
import { mountUrlRoutes } from './urls.ts';

const Worker = z
  .object({
    id: z.string(),
    name: z.string().describe("Its machine's name"),
    pid: z.int(),
    startedAt: moment.nullable(),
    hosts: z.int(),
    holding: z.array(z.string()).describe('The first ten hosts that it holds'),
    fetched: z.int(),
    rate: z.number().describe('Requests a second'),
  })
  .openapi('Worker');

const Status = z
  .object({
    store: z.string(),
    size: z.object({
      databaseBytes: z.int().describe('Tables and indexes, on all nodes'),
      blobBytes: z.int().nullable().describe('Blob files; null when bodies are in the database, or past 10,000 files'),
      nodes: z
        .array(z.object({ node: z.string(), bytes: z.int().nullable() }))
        .describe('On Citus, the coordinator and then each data node'),
    }),
    cycle: maybeText.describe("The cycle that the counts are of, or null for every URL's latest outcome"),
    paused: z.boolean(),
    ...counts,
    rate: z.number().describe('Requests a second, over all workers'),
    overdue: z.int().describe('URLs whose revisit is due'),
    hosts: z.object({ active: z.int(), waiting: z.int(), deferred: z.int() }),
    deferredHosts: z.array(
      z.object({
        host: z.string(),
        origin: z.string().optional().describe('Present when only this origin is deferred'),
        reason: z.string(),
        detail: maybeText,
        retryAt: moment.nullable(),
      }),
    ),
    workers: z.array(Worker),
    cycles: z.array(Cycle),
    media: z.object({ queued: z.int(), processing: z.int(), waiting: z.int(), dead: z.int(), lagSeconds: z.number() }),
    trapsCut: z.int(),
    traps: z.array(z.object({ host: z.string(), pattern: z.string(), cutAt: moment.nullable() })),
    shells: z.array(z.object({ host: z.string(), pages: z.int(), fetched: z.int() })),
    unrecorded: z.array(z.object({ host: z.string(), links: z.int() })),
  })
  .openapi('Status');

const Host = z
  .object({
    host: z.string(),
    state: z.enum(['fetching', 'delay', 'retry', 'ready', 'deferred', 'paused', 'blocked', 'idle']),
    why: z.string().describe('Why it is in that state, in words'),
    worker: maybeText,
    queued: z.int().describe('Counted up to 1,000'),
    fetched: z.int().describe('In the latest cycle'),
    delayMs: z.int(),
    delayCause: DelayCause,
    blocks: z.array(z.string()).describe('The blocks that refuse some or all of its URLs, in words'),
    nextAt: moment.nullable().describe('The earliest time of its next request'),
  })
  .openapi('Host');

const route = routesTagged('Crawl');

export const status = route('get', '/v1/status', {
  operationId: 'getStatus',
  summary: 'Counts by outcome and reason, hosts, workers, cycles and rate',
  request: takesQuery({ cycle: text(500).optional().describe("Count this cycle's outcomes") }),
  responses: gives('As "status --json" prints it', Status),
});

export const activity = route('get', '/v1/activity', {
  operationId: 'getActivity',
  summary: "The latest cycle's progress, every two seconds for the last ten minutes",
  request: NO_INPUT,
  responses: gives('Oldest first, since this server started', listOf(Sample)),
});

const workers = route('get', '/v1/workers', {
  operationId: 'listWorkers',
  summary: 'The running workers',
  request: NO_INPUT,
  responses: gives('Oldest first', listOf(Worker)),
});

export const hosts = route('get', '/v1/hosts', {
  operationId: 'listHosts',
  summary: 'Hosts, with why each is waiting',
  request: takesQuery({
    sort: z.enum(['host', 'fetched', 'delay', 'next']).default('host'),
    order: z.enum(['asc', 'desc']).default('asc'),
    only: z.enum(['active', 'waiting', 'deferred']).optional(),
    prefix: host.optional().describe('Only names that start with this'),
    name: url.optional().describe('A name or its start, name:port or a URL, with or without www.'),
    ...paging,
  }),
  responses: gives('One page of them', pageOf(Host)),
});

/** Below these, a response is cheap enough not to cache. */
const MANY_COUNTED = 2000;
const MANY_SORTED = 50;

const countedMany = ({ overdue, trapsCut, hosts }: z.infer<typeof Status>): boolean =>
  overdue + trapsCut + hosts.active + hosts.waiting + hosts.deferred >= MANY_COUNTED;

export function mountRoutes(deps: RouteDeps): void {
  const { app, crawl, stopping, cache } = deps;
  const samples = recordActivity(crawl, stopping);
  mountPageRoutes(deps);
  mountUrlRoutes(deps);
  async function statusOf(query: { cycle?: string | undefined }) {
    // These are part of the cache key, so that a pause, a new cycle or the end of the work shows at once.
    const { paused, cycle: latest, queued } = await crawl.progress();
    return cache.get({ status: query, paused, latest, isIdle: queued === 0 }, () => crawl.status(query), countedMany);
  }
  app.openapi(status, async (c) => c.json(await statusOf(c.req.valid('query')), 200));
  app.openapi(activity, (c) => c.json({ items: samples }, 200));
  app.openapi(workers, async (c) => c.json({ items: (await statusOf({})).workers }, 200));
  app.openapi(hosts, async (c) => {
    const query = c.req.valid('query');
    const page = await cache.get(
      { hosts: query },
      () => crawl.listHosts(query),
      ({ items, next }) => query.sort !== 'host' && next !== null && items.length >= MANY_SORTED,
    );
    return c.json(page, 200);
  });
}
