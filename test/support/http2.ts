import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, request as forward } from 'node:http';
import { constants, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { describe, onTestFinished } from 'vitest';
import { certificateFor } from '../http/harness.ts';

export const TLS = certificateFor('DNS:site.test,DNS:other.test,IP:127.0.0.1');
const ABOUT_THE_CONNECTION = ['connection', 'keep-alive', 'transfer-encoding'];

/** The options with which a crawl in `store` trusts `TLS`. */
export function trusting(store) {
  const caFile = join(store.folder, 'ca.pem');
  writeFileSync(caFile, TLS.cert);
  return { caFile };
}

/** An HTTP/2 server for one test. `answer` gets each stream and its headers. With `http1`, it has HTTP/1.1 too. */
export async function startHttp2Site(answer, { http1 = null, ...options } = {}) {
  const requests = [];
  const sockets = [];
  const server = createSecureServer({ ...TLS, allowHTTP1: http1 !== null, ...options });
  server.on('secureConnection', (socket) => sockets.push(socket));
  server.on('request', (request, response) => {
    requests.push(`${request.httpVersion} ${request.url}`);
    if (request.httpVersion === '1.1') http1(request, response);
  });
  // A listener for `request` also makes Node answer each stream itself.
  server.removeAllListeners('stream').on('stream', (stream, headers, _, raw) => {
    requests.push(`2 ${headers[':path']}`);
    stream.on('error', () => {});
    answer(stream, headers, raw);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { origin: `https://127.0.0.1:${port}`, url: `https://127.0.0.1:${port}/`, port, requests, sockets, server };
}

function relay(reply, stream) {
  if (stream.destroyed) return;
  const fields = Object.entries(reply.headers).filter(([name]) => !ABOUT_THE_CONNECTION.includes(name));
  stream.respond({ ':status': reply.statusCode, ...Object.fromEntries(fields) });
  if (stream.writableEnded) return void reply.resume();
  // A reset would overtake data that is still queued, so it waits for a ping.
  reply.on('error', () => stream.session?.ping(() => stream.destroy(new Error('cut')))).pipe(stream);
}

/** Puts a gateway before a site. It has only HTTP/2, so that no fall-back can hide a fault. */
async function behindHttp2(site) {
  const agents = new Map();
  const gateway = await startHttp2Site((stream, { ':path': path, ':authority': host, ...rest }) => {
    const headers = { host, ...Object.fromEntries(Object.entries(rest).filter(([name]) => name[0] !== ':')) };
    forward(site.origin, { path, headers, agent: agents.get(stream.session) }, (reply) => relay(reply, stream))
      .on('error', () => stream.headersSent || stream.close(constants.NGHTTP2_INTERNAL_ERROR))
      .end();
  });
  gateway.server.on('session', (session) => {
    const agent = new Agent({ keepAlive: true });
    agents.set(session, agent);
    session.on('close', () => agent.destroy());
  });
  const { origin } = gateway;
  return { ...site, origin, url: typeof site.url === 'string' ? gateway.url : (path = '/') => origin + path };
}

/** For each kind of test helper, the same helper over HTTP/2. */
const OVER_HTTP2 = {
  startSite: (start) => async (answers) => behindHttp2(await start(answers)),
  startFetcher: (start) => (options) => start({ ca: TLS.cert, ...options }),
  newStore: (make) => () => {
    const store = make();
    const open = (options) => store.open({ ...trusting(store), ...options });
    return { ...store, open, crawl: (seeds, options) => store.crawl(seeds, { ...trusting(store), ...options }) };
  },
};

/** Runs a suite over each protocol. `define` gets `helpers`, which are named in `OVER_HTTP2`, and `isHttp2`. */
export function describeOverBothProtocols(name, helpers, define) {
  const wrapped = Object.entries(helpers).map(([key, helper]) => [key, OVER_HTTP2[key](helper)]);
  describe(`${name} over HTTP/1.1`, () => define({ ...helpers, isHttp2: false }));
  describe(`${name} over HTTP/2`, () => define({ ...Object.fromEntries(wrapped), isHttp2: true }));
}
