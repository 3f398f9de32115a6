import { expect, test } from 'vitest';
import { describeOnBothStores, newStore } from '../../support/crawl.ts';
import { inTurn, page, startSite } from '../../support/site.ts';

const bare = (site) => new URL(site.origin).host;
const rowOf = async (crawl, site) => (await crawl.listHosts({ name: site.url() })).items[0];

describeOnBothStores('the state of a host', (newStore) => {
  test("is not one origin's trouble, and names the rule that stops it", async () => {
    const plain = await startSite({ '/': page('plain', '/a'), '/a': page('a') });
    const pages = {};
    const mixed = await startSite(pages, { host: 2 });
    pages['/'] = page('mixed', `https://${bare(mixed)}/secure`);
    const forbidden = await startSite({ '/robots.txt': 'User-agent: *\nDisallow: /' }, { host: 3 });
    const [down, outside] = [await startSite({}, { host: 4 }), await startSite({}, { host: 257 })];
    down.stop();
    const seeds = [bare(plain), bare(mixed), forbidden.url(), down.url(), outside.url()];
    const crawl = await newStore().crawl(seeds, { retries: 0 });

    expect(await rowOf(crawl, plain)).toMatchObject({ state: 'idle', why: 'Nothing is queued', nextAt: null });
    expect((await crawl.why(plain.url())).host).toMatchObject({ deferred: null, retryAt: null });
    expect(await rowOf(crawl, mixed)).toMatchObject({
      state: 'idle',
      why: expect.stringContaining(`Only https://${bare(mixed)} is deferred (tls`),
    });
    expect((await crawl.why(mixed.url())).host.deferred).toBeNull();
    expect((await crawl.why(`https://${bare(mixed)}/secure`)).host.deferred).toBe('tls');
    expect(await rowOf(crawl, down)).toMatchObject({ state: 'deferred', why: expect.stringMatching(/^connect: /) });
    expect((await rowOf(crawl, forbidden)).why).toMatch(/robots.txt forbids every page .*line 2: Disallow: \//);
    expect((await rowOf(crawl, outside)).why).toContain('--allow-net');
    const { hosts, deferredHosts } = await crawl.status();
    expect(hosts.deferred).toBe(2);
    expect(deferredHosts.map(({ host, origin }) => origin ?? host).sort()).toEqual([
      down.hostname,
      `https://${bare(mixed)}`,
    ]);
    const order = (await crawl.listHosts({ sort: 'next', limit: 2 })).items.map(({ host }) => host);
    expect(order.sort()).toEqual([mixed.hostname, down.hostname]);

    await crawl.block(down.hostname);
    expect((await crawl.status()).hosts.deferred).toBe(1);
  });

  test('is blocked only when all of it is', async () => {
    const crawl = await newStore().open();
    const urls = ['a.invalid:8080/', 'b.invalid/docs/1', 'c.invalid/', 'c.invalid/1', 'd.invalid/', 'www.e.invalid/'];
    await crawl.seed(urls.map((url) => `http://${url}`));
    const patterns = [
      'a.invalid:8080',
      'http://b.invalid/docs/',
      're:^http://c\\.invalid/$',
      'd.invalid/x/',
      'e.invalid',
    ];
    for (const pattern of patterns) await crawl.block(pattern);
    const { items } = await crawl.listHosts();
    expect(items.map(({ state }) => state)).toEqual(['blocked', 'blocked', 'ready', 'ready', 'blocked']);
    expect(items.map(({ blocks }) => blocks)).toEqual(patterns.map((pattern) => [`block ${pattern}`]));
    expect(items[2].why).toBe(`No worker is running. Part of it is refused by block ${patterns[2]}`);
    await crawl.unblock(patterns[0]);
    expect((await crawl.listHosts()).items[0]).toMatchObject({ state: 'idle', blocks: [] });
  });

  test('has the delay in force, and its cause', async () => {
    const asking = await startSite({ '/robots.txt': 'User-agent: *\nCrawl-delay: 8\nDisallow: /' });
    const busy = await startSite({ '/': inTurn(429) }, { host: 2 });
    const store = newStore();
    await store.crawl([asking.url(), busy.url()], { retries: 0 });
    const crawl = await store.open({ delay: '1s' });
    await crawl.seed(['http://new.invalid/', 'http://own.invalid/']);
    await crawl.setHostDelay('own.invalid', '2 min');
    const delays = async () =>
      (await crawl.listHosts({ sort: 'delay', order: 'desc' })).items.map(({ delayMs, delayCause }) => [
        delayMs,
        delayCause,
      ]);
    expect(await delays()).toEqual([
      [120_000, 'host'],
      [8000, 'crawl-delay'],
      [1000, 'crawl'],
      [1500, 'back-off'],
    ]);
    expect(await crawl.setHostDelay(asking.hostname, '2s')).toMatchObject({
      delayMs: 2000,
      inForce: { delayMs: 8000, cause: 'crawl-delay' },
    });
    expect(await crawl.setHostDelay(asking.hostname, '9s')).not.toHaveProperty('inForce');
    expect((await crawl.why(asking.url())).host).toMatchObject({ delayMs: 9000, delayCause: 'host' });
  });

  test('is found by a name as people type it', async () => {
    const crawl = await newStore().open();
    await crawl.seed(['www.heron.invalid', 'heron.invalid.example', 'otter.invalid', 'bücher.invalid']);
    const found = async (name) => (await crawl.listHosts({ name })).items.map(({ host }) => host);
    expect(await found('Her')).toEqual(['heron.invalid.example', 'www.heron.invalid']);
    for (const name of ['https://heron.invalid/a?b', 'heron.invalid:8080', ' www.heron.invalid/'])
      expect(await found(name)).toEqual(['www.heron.invalid']);
    expect(await found('www.otter.invalid')).toEqual(['otter.invalid']);
    expect(await found('http://Bücher.invalid/')).toEqual(['xn--bcher-kva.invalid']);
  });
});

test('with one delay for a domain, a host is found by any name under it', async () => {
  const crawl = await newStore().open({ politeBy: 'domain' });
  await crawl.seed(['shop.heron.invalid']);
  expect((await crawl.listHosts({ name: 'shop.heron.invalid' })).items).toMatchObject([{ host: 'heron.invalid' }]);
});
