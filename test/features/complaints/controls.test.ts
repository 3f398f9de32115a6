import { expect, test } from 'vitest';
import { collect, describeOnBothStores, outcomesOf } from '../../support/crawl.ts';
import { heartbeats, moreRequests, startEndlessSite, startWorkers, until } from '../../support/running.ts';
import { page, startSite } from '../../support/site.ts';

const HOUR_MS = 3_600_000;

describeOnBothStores('telling running workers', (newStore) => {
  test('a block stops one site, says why, and its URLs come back when it is lifted', async () => {
    const [site, other] = [await startEndlessSite(2), await startEndlessSite(3)];
    const store = newStore();
    const { operator } = await startWorkers(store, [site.url(), other.url()], { delay: '20ms' });
    await moreRequests(site, 5);
    await operator.block(site.hostname, { reason: "the owner's wish" });
    await heartbeats(store, 3);
    const before = site.requests.length;
    await moreRequests(other, 25);
    expect(site.requests).toHaveLength(before);
    const outcomes = await outcomesOf(operator, site);
    const path = Object.keys(outcomes).find((name) => outcomes[name] === 'skipped blocked');
    expect((await operator.why(site.url(path))).detail).toBe(`block ${site.hostname}: the owner's wish`);
    expect(await operator.blocks()).toMatchObject([{ pattern: site.hostname, reason: "the owner's wish" }]);

    await operator.unblock(site.hostname);
    await moreRequests(site, 3);
    expect(await operator.blocks()).toEqual([]);
  });

  test('a pause stops every site until the crawl is resumed', async () => {
    const store = newStore();
    const sites = [await startEndlessSite(2), await startEndlessSite(3)];
    const { operator, stopWorkers } = await startWorkers(store, [sites[0].url(), sites[1].url()], { delay: '20ms' });
    await until(async () => expect((await operator.status()).workers).toHaveLength(2));
    expect([await operator.pause(), await operator.pause()]).toEqual([true, false]);
    await until(() => expect(store.notices.filter(({ code }) => code === 'paused')).toHaveLength(2));
    const pausedAt = Date.now();
    await heartbeats(store, 2);
    const resumedAt = Date.now();
    await operator.resume();
    await Promise.all(sites.map((site) => moreRequests(site, 2)));
    await stopWorkers();
    for (const site of sites) {
      const starts = (await collect(operator.auditLog(site.hostname))).map(({ startedAt }) => Date.parse(startedAt));
      expect(starts).toHaveLength(site.requests.length);
      expect(starts.filter((at) => at > pausedAt && at < resumedAt)).toEqual([]);
    }
  });

  test('a longer delay lengthens the wait under way, and clearing it ends that wait', async () => {
    const [site, other] = [await startEndlessSite(2), await startEndlessSite(3)];
    const { operator } = await startWorkers(newStore(), [site.url(), other.url()], { delay: '20ms' });
    await moreRequests(site, 3);
    await operator.setHostDelay(site.hostname, '1h');
    await until(async () => {
      expect((await operator.why(site.url())).host.delayMs).toBe(HOUR_MS);
      expect((await operator.status()).workers.flatMap(({ holding }) => holding)).not.toContain(site.hostname);
    });
    const before = site.requests.length;
    await moreRequests(other, 10);
    expect(site.requests).toHaveLength(before);
    expect(await operator.hostDelays()).toEqual([{ host: site.hostname, delayMs: HOUR_MS, hasOwnDelay: true }]);

    expect(await operator.setHostDelay(site.hostname, null)).toMatchObject({ delayMs: 20, hasOwnDelay: false });
    await moreRequests(site, 3);
  });

  test('a delay for a host that no worker holds counts from its last request', async () => {
    const store = newStore();
    const site = await startSite({ '/': page('home', '/a'), '/a': page('a') });
    const first = await store.crawl(site.url(), { maxPages: 1 });
    await first.setHostDelay(site.url(), '1s');
    await (await store.open()).work();
    expect(site.paths()).toEqual(['/', '/a']);
    expect(site.gaps().at(-1)).toBeGreaterThanOrEqual(995);
  });

  test('a shorter delay does not cut short a pause that the site asked for', async () => {
    const site = await startSite({ '/': { status: 429, headers: { 'retry-after': '100' } } });
    const crawl = await newStore().crawl(site.url(), { maxTime: '20s', maxWait: '1s' });
    await crawl.setHostDelay(site.hostname, '1h');
    await crawl.work();
    await crawl.setHostDelay(site.hostname, null);
    await crawl.work();
    expect(site.paths()).toEqual(['/']);
  });

  test('with no worker running, a block shows at once, and the next run fetches what was unblocked', async () => {
    const site = await startSite({ '/': page('home', '/shop/a', '/b'), '/shop/a': page('a'), '/b': page('b') });
    const store = newStore();
    await store.crawl(site.url(), { maxPages: 1 });
    const crawl = await store.open();
    await crawl.block(site.url('/shop/*'));
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored', '/shop/a': 'skipped blocked', '/b': 'queued' });
    await crawl.work();
    await crawl.unblock(site.url('/shop/*'));
    await crawl.work();
    expect(site.paths()).toEqual(['/', '/b', '/shop/a']);
  });
});
