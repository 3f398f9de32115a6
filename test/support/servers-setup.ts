import { once } from 'node:events';
import { createServer } from 'node:http';
import { startCitus } from '../../scripts/servers/citus.mjs';
import { startS3 } from '../../scripts/servers.mjs';

const SHARED = {
  s3: { start: () => startS3(), address: 'port' },
  // More shards than nodes, and few, since each test makes its tables anew.
  citus: { start: () => startCitus({ nodes: 2, shards: 3, settings: { fsync: 'off' } }), address: 'url' },
};

/** SeaweedFS and Citus are slow to start, so a run shares them. The first suite to ask for one's address starts it. */
export default async function shareServers(project) {
  const started = {};
  const desk = createServer((request, response) => {
    const kind = request.url.slice(1);
    started[kind] ??= SHARED[kind].start();
    response.setHeader('connection', 'close');
    started[kind].then(
      (server) => response.end(String(server[SHARED[kind].address])),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  await once(desk.listen(0, '127.0.0.1'), 'listening');
  project.provide('sharedServers', `http://127.0.0.1:${desk.address().port}/`);

  return async () => {
    desk.close();
    await Promise.all(Object.values(started).map(async (server) => (await server.catch(() => null))?.stop()));
  };
}
