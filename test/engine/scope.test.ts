import { expect, test } from 'vitest';
import { describeOnBothStores, newStore, outcomesOf } from '../support/crawl.ts';
import { page, redirect, startSite } from '../support/site.ts';

const wide = (path) => (path === '/robots.txt' ? 404 : page(path, `${path}a`, `${path}b`, `${path}c`));

describeOnBothStores('scope and limits', (newStore) => {
  test("a seed's redirect widens the scope and says so, and no other redirect does", async () => {
    const outside = await startSite({}, { host: 3 });
    const moved = await startSite(
      { '/': page('new', '/more', '/out'), '/more': page('more'), '/out': redirect(outside.url()) },
      { host: 2 },
    );
    const old = await startSite({ '/': redirect(moved.url()) });
    const store = newStore();
    const crawl = await store.crawl(old.url());
    expect(moved.paths()).toEqual(['/', '/more', '/out']);
    expect(outside.requests).toEqual([]);
    expect((await outcomesOf(crawl))[outside.url()]).toBe('skipped scope');
    expect(store.notices).toMatchObject([{ code: 'scope-widened' }]);
  });

  test('skipped URLs are judged again when a rule changes, and nothing is fetched twice', async () => {
    const other = await startSite({ '/linked': page('linked'), '/': page('other') }, { host: 2 });
    const site = await startSite({
      '/': page('home', '/a', '/cart', other.url('/linked')),
      '/a': page('a', '/b'),
      '/b': page('b'),
      '/cart': page('cart'),
    });
    const store = newStore();
    expect(await outcomesOf(await store.crawl(site.url(), { maxDepth: 1, exclude: '/cart*' }), site)).toMatchObject({
      '/b': 'skipped depth',
      '/cart': 'skipped excluded',
      [other.url('/linked')]: 'skipped scope',
    });
    await store.crawl(other.url(), { maxDepth: 2, exclude: '/none' });
    expect(site.paths().sort()).toEqual(['/', '/a', '/b', '/cart']);
    expect(other.paths().sort()).toEqual(['/', '/linked']);
    expect(store.notices.map(({ message }) => message)).toContain('--max-depth is now 2; it was 1.');
  });

  test('a shorter path lifts the depth limit without another request', async () => {
    const site = await startSite({ '/': page('home', '/a'), '/a': page('a', '/b'), '/b': page('b') });
    const store = newStore();
    await store.crawl(site.url(), { maxDepth: 1 });
    await store.crawl(site.url('/a'));
    expect(site.paths()).toEqual(['/', '/a', '/b']);
  });

  test('--max-pages bounds one run, and budgets bound the cycle over all workers', async () => {
    const sites = await Promise.all(
      [1, 2, 3].map((host) => startSite((path) => (path === '/robots.txt' ? 404 : `${host} ${wide(path)}`), { host })),
    );
    const total = () => sites.flatMap((site) => site.paths()).length;
    const store = newStore();
    await store.crawl(
      sites.map(({ url }) => url()),
      { maxPages: 7, maxPagesPerCycle: 40, maxPagesPerHost: 15 },
    );
    expect(total()).toBe(7);
    const [crawl] = await Promise.all([store.crawl([]), store.crawl([])]);
    expect(total()).toBe(40);
    expect(Math.max(...sites.map((site) => site.paths().length))).toBeLessThanOrEqual(15);
    expect((await crawl.status()).outcomes.queued).toBe(0);
  });

  test('a removed seed takes its site out of scope, and leaves its pages', async () => {
    const site = await startSite(wide);
    const store = newStore();
    const crawl = await store.crawl(site.url(), { maxPages: 1 });
    expect(await crawl.removeSeeds([site.url(), site.url('/a')])).toMatchObject({ read: 2, changed: 1 });
    await crawl.work();
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      '/a': 'skipped scope',
      '/b': 'skipped scope',
      '/c': 'skipped scope',
    });
  });
});

test('--scope path, --include and --exclude', async () => {
  const site = await startSite({
    '/docs/': page('docs', 'a.html', 'b.txt', 'old/c.html', '/blog/d.html'),
    '/docs/a.html': page('a'),
  });
  const crawl = await newStore().crawl(site.url('/docs/'), { scope: 'path', include: '*.html', exclude: 're:/old/' });
  expect(await outcomesOf(crawl, site)).toEqual({
    '/docs/': 'stored',
    '/docs/a.html': 'stored',
    '/docs/b.txt': 'skipped excluded',
    '/docs/old/c.html': 'skipped excluded',
    '/blog/d.html': 'skipped scope',
  });
});

test('the address guard holds at every hop, and the flag that it suggests works', async () => {
  const barred = await startSite({ '/admin': page('admin') }, { host: 2 });
  const site = await startSite({ '/': redirect(barred.url('/admin')) });
  const store = newStore();
  const crawl = await store.crawl(site.url(), { allowNet: '127.0.0.1' });
  expect(barred.requests).toEqual([]);
  const { reason, detail } = await crawl.why(barred.url('/admin'));
  expect(reason).toBe('address');
  await store.crawl(site.url(), { allowNet: ['127.0.0.1', /--allow-net (\S+)/.exec(detail)[1]] });
  expect(barred.paths()).toEqual(['/admin']);
});

test('--max-time ends a run that has more to do', async () => {
  const site = await startSite(wide);
  const crawl = await newStore().open({ maxTime: '200ms', delay: '1s' });
  await crawl.seed([site.url()]);
  expect(await crawl.work()).toMatchObject({ ended: 'max-time' });
  expect((await crawl.status()).outcomes.queued).toBeGreaterThan(0);
});

test('turning sitemaps off holds for those that an earlier cycle found', async () => {
  const site = await startSite({ '/robots.txt': 'Sitemap: /map.txt', '/': page('home'), '/map.txt': () => site.url() });
  const store = newStore();
  await store.crawl(site.url(), { sitemaps: true });
  const crawl = await store.open({ sitemaps: false });
  await crawl.recrawl();
  await crawl.work();
  expect(site.paths()).toEqual(['/', '/map.txt', '/']);
});
