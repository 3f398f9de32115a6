import { createRoute, z } from '@hono/zod-openapi';
import type { RouteDeps } from '../../../feature-support/routes/describe.ts';
import { gives, listOf, NO_INPUT, pageOf, takesQuery } from '../../../feature-support/routes/describe.ts';
import { host, limit, paging, text } from '../../../feature-support/routes/input.ts';
import { recordActivity } from './activity.ts';
import { mountPageRoutes } from './pages.ts';
import { Cycle, Host, Sample, Status, Worker } from './status-schema.ts';

const tags = ['Crawl'];

export const status = createRoute({
  method: 'get',
  path: '/v1/status',
  operationId: 'getStatus',
  summary: 'Counts by outcome and reason, hosts, workers, cycles and rate',
  tags,
  request: takesQuery({ cycle: text(500).optional().describe("Count this cycle's outcomes") }),
  responses: gives('As "status --json" prints it', Status),
});

export const activity = createRoute({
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

export const hosts = createRoute({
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

/** Below these, an answer is cheap enough to be made afresh each time. */
const MANY_COUNTED = 2000;
const MANY_SORTED = 50;

const countedMany = ({ overdue, trapsCut, hosts }: z.infer<typeof Status>): boolean =>
  overdue + trapsCut + hosts.active + hosts.waiting + hosts.deferred >= MANY_COUNTED;

export function mountRoutes(deps: RouteDeps): void {
  const { app, crawl, stopping, cache } = deps;
  const samples = recordActivity(crawl, stopping);
  mountPageRoutes(deps);
  async function statusOf(query: { cycle?: string | undefined }) {
    // These are part of the question, so that a pause, a new cycle or the end of the work shows at once.
    const { paused, cycle: latest, queued } = await crawl.progress();
    return cache.get({ status: query, paused, latest, isIdle: queued === 0 }, () => crawl.status(query), countedMany);
  }
  app.openapi(status, async (c) => c.json(await statusOf(c.req.valid('query')), 200));
  app.openapi(activity, (c) => c.json({ items: samples }, 200));
  app.openapi(workers, async (c) => c.json({ items: (await statusOf({})).workers }, 200));
  app.openapi(cycles, async (c) => c.json({ items: await crawl.cycles(c.req.valid('query')) }, 200));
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
