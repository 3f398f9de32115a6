import { expect, test } from 'vitest';
import { startWorker } from '../../server/served.ts';
import { describeOnBothStores, outcomesOf } from '../../support/crawl.ts';
import { page, redirect, startSite } from '../../support/site.ts';

describeOnBothStores('fetching a page now', (newStore) => {
  test('follows every redirect anew, and is not stopped by a used budget', async () => {
    const pages = {
      '/old': page('old'),
      '/new': page('new'),
      '/loop': redirect('/back'),
      '/back': redirect('/loop'),
    };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(['/old', '/new', '/loop'].map(site.url), { maxPagesPerHost: 4 });
    await startWorker(crawl);
    pages['/old'] = redirect('/new');
    expect(await crawl.fetchNow(site.url('/old'))).toMatchObject({
      redirected: true,
      record: { url: site.url('/new'), outcome: 'unchanged' },
    });
    expect((await crawl.fetchNow(site.url('/back'))).record).toMatchObject({
      outcome: 'failed',
      reason: 'redirect-loop',
    });
    expect(Object.values(await outcomesOf(crawl, site))).toContain('failed redirect-loop');
    expect((await crawl.fetchNow(site.url('/unknown'))).record.reason).toBe('budget');
  });

  test('tries a deferred host again, unless the site asked for a pause', async () => {
    const pages = {
      '/robots.txt': 500,
      '/': page('home'),
      '/busy': { status: 503, headers: { 'retry-after': '3600' } },
    };
    const site = await startSite(pages);
    const crawl = await newStore().open({ retries: 0 });
    await startWorker(crawl);
    expect(await crawl.fetchNow(site.url(), { seed: true })).toMatchObject({
      record: { outcome: 'deferred' },
      notBefore: expect.any(String),
    });
    pages['/robots.txt'] = 'User-agent: *\nDisallow: /private';
    expect((await crawl.fetchNow(site.url())).record.outcome).toBe('stored');

    const { record, robotsFetchedAt } = await crawl.fetchNow(site.url('/private'));
    expect(record.reason).toBe('robots');
    expect(Date.parse(robotsFetchedAt)).toBeLessThanOrEqual(Date.parse((await crawl.page(site.url())).fetchedAt));
    expect((await crawl.why(site.url('/private'))).robotsFetchedAt).toBe(robotsFetchedAt);

    await crawl.fetchNow(site.url('/busy'));
    const sent = site.requests.length;
    expect(await crawl.fetchNow(site.url(), { refuseDuringPause: true })).toMatchObject({
      state: 'rejected',
      reason: 'retry-after',
      until: expect.any(String),
    });
    expect((await crawl.page(site.url())).outcome).toBe('stored');
    const { state, record: deferred, notBefore } = await crawl.fetchNow(site.url('/new'), { seed: true });
    expect([state, deferred.outcome, deferred.reason]).toEqual(['done', 'deferred', 'retry-after']);
    expect(Math.round((Date.parse(notBefore) - Date.now()) / 600_000)).toBe(6);
    expect(site.requests).toHaveLength(sent);
  });

  test('tries a deferred origin again while a worker is busy with another of its host', async () => {
    const next = (path) => `/${Number(path.slice(1)) + 1}`;
    const endless = await startSite((path) => (path === '/robots.txt' ? 404 : page(path, next(path))));
    const pages = { '/robots.txt': 500, '/': page('home') };
    const site = await startSite(pages);
    const crawl = await newStore().open({ retries: 0, delay: '20ms' });
    await crawl.seed([endless.url('/1')]);
    await startWorker(crawl);
    expect((await crawl.fetchNow(site.url(), { seed: true })).record.outcome).toBe('deferred');
    expect((await crawl.listHosts()).items[0].state).not.toBe('deferred');
    pages['/robots.txt'] = 404;
    expect((await crawl.fetchNow(site.url())).record.outcome).toBe('stored');
  });
});
