import { once } from 'node:events';
import { createServer } from 'node:http';
import { startS3 } from '../../scripts/servers.mjs';

/** SeaweedFS is slow to start, so a run shares one. The first suite to ask for its port starts it. */
export default async function shareS3(project) {
  let started = null;
  const desk = createServer((_request, response) => {
    started ??= startS3();
    response.setHeader('connection', 'close');
    started.then(
      ({ port }) => response.end(String(port)),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  await once(desk.listen(0, '127.0.0.1'), 'listening');
  project.provide('sharedS3', `http://127.0.0.1:${desk.address().port}/`);

  return async () => {
    desk.close();
    const s3 = await started?.catch(() => null);
    await s3?.stop();
  };
}
