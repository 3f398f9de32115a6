import { OpenAPIHono } from '@hono/zod-openapi';
import { FEATURES } from '../app/crawl.ts';
import { systemClock } from '../core/clock.ts';
import { messageOf } from '../core/errors.ts';
import { maskPasswords } from '../core/settings/secrets.ts';
import { VERSION } from '../core/version.ts';
import type { Crawl } from '../feature-support/crawl.ts';
import { limitBody } from '../feature-support/routes/limits.ts';
import { pageQueue } from '../feature-support/routes/page-queue.ts';
import { invalidRequest, Problem, problemOf } from '../feature-support/routes/problems.ts';
import { ResponseCache } from '../feature-support/routes/response-cache.ts';
import type { ServerOptions } from '../feature-support/server.ts';
import { refuseOtherSites, requireToken } from './access.ts';
import { readAssets } from './assets.ts';
import { protectiveHeaders } from './headers.ts';
import { mountHealthRoutes } from './health.ts';

/** These hold nothing of the crawl, and probes have no token. */
const OPEN_PATHS = ['/healthz', '/readyz', '/openapi.json'];

function noSuchRoute(app: OpenAPIHono, method: string, path: string): Problem {
  const methods = new Set(app.routes.filter((route) => route.path === path).map((route) => route.method));
  methods.delete('ALL');
  if (methods.size === 0) return new Problem(404, 'no-route', 'There is no such route. /openapi.json lists them.');
  const allow = [...methods].join(', ');
  return new Problem(405, 'wrong-method', `${path} takes ${allow}, not ${method}.`, { headers: { allow } });
}

function describeApi(app: OpenAPIHono): object {
  app.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  return app.getOpenAPI31Document({
    openapi: '3.1.0',
    info: { title: 'Treadlight', version: VERSION, description: 'Watch and steer one crawl.' },
    security: [{ token: [] }],
  });
}

/** `stopping` aborts when the server stops. */
export async function createApp(crawl: Crawl, options: ServerOptions, stopping: AbortSignal): Promise<OpenAPIHono> {
  const { token, notify, started = Promise.resolve() } = options;
  const assets = await readAssets();
  const app = new OpenAPIHono({
    defaultHook(result) {
      if (!result.success) throw invalidRequest(result.error);
    },
  });
  app.use(protectiveHeaders, refuseOtherSites(options));
  if (token !== undefined) app.use(requireToken(token, (path) => assets.has(path) || OPEN_PATHS.includes(path)));
  // A stalled upload keeps its slot, so uploads have a queue of their own.
  const uploadPaths = new Set<string>();
  const inUploadQueue = pageQueue();
  app.use((c, next) => (uploadPaths.has(c.req.path) ? inUploadQueue(c, next) : next()));
  app.use(limitBody);
  const cache = new ResponseCache(systemClock);

  const deps = { app, crawl, features: FEATURES, cache, inPageQueue: pageQueue(), uploadPaths, stopping, started };
  for (const { routes } of FEATURES) await (await routes?.())?.mountRoutes(deps);
  mountHealthRoutes(deps);
  const description = describeApi(app);
  app.get('/openapi.json', (c) => c.json(description));
  for (const [path, respond] of assets) app.get(path, respond);

  app.notFound((c) => noSuchRoute(app, c.req.method, c.req.path).toResponse());
  app.onError((error, c) => {
    const problem = problemOf(error);
    if (problem) return problem.toResponse();
    const message = `${c.req.method} ${c.req.path} failed: ${maskPasswords(messageOf(error))}`;
    if (!c.req.raw.signal.aborted && !stopping.aborted) notify({ level: 'warning', code: 'request-failed', message });
    return new Problem(500, 'internal', "The request failed. The server's log has the cause.").toResponse();
  });
  return app;
}
