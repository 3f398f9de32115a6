import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';
import { withDefaults } from '../../core/settings/settings.ts';
import type { CrawlContext } from '../../feature-support/context.ts';

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

/**
 * Serves only `GET /metrics`, if `metricsPort` is set. The processes of one run each take the first free port from
 * that one on. The server keeps no program alive.
 */
export async function serveMetrics(context: CrawlContext, render: () => Promise<string>): Promise<Server | undefined> {
  const { metricsHost: host, metricsPort: port, workers } = withDefaults(context.explicitSettings);
  if (port === null) return undefined;
  const server = createServer((request, response) => {
    const isScrape = request.url?.split('?')[0] === '/metrics' && ['GET', 'HEAD'].includes(request.method ?? '');
    if (!isScrape) return void response.writeHead(404).end('Only GET /metrics is served here.\n');
    render().then(
      (text) => response.writeHead(200, { 'content-type': METRICS_CONTENT_TYPE }).end(text),
      () => response.writeHead(503).end(),
    );
  }).unref();
  for (let next = port; ; next++) {
    try {
      await once(server.listen(next, host), 'listening');
      // A connection that cannot be accepted must not end the crawl.
      server.on('error', () => {});
      const message = `Metrics are at http://${host.includes(':') ? `[${host}]` : host}:${next}/metrics`;
      context.notify({ level: 'info', code: 'metrics-served', message });
      return server;
    } catch (error) {
      if (codeOf(error) === 'EADDRINUSE' && next + 1 < port + workers) continue;
      const message = `Cannot serve metrics (${messageOf(error)}). Give another --metrics-port or --metrics-host.`;
      throw new TreadlightError('missing-requirement', message);
    }
  }
}
