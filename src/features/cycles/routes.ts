import { gives, listOf, type RouteDeps, routesTagged, takesQuery } from '../../feature-support/routes/describe.ts';
import { limit } from '../../feature-support/routes/input.ts';
import { Cycle } from '../../feature-support/routes/records.ts';

const route = routesTagged('Crawl');

const cycles = route('get', '/v1/cycles', {
  operationId: 'listCycles',
  summary: 'Cycles, with their counts',
  request: takesQuery({ limit: limit(100) }),
  responses: gives('Newest first', listOf(Cycle)),
});

export function mountRoutes({ app, crawl }: RouteDeps): void {
  app.openapi(cycles, async (c) => c.json({ items: await crawl.cycles(c.req.valid('query')) }, 200));
}
