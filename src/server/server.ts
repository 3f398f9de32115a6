import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { codeOf, messageOf, TreadlightError } from '../core/errors.ts';
import type { Crawl } from '../feature-support/crawl.ts';
import { Problem } from '../feature-support/routes/problems.ts';
import type { RunningServer, ServerOptions } from '../feature-support/server.ts';
import { checkAccess } from './access.ts';
import { createApp } from './app.ts';

export { checkAccess };

const CLOSING_GRACE_MS = 2000;
/** Room for a cursor and a URL of the greatest length, percent-encoded. */
const MAX_HEADER_BYTES = 64 * 1024;

const LISTEN_ERRORS: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Choose another with --port',
  EACCES: 'this user may not use that port. Choose one above 1023 with --port',
  EADDRNOTAVAIL: 'this machine has no such address. Check --bind',
};

const malformed = (): Response =>
  new Problem(400, 'invalid-request', 'The path or the Host header is malformed. Check both.').toResponse();

/** Serves the API and the dashboard of one crawl. */
export async function startServer(crawl: Crawl, options: ServerOptions): Promise<RunningServer> {
  checkAccess(options);
  const { bind, port } = options;
  const stopping = new AbortController();
  const app = await createApp(crawl, options, stopping.signal);
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false, errorHandler: malformed });
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, listener);
  const hostname = isIP(bind) === 6 ? `[${bind}]` : bind;
  try {
    await once(server.listen(port, bind), 'listening');
  } catch (error) {
    stopping.abort();
    const cause = LISTEN_ERRORS[codeOf(error)] ?? messageOf(error);
    throw new TreadlightError('missing-requirement', `Cannot listen on ${hostname}:${port}: ${cause}.`);
  }
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '[::1]' }[bind] ?? hostname;
  return {
    url: `http://${reachable}:${(server.address() as AddressInfo).port}/`,
    async close() {
      stopping.abort();
      const timer = setTimeout(() => server.closeAllConnections(), CLOSING_GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}
