import { describe, expect, test } from 'vitest';
import { planRevisit } from '../../../src/policy/revisit.ts';
import { describeOnBothStores, movableClock, outcomesOf, recordsOf } from '../../support/crawl.ts';
import { page, prose, redirect, startSite } from '../../support/site.ts';
import { again, DAY, HOUR } from './support.ts';

describe('the revisit interval', () => {
  const defaults = { revisit: 7 * DAY, minRevisit: HOUR, maxRevisit: 30 * DAY };
  function intervals(changes, { priority = 1, ...settings } = {}) {
    const plans = [planRevisit(null, null, priority, { ...defaults, ...settings })];
    for (const changed of changes) {
      const { state, intervalMs } = plans.at(-1);
      plans.push(planRevisit(state, { changed, elapsedMs: intervalMs }, priority, { ...defaults, ...settings }));
    }
    return plans.map(({ intervalMs }) => intervalMs);
  }

  test('starts at --revisit, shortens with each change and lengthens without one', () => {
    const changes = [...'ccccuucuuucccccccccu'].map((letter) => letter === 'c');
    const all = intervals(changes);
    expect(all[0]).toBe(7 * DAY);
    expect(all.slice(1).map((ms, i) => Math.sign(ms - all[i]))).toEqual(changes.map((changed) => (changed ? -1 : 1)));
  });

  test('stays within its bounds, and is shorter for a higher priority', () => {
    expect(intervals(Array(40).fill(false)).at(-1)).toBe(30 * DAY);
    expect(intervals(Array(40).fill(true), { minRevisit: 4 * DAY }).at(-1)).toBe(4 * DAY);
    expect(intervals([true, true, true, false], { minRevisit: 4 * DAY }).at(-1)).toBeGreaterThan(4 * DAY);
    expect(intervals([], { priority: 4 })).toEqual([3.5 * DAY]);
    expect(intervals([], { priority: 1e9 })).toEqual([HOUR]);
  });
});

const conditional = (body, name, askedAs, value) => (request) =>
  request.headers[askedAs] === value ? 304 : { headers: { [name]: value }, body };

describeOnBothStores('a revisit', (newStore) => {
  test('is conditional, and a 304 still passes on the stored links', async () => {
    const date = 'Tue, 01 Jan 2030 00:00:00 GMT';
    const site = await startSite({
      '/': conditional(page('home', '/dated'), 'etag', 'if-none-match', '"v1"'),
      '/dated': conditional(page('dated'), 'last-modified', 'if-modified-since', date),
    });
    const store = newStore();
    await store.crawl(site.url());
    const crawl = await store.crawl(site.url(), { cycle: 'next' });
    const notModified = { cycle: 'next', outcome: 'unchanged', status: 304, hasContent: true };
    expect(await recordsOf(crawl, site)).toMatchObject({ '/': notModified, '/dated': notModified });
  });

  test('overlooks a new token or script, but not new text or links, and comes sooner after a change', async () => {
    const withToken = (n) => `${page('token')}<input type=hidden value=${n}><script>let at = ${n}</script>`;
    const pages = { '/token': withToken(1), '/text': page('old'), '/link': `${page('link')}<a href=/token>here</a>` };
    const [site, clock] = [await startSite(pages), movableClock()];
    const crawl = await newStore().crawl(Object.keys(pages).map(site.url), { clock });
    Object.assign(pages, {
      '/token': withToken(2),
      '/text': page('new'),
      '/link': `${page('link')}<a href=/text>here</a>`,
    });
    clock.move(7 * DAY + HOUR);
    await again(crawl, site, { due: true });
    expect(await outcomesOf(crawl, site)).toEqual({ '/token': 'unchanged', '/text': 'stored', '/link': 'stored' });
    clock.move(7 * DAY + HOUR);
    expect(await again(crawl, site, { due: true })).toEqual(['/link', '/text']);
  });

  test('comes sooner for a seed of higher priority', async () => {
    const [site, clock] = [await startSite({ '/a': page('a'), '/b': page('b') }), movableClock()];
    const crawl = await newStore().crawl([{ url: site.url('/a'), priority: 9 }, site.url('/b')], { clock });
    clock.move(3 * DAY);
    expect(await again(crawl, site, { due: true })).toEqual(['/a']);
  });

  test('that was planned already obeys a lower --max-revisit', async () => {
    const [site, clock, store] = [await startSite({ '/': page('home') }), movableClock(), newStore()];
    await store.crawl(site.url(), { clock });
    const crawl = await store.open({ clock, maxRevisit: '1d' });
    expect(await again(crawl, site, { due: true })).toEqual([]);
    clock.move(DAY + HOUR);
    expect(await again(crawl, site, { due: true })).toEqual(['/']);
  });

  test('is due when a sitemap gives a newer lastmod, and only once for it', async () => {
    const lastmods = { '/a': '2020-01-01', '/b': '2020-01-01' };
    const entry = ([path, date]) => `<url><loc>${site.url(path)}</loc><lastmod>${date}</lastmod></url>`;
    const sitemap = () => ({
      headers: { 'content-type': 'application/xml' },
      body: `<urlset>${Object.entries(lastmods).map(entry).join('')}</urlset>`,
    });
    const site = await startSite({ '/': page('home'), '/a': page('a'), '/b': page('b'), '/sitemap.xml': sitemap });
    const crawl = await newStore().crawl(site.url(), { sitemaps: true });
    lastmods['/b'] = '2099-01-01';
    expect(await again(crawl, site, { due: true })).toEqual(['/b']);
    expect(await again(crawl, site, { due: true })).toEqual([]);
  });
});

describeOnBothStores('removal', (newStore) => {
  const standings = async (crawl, site) =>
    Object.fromEntries(
      Object.entries(await recordsOf(crawl, site)).map(([path, { outcome, hasContent }]) => [
        path,
        [outcome, hasContent],
      ]),
    );
  async function crawled(paths, more = {}) {
    const pages = { ...Object.fromEntries(paths.map((path) => [path, page(path)])), ...more };
    const site = await startSite(pages);
    return { pages, site, crawl: await newStore().crawl(Object.keys(pages).map(site.url), { retries: 0 }) };
  }

  test('takes one 410 or two 404s running, and never a 5xx or a network failure', async () => {
    const { pages, site, crawl } = await crawled(['/410', '/404', '/slip', '/500', '/reset']);
    const reset = (request) => void request.socket.destroy();
    Object.assign(pages, { '/410': 410, '/404': 404, '/slip': 404, '/500': 500, '/reset': reset });
    await again(crawl, site);
    const failing = { '/410': ['gone', false], '/500': ['dead', true], '/reset': ['dead', true] };
    expect(await standings(crawl, site)).toEqual({ ...failing, '/404': ['failed', true], '/slip': ['failed', true] });
    pages['/slip'] = page('/slip');
    expect(await again(crawl, site, { due: true })).toEqual(['/404', '/slip']);
    pages['/slip'] = 404;
    await again(crawl, site);
    expect(await standings(crawl, site)).toEqual({ ...failing, '/404': ['gone', false], '/slip': ['failed', true] });
  });

  test('follows noindex, a new rule in robots.txt and a new redirect, and a page can come back', async () => {
    const { pages, site, crawl } = await crawled(['/noindex', '/private', '/moved', '/home']);
    const before = { ...pages, '/robots.txt': 404 };
    pages['/noindex'] += '<meta name=robots content=noindex>';
    pages['/robots.txt'] = { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /private' };
    pages['/moved'] = redirect('/home');
    await again(crawl, site);
    expect(await standings(crawl, site)).toEqual({
      '/noindex': ['skipped', false],
      '/private': ['skipped', false],
      '/moved': ['redirect', false],
      '/home': ['unchanged', true],
    });
    Object.assign(pages, before);
    await again(crawl, site);
    expect((await crawl.status()).withContent).toBe(4);
  });

  test('leaves duplicates their content when the original goes or changes', async () => {
    const { pages, site, crawl } = await crawled(['/goes', '/changes'], {
      '/x': page('/goes'),
      '/y': page('/changes'),
    });
    expect(await outcomesOf(crawl, site)).toMatchObject({ '/x': 'duplicate', '/y': 'duplicate' });
    Object.assign(pages, { '/goes': 410, '/changes': page('other') });
    await again(crawl, site);
    const { '/x': x, '/y': y } = await recordsOf(crawl, site);
    expect([await x.html(), await y.html()]).toEqual([page('/goes'), page('/changes')]);
    expect([x.duplicateOf, y.duplicateOf]).toEqual([null, null]);
  });

  test('lets a near-duplicate stand alone once its original is about something else', async () => {
    const article = (topic, end) => `<title>News</title><p>${prose(topic, 600)} ${end}</p>`;
    const { pages, site, crawl } = await crawled([], { '/a': article('old', 'one'), '/b': article('old', 'two') });
    const originalAfter = async (edit) => {
      pages['/a'] = edit;
      await again(crawl, site);
      return (await crawl.page(site.url('/b'))).duplicateOf;
    };
    expect(await originalAfter(article('old', 'three'))).toBe(site.url('/a'));
    expect(await originalAfter(article('new', 'one'))).toBe(null);
  });
});
