import { expect, test } from 'vitest';
import { nextExtraWait, retryAfterMs } from '../../src/policy/pace.ts';
import { describeOnBothStores, newStore, outcomesOf } from '../support/crawl.ts';
import { inTurn, page, redirect, startSite } from '../support/site.ts';

/** Timers may fire a millisecond early by another process's reckoning. */
const shortestGap = (site) => Math.min(...site.gaps()) + 2;

describeOnBothStores('politeness', (newStore) => {
  test('robots.txt, sitemaps, redirects and retries all wait out the delay, with two workers and a restart', async () => {
    const site = await startSite({
      '/robots.txt': redirect('/rules'),
      '/rules': 'User-agent: *\nAllow: /',
      '/': page('home', '/moved', '/flaky', '/last'),
      '/moved': redirect('/here'),
      '/here': page('here'),
      '/flaky': inTurn(502, page('flaky')),
      '/last': page('last'),
    });
    const store = newStore();
    const options = { delay: '80ms', sitemaps: true };
    await store.crawl(site.url(), { ...options, maxPages: 2 });
    await Promise.all([store.crawl([], options), store.crawl([], options)]);
    expect(site.paths().sort()).toEqual(['/', '/flaky', '/flaky', '/here', '/last', '/moved', '/rules']);
    expect(site.requests.filter(({ overlaps }) => overlaps)).toEqual([]);
    expect(shortestGap(site)).toBeGreaterThanOrEqual(80);
  });

  test('a Retry-After beyond --max-wait defers the host, and a new run respects it', async () => {
    const site = await startSite({
      '/': page('home', '/busy', '/other'),
      '/busy': { status: 429, headers: { 'retry-after': '3600' } },
    });
    const store = newStore();
    await store.crawl(site.url());
    const crawl = await store.crawl(site.url());
    expect(site.paths()).toEqual(['/', '/busy']);
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      '/busy': 'deferred retry-after',
      '/other': 'deferred retry-after',
    });
  });
});

test('a fractional Crawl-delay wins over a shorter --delay', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: treadlight\nCrawl-delay: 0.12',
    '/': page('home', '/a'),
    '/a': page('a'),
  });
  await newStore().crawl(site.url(), { delay: '10ms' });
  expect(site.paths()).toEqual(['/', '/a']);
  expect(shortestGap(site)).toBeGreaterThanOrEqual(120);
});

test('Retry-After pauses every URL of the host', async () => {
  const site = await startSite({
    '/': page('home', '/busy', '/other'),
    '/busy': inTurn({ status: 503, headers: { 'retry-after': '1' } }, page('busy')),
    '/other': page('other'),
  });
  const crawl = await newStore().crawl(site.url());
  expect(site.gaps()[site.requests.findIndex(({ path }) => path === '/busy')] + 2).toBeGreaterThanOrEqual(1000);
  expect(Object.values(await outcomesOf(crawl, site))).toEqual(['stored', 'stored', 'stored']);
});

test('two ports of one host share one delay', async () => {
  const pages = (name) => ({ '/': page(name, '/a'), '/a': page(`${name} a`) });
  const sites = [await startSite(pages('one')), await startSite(pages('two'))];
  await newStore().crawl(
    sites.map(({ url }) => url()),
    { delay: '60ms' },
  );
  const requests = sites.flatMap((site) => site.requests).sort((a, b) => a.at - b.at);
  expect(requests).toHaveLength(6);
  expect(Math.min(...requests.slice(1).map(({ at }, i) => at - requests[i].endedAt)) + 2).toBeGreaterThanOrEqual(60);
});

test('--polite-by domain gives subdomains one delay, and cannot be changed later', async () => {
  const proxy = await startSite((url) => (url.endsWith('/robots.txt') ? 404 : page(url)));
  const seeds = ['http://a.shop.test/', 'http://b.shop.test/', 'http://c.shop.test/'];
  const store = newStore();
  await store.crawl(seeds, { proxy: proxy.origin, politeBy: 'domain', delay: '50ms' });
  expect(proxy.requests).toHaveLength(6);
  expect(shortestGap(proxy)).toBeGreaterThanOrEqual(50);
  await expect(store.crawl(seeds, { politeBy: 'host' })).rejects.toThrow('--polite-by is fixed');
});

test('a host that does not answer holds up no other', async () => {
  let answer = null;
  const stalled = new Promise((resolve) => {
    answer = resolve;
  });
  const slow = await startSite({ '/': () => stalled });
  const quick = await startSite({ '/': page('home', '/a'), '/a': page('a', '/b'), '/b': page('b') }, { host: 2 });
  const crawl = await newStore().open();
  await crawl.seed([slow.url(), quick.url()]);
  const order = [];
  for await (const { url } of crawl.run()) {
    order.push(url);
    if (url === quick.url('/b')) answer(page('slow'));
  }
  expect(order).toEqual([quick.url(), quick.url('/a'), quick.url('/b'), slow.url()]);
});

test('the User-Agent names the crawler and its contacts, and their absence gets a warning', async () => {
  const site = await startSite({ '/': page('home') });
  await newStore().crawl(site.url(), { contact: ['ops@example.com', 'https://example.com/bot'] });
  expect(site.requests[0].headers['user-agent']).toMatch(
    /^treadlight\/[\d.]+ \(\+https:\/\/example.com\/bot; ops@example.com\)$/,
  );
  const anonymous = newStore();
  await anonymous.crawl(site.url(), { contact: undefined });
  expect(anonymous.notices.map(({ code }) => code)).toEqual(['no-contact']);
  await expect(newStore().crawl(site.url(), { contact: undefined, scope: 'any' })).rejects.toThrow('--contact');
});

test('the extra wait starts below a second, at most doubles, and goes away', () => {
  const waits = [];
  let extra = 0;
  for (const status of [429, 503, 503, 200, 200, 200, 200, 200, 200]) {
    extra = nextExtraWait(extra, { status, durationMs: 10 });
    waits.push(extra);
  }
  expect(waits).toEqual([500, 1000, 2000, 1000, 500, 250, 125, 62.5, 0]);
  expect(nextExtraWait(0, { status: 200, durationMs: 9000 })).toBe(500);
  expect(nextExtraWait(1000, { status: 200, durationMs: 1200 })).toBe(1200);
});

test("a Retry-After date is read against the server's own clock", () => {
  const now = Date.parse('2026-03-01T12:00:00Z');
  expect(retryAfterMs('Sun, 01 Mar 2026 12:00:30 GMT', null, now)).toBe(30_000);
  expect(retryAfterMs('Sun, 01 Mar 2026 11:00:30 GMT', 'Sun, 01 Mar 2026 11:00:00 GMT', now)).toBe(30_000);
  expect(retryAfterMs('soon', null, now)).toBeNull();
});
