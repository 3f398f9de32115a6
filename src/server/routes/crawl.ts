import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi';
import type { Crawl } from '../../library/crawl.ts';
import type { Sample as ActivitySample } from '../activity.ts';
import { host, limit, paging, text } from '../schemas/input.ts';
import { Cycle, Host, Sample, Status, Worker } from '../schemas/status.ts';
import { gives, listOf, NO_INPUT, pageOf, takesQuery } from './describe.ts';

const tags = ['Crawl'];

const status = createRoute({
  method: 'get',
  path: '/v1/status',
  operationId: 'getStatus',
  summary: 'Counts by outcome and reason, hosts, workers, cycles and rate',
  tags,
  request: takesQuery({ cycle: text(500).optional().describe("Count this cycle's outcomes") }),
  responses: gives('As "status --json" prints it', Status),
});

const activity = createRoute({
  method: 'get',
  path: '/v1/activity',
  operationId: 'getActivity',
  summary: "The latest cycle's progress, every two seconds for the last ten minutes",
  tags,
  request: NO_INPUT,
  responses: gives('Oldest first, since this server started', listOf(Sample)),
});

const workers = createRoute({
  method: 'get',
  path: '/v1/workers',
  operationId: 'listWorkers',
  summary: 'The running workers',
  tags,
  request: NO_INPUT,
  responses: gives('Oldest first', listOf(Worker)),
});

const cycles = createRoute({
  method: 'get',
  path: '/v1/cycles',
  operationId: 'listCycles',
  summary: 'Cycles, with their counts',
  tags,
  request: takesQuery({ limit: limit(100) }),
  responses: gives('Newest first', listOf(Cycle)),
});

const hosts = createRoute({
  method: 'get',
  path: '/v1/hosts',
  operationId: 'listHosts',
  summary: 'Hosts, with why each is waiting',
  tags,
  request: takesQuery({
    sort: z.enum(['host', 'fetched', 'delay', 'next']).default('host'),
    order: z.enum(['asc', 'desc']).default('asc'),
    only: z.enum(['active', 'waiting', 'deferred']).optional(),
    prefix: host.optional().describe('Only names that start with this'),
    ...paging,
  }),
  responses: gives('One page of them', pageOf(Host)),
});

export function crawlRoutes(app: OpenAPIHono, crawl: Crawl, samples: ActivitySample[]): void {
  app.openapi(status, async (c) => c.json(await crawl.status(c.req.valid('query')), 200));
  app.openapi(activity, (c) => c.json({ items: samples }, 200));
  app.openapi(workers, async (c) => c.json({ items: (await crawl.status()).workers }, 200));
  app.openapi(cycles, async (c) => c.json({ items: await crawl.cycles(c.req.valid('query')) }, 200));
  app.openapi(hosts, async (c) => c.json(await crawl.listHosts(c.req.valid('query')), 200));
}
