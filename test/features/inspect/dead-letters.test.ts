import { expect, test } from 'vitest';
import { collect, describeOnBothStores } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';
import { file, pageWith, png } from '../media/fixtures.ts';
import { databaseOf } from '../search/support.ts';

const urlsOf = (items) => items.map(({ url }) => url).sort();

describeOnBothStores('dead letters', (newStore) => {
  test('retried once, get one more try each, past a used budget, and come back if they fail', async () => {
    const paths = Array.from({ length: 14 }, (_, i) => `/p${i}`);
    // Every other page answers, so the host does not count as down.
    let requests = 0;
    const broken = new Set();
    const site = await startSite((path) => {
      if (path === '/robots.txt') return 404;
      if (requests < paths.length && requests++ % 2 === 0) broken.add(path);
      return broken.has(path) ? 502 : page(path);
    });
    const limits = { retries: 0, maxPagesPerHost: paths.length, maxPagesPerCycle: paths.length };
    const crawl = await newStore().crawl(paths.map(site.url), limits);
    const before = site.paths().length;
    expect(await crawl.retryDeadLetters({ once: true })).toEqual({ queued: 7 });
    await crawl.work();
    expect(site.paths().slice(before).sort()).toEqual([...broken].sort());
    expect(await crawl.status()).toMatchObject({ outcomes: { dead: 7, deferred: 0, skipped: 0 } });

    broken.clear();
    await crawl.retryDead();
    await crawl.work();
    expect((await crawl.status()).outcomes.stored).toBe(14);
  });

  test('retried once, stay dead while their site has asked for a pause, or is blocked', async () => {
    const pages = { '/': 500, '/later': { status: 503, headers: { 'retry-after': '3600' } } };
    const [pausing, blocked] = [await startSite(pages), await startSite(pages, { host: 2 })];
    const store = newStore();
    await store.crawl([pausing.url(), blocked.url()], { retries: 0 });
    const crawl = await store.crawl(pausing.url('/later'), { retries: 0 });
    await crawl.block(blocked.hostname);
    const { queued, refused } = await crawl.retryDeadLetters({ once: true });
    expect({ queued, refused }).toMatchObject({
      queued: 0,
      refused: [
        { host: pausing.hostname, urls: 1, reason: 'retry-after' },
        { host: blocked.hostname, urls: 1, reason: 'blocked', until: null },
      ],
    });
    expect(Math.round((Date.parse(refused[0].until) - Date.now()) / 600_000)).toBe(6);
    expect((await crawl.status()).outcomes.dead).toBe(2);
    expect(await crawl.retryDeadLetters()).toEqual({ queued: 2 });
  });

  test('get all their retries again', async () => {
    let failures = 5;
    const site = await startSite((path) => (path !== '/' ? 404 : failures-- > 0 ? 500 : page(path)));
    const crawl = await newStore().crawl(site.url(), { retries: 2 });
    expect(await crawl.retryDead()).toBe(1);
    await crawl.work();
    expect(await crawl.page(site.url())).toMatchObject({ outcome: 'stored', attempts: 3 });
  });

  test('are examined a part at a time when few match the filter', async () => {
    const store = newStore();
    const crawl = await store.open();
    await crawl.seed(Array.from({ length: 2100 }, (_, i) => `http://long.invalid/${i}`));
    await (await databaseOf(store)).run("UPDATE urls SET outcome = 'dead', place = NULL");
    const host = 'long.invalid:81';
    const first = await crawl.listDeadLetters({ host });
    expect(first).toEqual({ items: [], next: expect.any(String) });
    expect(await crawl.listDeadLetters({ host, cursor: first.next })).toEqual({ items: [], next: null });
  });

  test('are listed as they are retried: with media, and by port', async () => {
    const [whole, cut] = [file(await png()), file((await png('blue')).subarray(0, 60))];
    const pages = {
      '/': pageWith('home', '<img src="/cut.png"><img src="/cut2.png"><img src="/a.png"><img src="/b.png">', '/broken'),
      '/broken': 500,
      '/cut.png': cut,
      '/cut2.png': cut,
      '/a.png': whole,
      '/b.png': whole,
    };
    const sites = [await startSite(pages), await startSite(pages), await startSite(pages, { host: 2 })];
    const crawl = await newStore().crawl(
      sites.map((site) => site.url()),
      { retries: 0, media: 'images' },
    );
    const deadOf = (site) => ['/broken', '/cut.png', '/cut2.png'].map(site.url);
    async function listed(host) {
      const items = [];
      for (let part = { next: undefined }; part.next !== null; items.push(...part.items))
        part = await crawl.listDeadLetters({ host, limit: 2, cursor: part.next });
      return urlsOf(items);
    }
    expect(await listed()).toEqual(sites.flatMap(deadOf).sort());
    for (const site of sites) {
      const host = new URL(site.origin).host;
      expect(await listed(host)).toEqual(deadOf(site));
      expect(urlsOf(await collect(crawl.deadLetters({ host })))).toEqual(deadOf(site));
      // Each site has the same two files, under two names each.
      const media = await collect(crawl.media({ host, unique: true }));
      expect(media.map(({ url }) => new URL(url).host)).toEqual([host, host]);
      expect(new Set(media.map(({ contentHash }) => contentHash)).size).toBe(2);
    }
    expect(await crawl.retryDead({ host: sites[0].origin })).toBe(3);
    expect((await crawl.page(sites[1].url('/broken'))).outcome).toBe('dead');
  });
});
