import { expect, test } from 'vitest';
import { collect, describeOnBothStores, outcomesOf } from '../support/crawl.ts';
import { page, redirect, startSite } from '../support/site.ts';

describeOnBothStores('a crawl', (newStore) => {
  test('gives every URL an outcome, breadth first', async () => {
    const site = await startSite({
      '/robots.txt': 'User-agent: *\nDisallow: /private',
      '/': page('home', '/a', '/b', '/private', 'http://elsewhere.invalid/'),
      '/a': page('a', '/deep', '/absent'),
      '/b': redirect('/c'),
      '/c': page('c'),
      '/deep': page('c'),
    });
    const crawl = await newStore().open();
    await crawl.seed([site.url()]);
    const yielded = await collect(crawl.run({ all: true }));
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      '/a': 'stored',
      '/b': 'redirect',
      '/c': 'stored',
      '/deep': 'duplicate',
      '/absent': 'failed status',
      '/private': 'skipped robots',
      'http://elsewhere.invalid/': 'skipped scope',
    });
    expect(yielded).toHaveLength(8);
    expect(site.paths()).toEqual(['/', '/a', '/b', '/c', '/deep', '/absent']);
  });

  test('ends whole with more hosts than a worker holds at once', async () => {
    const start = (_, i) => startSite((path) => page(`${i} ${path}`, '/next'), { host: i + 1 });
    const sites = await Promise.all(Array.from({ length: 300 }, start));
    const seeds = sites.map((site) => site.url());
    await newStore().crawl(seeds, { allowNet: '127.0.0.0/23' });
    expect(new Set(sites.map((site) => site.paths().join(' ')))).toEqual(new Set(['/ /next']));
  });
});
