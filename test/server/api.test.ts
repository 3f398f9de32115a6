import { expect, test } from 'vitest';
import { describeOnBothStores, outcomesOf } from '../support/crawl.ts';
import { page, redirect, startSite } from '../support/site.ts';
import { allPages, expectProblem, PATIENTLY, serve, startWorker } from './served.ts';

const numbered = (count) => Array.from({ length: count }, (_, i) => `/p${i}`);

describeOnBothStores('the API', (newStore) => {
  test('checks, filters and adds lists of URLs', async () => {
    const site = await startSite({
      '/robots.txt': 'User-agent: *\nDisallow: /private',
      '/': page('home', '/absent'),
      '/new': page('new'),
    });
    const crawl = await newStore().crawl(site.url());
    await crawl.block(site.url('/shop'));
    const api = await serve(crawl);
    const ask = async (path, json, field) => (await api.post(path, json)).body.items.map((item) => item[field]);
    const urls = [
      ...['/#top', '/absent', '/private', '/shop/1', '/new'].map(site.url),
      'http://out.invalid/',
      'no url',
    ];

    expect(await ask('/v1/check', { urls }, 'url')).toEqual(urls);
    expect(await ask('/v1/check', { urls }, 'crawled')).toEqual([true, true, false, false, false, false, false]);
    const reasons = [null, null, 'robots', 'blocked', null, 'scope', 'invalid-url'];
    expect(await ask('/v1/filter', { urls }, 'reason')).toEqual(reasons);
    expect((await ask('/v1/filter', { urls }, 'detail'))[2]).toMatch(/line 2/);

    expectProblem(await api.post('/v1/frontier', { urls, seed: false }), 400);
    expectProblem(await api.post('/v1/frontier', { urls: ['file:///seeds.txt'] }), 400);
    expect(await crawl.page(site.url('/new'))).toBeNull();
    const links = { urls: [urls[0], ...urls.slice(3, 6)], seed: false };
    expect(await ask('/v1/frontier', links, 'outcome')).toEqual(['stored', 'skipped', 'queued', 'skipped']);
    await crawl.work();
    expect(site.paths()).toEqual(['/', '/absent', '/new']);
    expect(await crawl.page(site.url('/new'))).toMatchObject({ outcome: 'stored', seed: false });
  });

  test('fetches nothing from an address that --allow-net leaves out', async () => {
    const site = await startSite({ '/': page('home') }, { host: 2 });
    const crawl = await newStore().open({ allowNet: '127.0.0.1' });
    const api = await serve(crawl);
    await startWorker(crawl);
    const { body } = await api.post('/v1/fetch', { url: site.url(), seed: true });
    expect(body.record).toMatchObject({ outcome: 'skipped', reason: 'address' });
    expect((await api.post('/v1/filter', { urls: [site.url('/a')] })).body.items[0].reason).toBe('address');
    expect(site.requests).toEqual([]);
  });

  test('fetches a page now: ahead of the queue, politely, and again', async () => {
    const pages = {
      '/robots.txt': 'User-agent: *\nDisallow: /private',
      '/': page('home', ...numbered(500)),
      '/moved': redirect('/news'),
      '/news': page('first'),
    };
    const site = await startSite((path) => pages[path] ?? page(path));
    const crawl = await newStore().open({ delay: '100ms' });
    const api = await serve(crawl);
    await crawl.seed([site.url()]);
    const refused = await api.post('/v1/fetch', { url: site.url('/moved') });
    expectProblem(refused, 503);
    expect(refused.body.code).toBe('no-worker');
    expect(await crawl.page(site.url('/moved'))).toBeNull();

    await startWorker(crawl);
    await expect.poll(() => site.paths().length, PATIENTLY).toBeGreaterThan(2);
    const fetched = async (path) => (await api.post('/v1/fetch', { url: site.url(path) })).body;
    expect(await fetched('/moved')).toMatchObject({
      state: 'done',
      record: { url: site.url('/news'), title: 'first' },
    });
    pages['/news'] = '<title>second</title>Fresh news';
    expect(await fetched('/moved')).toMatchObject({
      record: { title: 'second' },
      text: expect.stringMatching(/Fresh/),
    });
    expect(await fetched('/private')).toMatchObject({ record: { outcome: 'skipped', reason: 'robots' } });
    expect((await crawl.progress()).queued).toBeGreaterThan(100);
    expect(Math.min(...site.gaps())).toBeGreaterThan(98);
    expect((await api.get('/v1/diff', { url: site.url('/news') })).body.diff).toMatch(/^\+.*Fresh news/m);

    expectProblem(await api.post('/v1/fetch', { url: 'http://out.invalid/' }), 422);
    await api.post('/v1/pause');
    expectProblem(await api.post('/v1/fetch', { url: site.url() }), 409);
  });

  test('gives up waiting for a page, which stays queued', async () => {
    const site = await startSite({ '/': page('home') });
    const crawl = await newStore().open({ delay: '1m' });
    const api = await serve(crawl);
    await startWorker(crawl);
    const answer = await api.post('/v1/fetch', { url: site.url(), seed: true, wait: 0.2 });
    expect(answer).toMatchObject({ status: 202, body: { state: 'waiting', record: { outcome: 'queued' } } });
    const hosts = async () => (await api.get('/v1/hosts')).body.items;
    await expect.poll(hosts, PATIENTLY).toMatchObject([{ state: 'delay', queued: 1, delayMs: 60_000 }]);
  });

  test('pages through records, dead letters, search results and the feed', async () => {
    const broken = ['/p1', '/p4', '/p7'];
    const answer = (path) => (broken.includes(path) ? 500 : `${page(path, ...numbered(9))} heron`);
    const [one, two] = [await startSite(answer), await startSite(answer, { host: 2 })];
    const crawl = await newStore().crawl([one.url(), two.url()], { retries: 0 });
    const api = await serve(crawl);
    const urlsIn = async (path, query) => (await allPages(api, path, { limit: 3, ...query })).map(({ url }) => url);
    expect(await urlsIn('/v1/pages', { all: true })).toEqual(Object.keys(await outcomesOf(crawl)));
    expect(await urlsIn('/v1/pages', { host: two.hostname })).toHaveLength(7);
    expect(new Set(await urlsIn('/v1/search', { q: 'heron', limit: 2 })).size).toBeGreaterThanOrEqual(7);
    expect((await urlsIn('/v1/dead-letters')).sort()).toEqual([...broken.map(one.url), ...broken.map(two.url)]);

    const first = (await api.get('/v1/feed', { limit: 10 })).body;
    const rest = (await api.get('/v1/feed', { cursor: first.next })).body;
    expect([first.items.length, first.more, rest.items.length, rest.more]).toEqual([10, true, 4, false]);

    expect((await api.post('/v1/dead-letters/retry', { url: one.url('/p1') })).body).toEqual({ queued: 1 });
    expect((await api.post('/v1/dead-letters/retry')).body).toEqual({ queued: 5 });
    const { next } = (await api.get('/v1/hosts', { limit: 1 })).body;
    expectProblem(await api.get('/v1/pages', { cursor: next }), 400);
  });

  test('finds the few matches in a long stretch of URLs', async () => {
    const crawl = await newStore().open({ exclude: '/*z' });
    const urls = Array.from({ length: 20_100 }, (_, i) => `http://long.invalid/${i}${i % 10_000 === 9999 ? 'z' : ''}`);
    await crawl.seed(urls);
    const first = await crawl.listRecords({ outcome: 'gone' });
    expect(first).toEqual({ items: [], next: expect.any(String) });
    expect(await crawl.listRecords({ outcome: 'gone', cursor: first.next })).toEqual({ items: [], next: null });
    expect(await allPages(await serve(crawl), '/v1/pages', { outcome: 'skipped' })).toHaveLength(2);
  });

  test('sorts hosts, and says why each is waiting', async () => {
    const sites = [
      await startSite({ '/': page('one', '/a', '/b') }),
      await startSite({ '/robots.txt': 503 }, { host: 2 }),
      await startSite({ '/': page('three', '/a') }, { host: 3 }),
    ];
    const seeds = sites.map((site) => site.url());
    const crawl = await newStore().crawl(seeds, { retries: 0, maxWait: 0 });
    await crawl.seed(['http://waiting.invalid/']);
    await crawl.block('127.0.0.3');
    const api = await serve(crawl);
    const hosts = (query) => allPages(api, '/v1/hosts', { limit: 1, ...query });
    const names = async (query) => (await hosts(query)).map(({ host }) => host);

    expect(await hosts()).toMatchObject([
      { state: 'idle', fetched: 3, queued: 0, nextAt: null },
      { state: 'deferred', why: expect.stringMatching(/^robots-unreachable/) },
      { state: 'blocked' },
      { state: 'ready', why: 'No worker is running', queued: 1 },
    ]);
    expect((await names({ sort: 'fetched', order: 'desc' })).slice(0, 2)).toEqual(['127.0.0.1', '127.0.0.3']);
    for (const sort of ['host', 'delay', 'next']) {
      expect(await names({ sort, order: 'desc' })).toEqual((await names({ sort })).reverse());
    }
    expect(await names({ only: 'deferred' })).toEqual(['127.0.0.2']);
    await crawl.pause();
    expect(await hosts({ prefix: 'WAIT' })).toMatchObject([{ host: 'waiting.invalid', state: 'paused' }]);
  });
});
