import { expect, test } from 'vitest';
import { expectProblem, serve, startWorker } from '../../server/served.ts';
import { describeOnBothStores, newStore, outcomesOf } from '../../support/crawl.ts';
import { startEndlessSite } from '../../support/running.ts';
import { shell } from '../../support/shell.ts';
import { page, prose, redirect, startSite } from '../../support/site.ts';

describeOnBothStores('part of a site', (newStore) => {
  test('is fetched within its limit, with or without a worker, and the queue is left alone', async () => {
    const [site, queued] = [await startEndlessSite(1), await startSite({ '/': page('queued') }, { host: 2 })];
    const entry = await startSite({ '/': redirect(site.url()) }, { host: 3 });
    const crawl = await newStore().open();
    await crawl.seed([queued.url()]);
    const first = await crawl.fetchSite(entry.url(), { maxPages: 3 });
    expect(first).toMatchObject({ ended: 'max-pages', known: 0, left: 4 });
    expect(site.paths()).toEqual(['/', '/p1', '/p2']);
    expect(queued.requests).toEqual([]);

    await startWorker(crawl);
    const second = await crawl.fetchSite(site.url(), { maxDepth: 2 });
    expect(second).toMatchObject({ ended: 'done', known: 3, left: 0 });
    expect(second.pages.map(({ outcome }) => outcome)).toEqual(Array(4).fill('stored'));
    expect(site.paths().sort()).toEqual(['/', '/p1', '/p2', '/p3', '/p4', '/p5', '/p6']);
  });
});

test('fetchSite keeps to a folder, says why it ended, and completes the cycle', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /docs/no',
    '/docs/': page('docs', 'a', 'no', '/blog'),
    '/docs/a': `<meta name=robots content=nofollow>${page('a', 'b')}`,
  });
  const store = newStore();
  const crawl = await store.open();
  const { pages } = await crawl.fetchSite(site.url('/docs/'), { scope: 'path' });
  expect(pages.map(({ outcome, reason }) => reason ?? outcome)).toEqual(['stored', 'stored', 'robots']);
  expect((await crawl.status()).cycles).toMatchObject([{ status: 'completed' }]);
  await crawl.setHostDelay(site.hostname, '1m');
  const late = await crawl.fetchSite(site.url('/late'), { waitMs: 100 });
  expect(late).toMatchObject({ ended: 'max-time', pages: [{ outcome: 'queued' }] });
  await crawl.pause();
  expect(await crawl.fetchSite(site.url('/other'))).toMatchObject({ ended: 'paused', pages: [] });
  expect(site.paths()).toEqual(['/docs/', '/docs/a']);
});

test('the API fetches one page of a new site, gives Markdown as show does, and a later seed gets the rest', async () => {
  const site = await startSite({
    '/robots.txt': 'Sitemap: /map.xml',
    '/old': redirect('/'),
    '/': `<main><h1>Home</h1><p>${prose('home')}</p><a href=/a>a</a></main>`,
    '/a': page('a'),
  });
  const store = newStore();
  const crawl = await store.open({ sitemaps: true });
  const api = await serve(crawl);
  await startWorker(crawl);
  const url = site.url('/old');
  expect((await api.post('/v1/fetch', { url })).body.detail).toContain('"alone": true');
  expectProblem(await api.post('/v1/fetch', { url, alone: true, seed: true }), 400);
  const { body } = await api.post('/v1/fetch', { url, alone: true, with: 'markdown' });
  expect(body.markdown).toBe(`# Home\n\n${prose('home')}\n\n[a](${site.url('/a')})\n`);
  expect((await api.get('/v1/content', { url: site.url(), as: 'markdown' })).body).toBe(body.markdown);
  const bare = `${prose('home')}\n\na\n`;
  const query = { url: site.url(), omit: 'h1', linkTargets: false };
  expect((await api.get('/v1/content', { ...query, as: 'markdown' })).body).toBe(bare);
  expectProblem(await api.get('/v1/content', query), 400);
  expectProblem(await api.get('/v1/content', { ...query, as: 'markdown', omit: 'h1 >' }), 400);
  const flags = ['--markdown', '--omit', 'h1', '--no-link-targets', ...store.flags];
  expect((await shell().run(['show', url, ...flags])).stdout).toBe(bare);
  expect(await outcomesOf(crawl, site)).toEqual({ '/old': 'redirect', '/': 'stored', '/a': 'skipped scope' });
  expect(site.requests.map(({ path }) => path)).toEqual(['/robots.txt', '/old', '/']);

  await crawl.seed([site.url()]);
  await expect.poll(async () => (await outcomesOf(crawl, site))['/a'], { timeout: 30_000 }).toBe('stored');
});
