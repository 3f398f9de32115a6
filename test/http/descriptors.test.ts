import { expect, test, vi } from 'vitest';
import { BoundedMap } from '../../src/core/bounded-map.ts';
import { failureFrom } from '../../src/http/failure.ts';
import { bodyOf, closed, manualClock, ok, startFetcher, startSite } from './harness.ts';

vi.mock('../../src/http/socket-allowance.ts', () => ({ socketAllowance: () => 2 }));

test('requests wait for a descriptor, and the wait is not counted against them', async () => {
  const [stuck, quick] = [await startSite(() => null), await startSite(ok())];
  const clock = manualClock();
  const { get } = await startFetcher({ clock });
  const results = Promise.all([stuck, stuck, quick, quick, quick].map((site) => get(site.url)));
  await vi.waitFor(() => expect(stuck.requests).toHaveLength(2), { timeout: 10_000 });
  expect(quick.sockets).toHaveLength(0);
  clock.advance(10_000);
  expect((await results).map((result) => result.kind ?? 'ok')).toEqual(['timeout', 'timeout', 'ok', 'ok', 'ok']);
});

test('idle connections make room for new ones, oldest first', async () => {
  const sites = await Promise.all([1, 2, 3].map(() => startSite(ok())));
  const { get } = await startFetcher({ clock: manualClock() });
  for (const site of [...sites, sites[1]]) expect(bodyOf(await get(site.url))).toBe('hello');
  await closed(sites[0].sockets[0]);
  expect(sites[1].sockets).toHaveLength(1);
});

test('running out of descriptors or ports is not blamed on the site', () => {
  const kinds = ['EMFILE', 'EADDRNOTAVAIL', 'ECONNREFUSED'].map((code) => failureFrom({ code }, 'connect').kind);
  expect(kinds).toEqual(['local', 'local', 'connect']);
});

test('a cache forgets its oldest entries', () => {
  const cache = new BoundedMap(4);
  const keys = [...'abcdefgh'];
  for (const key of keys) cache.set(key, true);
  expect(keys.filter((key) => cache.get(key))).toEqual([...'efgh']);
});
