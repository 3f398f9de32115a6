import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readHostsFile } from '../../src/http/dns/name-resolver.ts';
import { bodyOf, manualClock, ok, startDns, startFetcher, startSite } from './harness.ts';

vi.mock('node:dns/promises', async (original) => ({
  ...(await original()),
  lookup: async (name) => (name === 'wiki' ? [{ address: '127.0.0.1' }] : Promise.reject({ code: 'ENOTFOUND' })),
}));

test('a listener outside the allowed range gets no connection, under any spelling or name', async () => {
  const barred = await startSite(ok());
  const { dnsServers } = await startDns({ 'inner.test': ['127.0.0.1'], 'mapped.test': ['::ffff:127.0.0.1'] });
  const { get, fetcher } = await startFetcher({ dnsServers, allowNet: ['127.0.0.2'] });
  for (const host of [
    '127.0.0.1',
    '0x7f.1',
    '[::ffff:7f00:1]',
    'localhost.',
    'a.localhost',
    'inner.test',
    'mapped.test',
  ])
    expect(await get(`http://${host}:${barred.port}/`)).toMatchObject({ kind: 'address', sent: false });
  expect(await get(barred.url)).toMatchObject({ detail: '127.0.0.1' });
  expect(await fetcher.addressOf('inner.test')).toBe(null);
  expect(barred.sockets).toHaveLength(0);
});

test('of the addresses of a name, refused ones are passed over and the next follows one that fails', async () => {
  const site = await startSite(ok());
  const barred = await startSite(ok(), { host: '127.0.0.2', port: site.port });
  (await startSite(ok(), { host: '127.0.0.3', port: site.port })).stop();
  const { dnsServers } = await startDns({ 'site.test': ['127.0.0.2', '127.0.0.3', '127.0.0.1'] });
  const { get, fetcher } = await startFetcher({ dnsServers, allowNet: ['127.0.0.1', '127.0.0.3'] });
  expect(await fetcher.addressOf('site.test')).toBe('127.0.0.3');
  expect(await get(`http://site.test:${site.port}/`)).toMatchObject({ ok: true, address: '127.0.0.1' });
  expect(barred.sockets).toHaveLength(0);
});

test('an answer is cached for its TTL, and the next one is checked afresh', async () => {
  const site = await startSite(ok('hello', 'Connection: close\r\n'));
  const barred = await startSite(ok(), { host: '127.0.0.2', port: site.port });
  const names = { 'site.test': ['127.0.0.1'] };
  const { dnsServers, queries } = await startDns(names);
  const clock = manualClock();
  const { get } = await startFetcher({ dnsServers, clock });
  const url = `http://site.test:${site.port}/`;
  await Promise.all([get(url), get(url)]);
  names['site.test'] = ['127.0.0.2'];
  clock.advance(119_000);
  expect(bodyOf(await get(url))).toBe('hello');
  expect(queries).toEqual(['site.test']);
  clock.advance(2000);
  expect(await get(url)).toMatchObject({ kind: 'address', detail: '127.0.0.2' });
  expect(barred.sockets).toHaveLength(0);
});

test('the blocklist holds for an open connection too', async () => {
  const site = await startSite(ok());
  const blocked = new Set();
  const { get } = await startFetcher({ isBlocked: (address) => blocked.has(address) });
  await get(site.url);
  blocked.add('127.0.0.1');
  expect(await get(site.url)).toMatchObject({ kind: 'blocked', detail: '127.0.0.1', sent: false });
});

test('a missing name differs from a failing server', async () => {
  const { dnsServers } = await startDns({ 'empty.test': [], 'broken.test': 'failing' });
  const { get } = await startFetcher({ dnsServers });
  const names = ['absent.test', 'empty.test', `${'a'.repeat(70)}.test`, 'a..test', 'broken.test'];
  const results = await Promise.all(names.map((name) => get(`http://${name}/`)));
  expect(results.map(({ kind }) => kind)).toEqual(['dns', 'dns', 'dns', 'dns', 'dns-unavailable']);
});

test('slow names hold up no other, and end at the deadline', async () => {
  const slow = Array.from({ length: 20 }, (_, i) => `slow${i}.test`);
  const names = { ...Object.fromEntries(slow.map((name) => [name, 'silent'])), 'quick.test': ['127.0.0.1'] };
  const clock = manualClock();
  const { get, fetcher } = await startFetcher({ dnsServers: (await startDns(names)).dnsServers, clock });
  const waiting = slow.map((name) => get(`http://${name}/`));
  expect(await fetcher.addressOf('quick.test')).toBe('127.0.0.1');
  clock.advance(10_000);
  for (const result of await Promise.all(waiting))
    expect(result).toMatchObject({ kind: 'dns-unavailable', detail: 'no DNS answer within 10000 ms' });
});

test('a name may have only IPv6, or a server that ignores IPv6 queries', async () => {
  const { dnsServers } = await startDns({ 'six.test': ['::1'], 'four.test': { v4Only: ['127.0.0.1'] } });
  const { fetcher } = await startFetcher({ dnsServers, allowNet: ['127.0.0.1', '::1'] });
  const addresses = await Promise.all(['six.test', 'four.test', '[::1]'].map((name) => fetcher.addressOf(name)));
  expect(addresses).toEqual(['::1', '127.0.0.1', '::1']);
});

test('a name without a dot is left to the system', async () => {
  const { fetcher } = await startFetcher({ dnsServers: undefined });
  expect([await fetcher.addressOf('wiki'), await fetcher.addressOf('absent')]).toEqual(['127.0.0.1', null]);
});

test('the hosts file is read', () => {
  const folder = mkdtempSync(join(tmpdir(), 'hosts-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'hosts'), '# 10.0.0.9 no\r\n10.0.0.1\tWiki  b # c\r\nnonsense d\n::1 wiki\n');
  expect(Object.fromEntries(readHostsFile(join(folder, 'hosts')))).toEqual({
    wiki: ['10.0.0.1', '::1'],
    b: ['10.0.0.1'],
  });
  expect(readHostsFile(join(folder, 'absent')).size).toBe(0);
});
