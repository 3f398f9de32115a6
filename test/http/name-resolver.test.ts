import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { manualClock, ok, startDns, startFetcher, startSite } from './harness.ts';

/** Stands in for the machine: the name servers that Node finds, and what the system's resolver knows. */
const machine = vi.hoisted(() => ({ servers: [], names: {}, lookups: [] }));

vi.mock('node:dns/promises', async (original) => {
  const real = await original();
  class Resolver extends real.Resolver {
    constructor(options) {
      super(options);
      this.setServers(machine.servers);
    }
  }
  async function lookup(name) {
    machine.lookups.push(name);
    return machine.names[name]?.map((address) => ({ address })) ?? Promise.reject({ code: 'ENOTFOUND' });
  }
  return { ...real, Resolver, lookup };
});

function fetcherOn(servers, names, options = {}) {
  Object.assign(machine, { servers, names, lookups: [] });
  return startFetcher({ dnsServers: undefined, ...options });
}

async function stoppedServer() {
  const socket = createSocket('udp4');
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  const { port } = socket.address();
  await once(socket.close(), 'close');
  return `127.0.0.1:${port}`;
}

test("with no name server listening, the system's resolver answers, behind the same guard", async () => {
  const site = await startSite(ok());
  const barred = await startSite(ok(), { host: '127.0.0.2', port: site.port });
  const { get } = await fetcherOn([await stoppedServer()], { 'site.test': ['127.0.0.1'], 'inner.test': ['127.0.0.2'] });
  expect(await get(`http://site.test:${site.port}/`)).toMatchObject({ ok: true });
  expect(await get(`http://inner.test:${site.port}/`)).toMatchObject({ kind: 'address', detail: '127.0.0.2' });
  expect(await get(`http://absent.test:${site.port}/`)).toMatchObject({ kind: 'dns' });
  expect(barred.sockets).toHaveLength(0);
});

test('a server that works keeps the names that it fails for', async () => {
  const { dnsServers } = await startDns({ 'site.test': ['127.0.0.1'], 'broken.test': 'failing' });
  const { fetcher } = await fetcherOn(dnsServers, { 'broken.test': ['127.0.0.1'] });
  expect(await fetcher.addressOf('site.test')).toBe('127.0.0.1');
  expect(await fetcher.addressOf('broken.test')).toBe(null);
  expect(machine.lookups).toEqual([]);
});

test('a late IPv6 answer serves the request that waits, and later ones', async () => {
  const site = await startSite(ok('hello', 'Connection: close\r\n'));
  (await startSite(ok(), { host: '127.0.0.3', port: site.port })).stop();
  let answer = () => {};
  const held = new Promise((resolve) => {
    answer = resolve;
  });
  const names = { 'site.test': ['127.0.0.3', '::ffff:127.0.0.1'] };
  const { dnsServers, queries } = await startDns(names, (type) => type === 28 && held);
  const { get, fetcher } = await fetcherOn(dnsServers, {}, { allowNet: ['127.0.0.1', '127.0.0.3'] });
  expect(await fetcher.addressOf('site.test')).toBe('127.0.0.3');
  const first = get(`http://site.test:${site.port}/`);
  answer();
  expect(await first).toMatchObject({ ok: true });
  expect(await get(`http://site.test:${site.port}/`)).toMatchObject({ ok: true });
  expect(queries).toEqual(['site.test']);
});

test('an answer that lacks IPv4 because its query failed is soon asked for again', async () => {
  const names = { 'site.test': { v6Only: ['::1'] } };
  const { dnsServers } = await startDns(names);
  const clock = manualClock();
  const { fetcher } = await fetcherOn(dnsServers, {}, { clock, allowNet: ['127.0.0.1', '::1'] });
  expect(await fetcher.addressOf('site.test')).toBe('::1');
  names['site.test'] = ['127.0.0.1', '::1'];
  clock.advance(6000);
  expect(await fetcher.addressOf('site.test')).toBe('127.0.0.1');
});
