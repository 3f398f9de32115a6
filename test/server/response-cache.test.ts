import { expect, test, vi } from 'vitest';
import { CACHED_FOR_MS, ResponseCache } from '../../src/feature-support/routes/response-cache.ts';
import { newStore } from '../support/crawl.ts';
import { serve } from './served.ts';

test('refreshes of a large crawl do not count or sort its hosts again, until it is steered', async () => {
  const crawl = await newStore().open();
  const [status, listHosts] = [vi.fn(crawl.status), vi.fn(crawl.listHosts)];
  const api = await serve({ ...crawl, status, listHosts });
  async function refreshTwice() {
    for (const _ of [1, 2]) {
      await api.get('/v1/status');
      await api.get('/v1/hosts', { sort: 'fetched', limit: 50 });
    }
    return [status.mock.calls.length, listHosts.mock.calls.length];
  }
  await crawl.seed(['http://small.invalid/']);
  expect(await refreshTwice()).toEqual([2, 2]);
  await crawl.seed(Array.from({ length: 2000 }, (_, i) => `http://site-${i}.invalid/`));
  expect(await refreshTwice()).toEqual([3, 3]);
  await api.post('/v1/blocks', { pattern: 'small.invalid' });
  expect(await refreshTwice()).toEqual([4, 4]);
  await crawl.pause();
  expect((await api.get('/v1/status')).body.paused).toBe(true);
});

test('a cached answer expires', async () => {
  let now = 0;
  const cache = new ResponseCache({ monotonic: () => now });
  const ask = () => cache.get({}, async () => `made at ${now}`, Boolean);
  await ask();
  now = CACHED_FOR_MS - 1;
  expect(await ask()).toBe('made at 0');
  now = CACHED_FOR_MS;
  expect(await ask()).toBe(`made at ${CACHED_FOR_MS}`);
});
