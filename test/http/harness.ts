import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import ipaddr from 'ipaddr.js';
import { onTestFinished } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { HttpTransport } from '../../src/http/http-transport.ts';

export const ok = (body = 'hello', headers = '') =>
  `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n${headers}\r\n${body}`;

/** A site that answers with exact bytes: `answer` is a string, or a function of the socket and the request's head. */
export async function startSite(answer, { host = '127.0.0.1', port = 0, tls = null } = {}) {
  const requests = [];
  const sockets = [];
  const accept = (socket) => {
    sockets.push(socket);
    socket.on('error', () => {});
    socket.on('data', (data) => {
      const head = data.toString('latin1');
      requests.push(head);
      const bytes = typeof answer === 'function' ? answer(socket, head) : answer;
      if (typeof bytes === 'string') socket.write(bytes, 'latin1');
    });
  };
  const server = tls ? createTlsServer(tls, accept) : createServer(accept);
  await once(server.listen(port, host), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(stop);
  const bound = server.address().port;
  const origin = `${tls ? 'https' : 'http'}://${host}:${bound}`;
  return { origin, url: `${origin}/`, port: bound, requests, sockets, stop };
}

/**
 * A name server. Each name has a list of addresses, or is 'silent', 'failing', `{ v4Only }` (silent for IPv6) or
 * `{ v6Only }` (failing for IPv4); others do not exist. An answer is sent once what `hold` returns for its record type has resolved.
 */
export async function startDns(names = {}, hold = (_type) => {}) {
  const queries = [];
  const socket = createSocket('udp4');
  socket.on('message', async (query, peer) => {
    const labels = [];
    let at = 12;
    for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString('latin1', at + 1, at + 1 + query[at]));
    const type = query.readUInt16BE(at + 1);
    const entry = names[labels.join('.').toLowerCase()];
    if (type === 1) queries.push(labels.join('.').toLowerCase());
    if (entry === 'silent' || (entry?.v4Only && type !== 1)) return;
    const records = (Array.isArray(entry) ? entry : (entry?.v4Only ?? entry?.v6Only ?? []))
      .map((address) => ipaddr.parse(address).toByteArray())
      .filter((bytes) => bytes.length === (type === 1 ? 4 : 16))
      .map((bytes) => [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 120, 0, bytes.length, ...bytes]);
    const code = entry === undefined ? 3 : entry === 'failing' || (entry.v6Only && type === 1) ? 2 : 0;
    const header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, records.length, 0, 0, 0, 0];
    const held = hold(type);
    if (held) await held;
    socket.send(Buffer.from([...header, ...query.subarray(12, at + 5), ...records.flat()]), peer.port, peer.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return { dnsServers: [`127.0.0.1:${socket.address().port}`], queries };
}

/** A fetcher that may reach only 127.0.0.1, and asks only a name server of the test's own. */
export async function startFetcher(options = {}) {
  const fetcher = new HttpTransport({
    allowNet: ['127.0.0.1'],
    userAgent: 'test/1',
    timeoutMs: 10_000,
    http: 'auto',
    proxy: null,
    ca: null,
    maxBytesInFlight: 1 << 26,
    clock: systemClock,
    dnsServers: options.dnsServers ?? (await startDns()).dnsServers,
    ...options,
  });
  onTestFinished(() => fetcher.close());
  const get = (url, request = {}) => fetcher.fetch({ url, plan: () => ({ maxBytes: 1 << 24 }), ...request });
  return { fetcher, get };
}

export const bodyOf = (result) => (result.ok ? result.response.wire.toString('latin1') : result);

export const closed = (socket) => socket.closed || new Promise((resolve) => socket.once('close', resolve));

export function manualClock() {
  let time = 0;
  const timers = new Set();
  return {
    now: () => time,
    monotonic: () => time,
    after(ms, callback) {
      const timer = { at: time + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    advance(ms) {
      time += ms;
      for (const timer of [...timers]) if (timer.at <= time && timers.delete(timer)) timer.callback();
    },
    pending: () => timers.size,
  };
}

/** A self-signed certificate and its key. */
export function certificateFor(altNames, name = 'test') {
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout - -days 2 -subj /CN=${name}`;
  const pem = execFileSync('openssl', [...flags.split(' '), '-addext', `subjectAltName=${altNames}`], {
    encoding: 'utf8',
    stdio: 'pipe',
  });
  const split = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, split), cert: pem.slice(split) };
}
