import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openCrawl } from '../../src/index.ts';
import { collect, newStore, outcomesOf, recordsOf } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

const endless = (path) => (path === '/robots.txt' ? 404 : page(path, `${path}a`, `${path}b`));

test('run yields each page with its body, and the library leaves the process alone', async () => {
  const html =
    '<meta charset=windows-1252><title>Caf\xe9</title><p>Open <b>late</b><script>no()</script><a href=/absent></a>';
  const site = await startSite({
    '/': { headers: { 'content-type': 'text/html' }, body: Buffer.from(html, 'latin1') },
  });
  const listeners = process.listenerCount('SIGINT');
  const crawl = await newStore().open();
  await crawl.seed([site.url()]);
  const [home, ...others] = await collect(crawl.run());
  expect(others).toEqual([]);
  expect(home).toMatchObject({ title: 'Café', seed: true, depth: 0, hasContent: true, charset: 'windows-1252' });
  expect([await home.html(), await home.body()]).toEqual([html, Buffer.from(html, 'latin1')]);
  expect(await home.text()).toMatch(/Open late$/);
  expect(process.listenerCount('SIGINT')).toBe(listeners);
  await crawl.close();
  await expect(crawl.status()).rejects.toMatchObject({ code: 'closed' });
});

test('a slow loop slows the crawl, break stops it, and the next run carries on', async () => {
  const site = await startSite(endless);
  const crawl = await newStore().open();
  await crawl.seed([site.url()]);
  for await (const _ of crawl.run()) {
    const hasStalled = async () => {
      const before = site.requests.length;
      const { done } = await crawl.progress();
      return done > 100 && done === site.paths().length && before === site.requests.length;
    };
    await vi.waitUntil(hasStalled, { timeout: 30_000 });
    break;
  }
  const { workers, outcomes } = await crawl.status();
  expect([workers, outcomes.stored]).toEqual([[], site.paths().length]);
  const stop = new AbortController();
  for await (const _ of crawl.run({ signal: stop.signal })) stop.abort();
  expect(site.paths().length).toBeGreaterThan(outcomes.stored);
  expect(new Set(site.paths()).size).toBe(site.paths().length);
});

test('many pages in a slow extract hook at once print no warning', async () => {
  const warn = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => warn.mockRestore());
  const sites = await Promise.all(
    Array.from({ length: 12 }, (_, i) => startSite({ '/': page(`site ${i}`) }, { host: i + 1 })),
  );
  const waiting = [];
  const extract = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === sites.length) for (const release of waiting) release(null);
    });
  await newStore().crawl(
    sites.map(({ url }) => url()),
    { extract },
  );
  expect(warn).not.toHaveBeenCalled();
});

test('close stops a run that is under way', async () => {
  const site = await startSite(endless);
  const crawl = await newStore().open();
  await crawl.seed([site.url()]);
  const working = crawl.work();
  await vi.waitUntil(() => site.paths().length > 0, { timeout: 30_000 });
  await crawl.close();
  expect(await working).toMatchObject({ ended: 'stopped' });
});

test('hooks filter, order and extract, and one that throws fails only its URL', async () => {
  const site = await startSite((path) =>
    path === '/' ? page('home', '/late', '/no', '/odd', '/bad', '/soon') : page(path),
  );
  const crawl = await newStore().crawl(site.url(), {
    filter: ({ url }) => (url.endsWith('/odd') ? null.boom : !url.endsWith('/no')),
    prioritize: ({ url }) => (url.endsWith('/soon') ? 10 : 1),
    extract: async (fetched) =>
      fetched.url.endsWith('/bad')
        ? Promise.reject(new Error('no price'))
        : { words: (await fetched.text()).length > 0 },
  });
  expect(site.paths()).toEqual(['/', '/soon', '/late', '/bad']);
  expect(await recordsOf(crawl, site)).toMatchObject({
    '/late': { data: { words: true } },
    '/no': { outcome: 'skipped', reason: 'filter' },
    '/odd': { outcome: 'failed', reason: 'hook' },
    '/bad': { outcome: 'failed', reason: 'hook' },
  });
  expect((await crawl.why(site.url('/bad'))).detail).toContain('no price');
});

test('a worker needs the files and secrets that the crawl uses, and no secret is kept', async () => {
  const site = await startSite({ '/': page('home', '/no') });
  const store = newStore();
  const hooks = join(store.folder, 'hooks.mjs');
  writeFileSync(hooks, 'export const filter = () => false;');
  const header = 'Authorization: Bearer hunter2';
  const first = await store.open({ hooks, header });
  await first.seed([site.url()]);
  await first.close();
  expect(readFileSync(join(store.store, 'crawl.db'), 'latin1')).not.toContain('hunter2');
  await expect(store.crawl([])).rejects.toMatchObject({
    code: 'missing-requirement',
    message: expect.stringContaining('--header'),
  });
  await expect(store.crawl([], { header, hooks: `${hooks}x` })).rejects.toThrow(`${hooks}x`);
  expect(await outcomesOf(await store.crawl([], { header }), site)).toEqual({ '/': 'stored', '/no': 'skipped filter' });
  expect(site.requests.at(-1).headers.authorization).toBe('Bearer hunter2');
});

test.each([
  [{ maxDeph: 1 }, [], 'invalid-setting', 'maxDepth'],
  [{ delay: 'soon' }, [], 'invalid-setting', '--delay'],
  [{ exclude: 're:(' }, [], 'invalid-setting', 're:('],
  [{ filter: 'yes' }, [], 'invalid-setting', 'function'],
  [{ store: 'mysql://ops:hunter2@db/crawl' }, [], 'invalid-setting', 'ops:***@'],
  [{ caFile: 'absent.pem' }, [], 'invalid-file', 'absent.pem'],
  [{}, ['mailto:ops@example.com'], 'invalid-url', 'mailto:'],
  [{}, [{ url: 'http://127.0.0.1/', priority: -1 }], 'invalid-seeds', 'priority'],
  [{ create: false }, [], 'store-missing', 'no crawl'],
])('%j with seeds %j is refused, and creates nothing', async (options, seeds, code, cause) => {
  const { store } = newStore();
  const attempt = openCrawl({ store, ...options }).then((crawl) => crawl.seed(seeds));
  await expect(attempt).rejects.toMatchObject({ code, message: expect.stringContaining(cause) });
  expect(existsSync(store)).toBe(false);
});

test('bodies cannot be left behind, and a default store takes no other site unasked', async () => {
  const site = await startSite({ '/': page('home') });
  const store = newStore();
  const crawl = await store.crawl(site.url());
  await expect(store.crawl([], { blobs: join(store.folder, 'elsewhere') })).rejects.toThrow('keeps its bodies in');
  await expect(crawl.seed(['http://127.0.0.2/'], { sameSitesOnly: true })).rejects.toThrow('--store');
  expect(await crawl.seed([site.url('/more')], { sameSitesOnly: true })).toMatchObject({ changed: 1 });
});
