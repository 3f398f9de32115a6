import { givesFile, NO_INPUT, type RouteDeps, routesTagged } from '../../feature-support/routes/describe.ts';
import { METRICS_CONTENT_TYPE } from './metrics-server.ts';

const route = routesTagged('Health');

const metrics = route('get', '/metrics', {
  operationId: 'getMetrics',
  summary: 'Metrics for Prometheus',
  request: NO_INPUT,
  responses: givesFile('In the text format', 'text/plain'),
});

export async function mountRoutes({ app, crawl }: RouteDeps): Promise<void> {
  const renderMetrics = await crawl.watchMetrics();
  app.openapi(metrics, async (c) => c.text(await renderMetrics(), 200, { 'content-type': METRICS_CONTENT_TYPE }));
}
