import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { describeOnBothStores, movableClock, newStore, outcomesOf } from '../support/crawl.ts';
import { inTurn, links, page, redirect, startSite } from '../support/site.ts';

const RULES = '# Ours.\nUser-agent: *\nDisallow: /no';
const gzipped = (body) => ({ headers: { 'content-encoding': 'gzip' }, body });
const HOME = { '/': page('home', '/no', '/yes'), '/yes': page('yes') };

describeOnBothStores('robots.txt', (newStore) => {
  test('an unreachable one defers the host, and a later run takes it up', async () => {
    const pages = { ...HOME, '/robots.txt': 500 };
    const site = await startSite(pages);
    const store = newStore();
    expect(await outcomesOf(await store.crawl(site.url()), site)).toEqual({ '/': 'deferred robots-unreachable' });
    expect(site.requests.map(({ path }) => path)).toEqual(['/robots.txt', '/robots.txt', '/robots.txt']);
    pages['/robots.txt'] = RULES;
    const crawl = await store.crawl([]);
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored', '/yes': 'stored', '/no': 'skipped robots' });
    expect((await crawl.why(site.url('/no'))).detail).toBe(`${site.origin}/robots.txt line 3: Disallow: /no`);
    expect(await crawl.why(site.url('/no/unseen'))).toMatchObject({ outcome: null, reason: 'robots' });
  });

  test('one that redirects to a host out of scope is fetched there, and holds for the origin that asked', async () => {
    const other = await startSite({ '/shared.txt': RULES }, { host: 2 });
    const site = await startSite({ ...HOME, '/robots.txt': redirect(other.url('/shared.txt')) });
    await newStore().crawl(site.url());
    expect(site.paths()).toEqual(['/', '/yes']);
    expect(other.requests.map(({ path }) => path)).toEqual(['/shared.txt']);
  });
});

test.each([
  ['403 allows', 403, ['/', '/no', '/yes']],
  ['429 is tried again', inTurn(429, RULES), ['/', '/yes']],
  ['half a gzip stream is no permission', gzipped(gzipSync(RULES, { level: 0 }).subarray(0, -20)), []],
  ['gzip that lacks only its trailer is read', gzipped(gzipSync(RULES).subarray(0, -8)), ['/', '/yes']],
  ['a dropped connection is no permission', (_, response) => void response.destroy(), []],
])('%s', async (_, answer, wanted) => {
  const site = await startSite({ ...HOME, '/robots.txt': answer });
  await newStore().crawl(site.url());
  expect(site.paths()).toEqual(wanted);
});

test('it is kept for 24 hours, over restarts', async () => {
  const site = await startSite((path) => (path === '/robots.txt' ? RULES : page(path, `${path}x`)));
  const clock = movableClock();
  const store = newStore();
  const fetchesAfter = async (hours) => {
    clock.move(hours * 3_600_000);
    await store.crawl(site.url(), { clock, maxPages: 1 });
    return site.requests.filter(({ path }) => path === '/robots.txt').length;
  };
  expect([await fetchesAfter(0), await fetchesAfter(23), await fetchesAfter(2)]).toEqual([1, 1, 2]);
});

test('noindex keeps no body, and nofollow gives no links', async () => {
  const site = await startSite({
    '/': page('home', '/meta', '/header', '/none', '/others'),
    '/meta': `<meta name="robots" content="noindex">${links('/found')}`,
    '/header': { headers: { 'x-robots-tag': 'treadlight: nofollow' }, body: page('header', '/hidden') },
    '/none': { headers: { 'x-robots-tag': 'none' }, body: page('none', '/hidden') },
    '/others': { headers: { 'x-robots-tag': 'otherbot: noindex' }, body: page('others') },
    '/found': page('found'),
  });
  expect(await outcomesOf(await newStore().crawl(site.url()), site)).toEqual({
    '/': 'stored',
    '/meta': 'skipped noindex',
    '/found': 'stored',
    '/header': 'stored',
    '/none': 'skipped noindex',
    '/others': 'stored',
  });
});
