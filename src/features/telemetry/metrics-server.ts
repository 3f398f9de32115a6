import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

interface MetricsAddress {
  host: string;
  port: number;
  /** How many ports, from `port` on, the processes of one run share out among themselves. */
  ports: number;
}

/** Serves only `GET /metrics`, on the first free port of the range. It keeps no program alive. */
export async function serveMetrics(
  { host, port, ports }: MetricsAddress,
  render: () => Promise<string>,
): Promise<{ server: Server; url: string }> {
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
      return { server, url: `http://${host.includes(':') ? `[${host}]` : host}:${next}/metrics` };
    } catch (error) {
      if (codeOf(error) === 'EADDRINUSE' && next + 1 < port + ports) continue;
      const message = `Cannot serve metrics (${messageOf(error)}). Give another --metrics-port or --metrics-host.`;
      throw new TreadlightError('missing-requirement', message);
    }
  }
}
