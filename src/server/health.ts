import { createRoute, type OpenAPIHono, z } from '@hono/zod-openapi';
import { sleep, systemClock } from '../core/clock.ts';
import type { Crawl } from '../feature-support/crawl.ts';
import { gives, givesFile, NO_INPUT, problem } from '../feature-support/routes/describe.ts';
import { Problem } from '../feature-support/routes/problems.ts';
import { METRICS_CONTENT_TYPE } from '../features/telemetry/feature.ts';

const tags = ['Health'];
const Fine = z.object({ status: z.literal('ok') });
const READY_WITHIN_MS = 5000;

const health = createRoute({
  method: 'get',
  path: '/healthz',
  operationId: 'checkHealth',
  summary: 'Whether this process answers',
  tags,
  security: [],
  request: NO_INPUT,
  responses: gives('It does', Fine),
});

const ready = createRoute({
  method: 'get',
  path: '/readyz',
  operationId: 'checkReady',
  summary: 'Whether the store answers, and with crawl --serve whether the worker has started',
  tags,
  security: [],
  request: NO_INPUT,
  responses: { ...gives('It does', Fine), 503: problem('It does not') },
});

const metrics = createRoute({
  method: 'get',
  path: '/metrics',
  operationId: 'getMetrics',
  summary: 'Metrics for Prometheus',
  tags,
  request: NO_INPUT,
  responses: givesFile('In the text format', 'text/plain'),
});

async function storeAnswers(crawl: Crawl): Promise<boolean> {
  const answered = new AbortController();
  const asking = crawl.progress().then(Boolean, () => false);
  const waiting = sleep(systemClock, READY_WITHIN_MS, answered.signal).then(() => false);
  return Promise.race([asking, waiting]).finally(() => answered.abort());
}

export async function healthRoutes(app: OpenAPIHono, crawl: Crawl, started: Promise<void>): Promise<void> {
  let isStarting = true;
  void started.then(() => {
    isStarting = false;
  });
  const renderMetrics = await crawl.watchMetrics();
  app.openapi(health, (c) => c.json({ status: 'ok' as const }, 200));
  app.openapi(ready, async (c) => {
    if (isStarting) throw new Problem(503, 'starting', 'The worker is still starting. Ask again shortly.');
    if (await storeAnswers(crawl)) return c.json({ status: 'ok' as const }, 200);
    // It needs no token, so it does not say where the store is.
    throw new Problem(503, 'store-unavailable', 'The store does not answer. /v1/status gives the cause.');
  });
  app.openapi(metrics, async (c) => c.text(await renderMetrics(), 200, { 'content-type': METRICS_CONTENT_TYPE }));
}
