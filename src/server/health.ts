import { z } from '@hono/zod-openapi';
import { systemClock, within } from '../core/clock.ts';
import { gives, NO_INPUT, problem, type RouteDeps, routesTagged } from '../feature-support/routes/describe.ts';
import { Problem } from '../feature-support/routes/problems.ts';

const route = routesTagged('Health');
const Fine = z.object({ status: z.literal('ok') });
const READY_WITHIN_MS = 5000;

const health = route('get', '/healthz', {
  operationId: 'checkHealth',
  summary: 'Whether this process answers',
  security: [],
  request: NO_INPUT,
  responses: gives('It does', Fine),
});

const ready = route('get', '/readyz', {
  operationId: 'checkReady',
  summary: 'Whether the store answers, and with crawl --serve whether the worker has started',
  security: [],
  request: NO_INPUT,
  responses: { ...gives('It does', Fine), 503: problem('It does not') },
});

export function mountHealthRoutes({ app, crawl, started }: RouteDeps): void {
  let isStarting = true;
  void started.then(() => {
    isStarting = false;
  });
  app.openapi(health, (c) => c.json({ status: 'ok' as const }, 200));
  app.openapi(ready, async (c) => {
    if (isStarting) throw new Problem(503, 'starting', 'The worker is still starting. Ask again shortly.');
    if (await within(systemClock, READY_WITHIN_MS, crawl.progress())) return c.json({ status: 'ok' as const }, 200);
    // It needs no token, so it does not say where the store is.
    throw new Problem(503, 'store-unavailable', 'The store does not answer. /v1/status gives the cause.');
  });
}
