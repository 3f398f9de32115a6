import { expect, test } from 'vitest';
import { describeOnBothStores } from '../../support/crawl.ts';
import { prose, redirect } from '../../support/site.ts';
import { article, pathsFound, siteOf } from './support.ts';

const PIXEL = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');

describeOnBothStores('search', (newStore) => {
  test('puts first the page that a query names, by its title, its file or its URL', async () => {
    const often = 'mod_rewrite '.repeat(30);
    const site = await siteOf({
      '/using': article('Using mod_rewrite', often),
      '/section': article('Flags | mod_rewrite | Server', often),
      '/module': article('mod_rewrite - The Web Server, Version 2.4'),
      '/mod_proxy.html': article('The Module mod_proxy of the Web Server'),
      '/proxying': article('Using mod_proxy', 'mod_proxy '.repeat(30)),
      '/old': redirect('/using'),
    });
    const crawl = await newStore().crawl(site.url());
    const bare = site.origin.replace('http://', '');
    const expected = {
      mod_rewrite: ['/module', '/section', '/using'],
      mod_proxy: ['/mod_proxy.html', '/proxying', '/'],
      [`${bare}/module`]: ['/module'],
      [site.url('/old')]: ['/using'],
      [`${bare}/unknown`]: [],
      'ftp://x/y': [],
    };
    for (const [query, paths] of Object.entries(expected)) expect(await pathsFound(crawl, query), query).toEqual(paths);
    expect(await pathsFound(crawl, 'mod_rewrite', { offset: 1, limit: 1 })).toEqual(['/section']);
    expect(await pathsFound(crawl, `${bare}/module`, { host: 'other.invalid' })).toEqual([]);
  });

  test('ranks titles first, and finds phrases, descriptions, accents, Chinese and Japanese', async () => {
    const site = await siteOf({
      '/once': article('Notes', 'A stone bridge, and one heron.'),
      '/often': article('Birds', 'The heron waits. The heron strikes. The heron eats by a bridge of stone.'),
      '/title': article('The heron'),
      '/described': `<meta name=description content="All about otters">${article('River')}<script>hidden</script>`,
      '/french': article('Dessert', 'Une CRÈME brûlée à Straße'),
      '/chinese': article('新闻', '我们在北京大学学习'),
      '/japanese': article('案内', '東京タワーへようこそ'),
      '/plain': { headers: { 'content-type': 'text/plain' }, body: 'a kingfisher' },
    });
    const crawl = await newStore().crawl(site.url());
    const expected = {
      heron: ['/title', '/often', '/once'],
      '"stone bridge"': ['/once'],
      'heron strikes': ['/often'],
      'heron otters': [],
      otters: ['/described'],
      hidden: [],
      'creme BRULEE strasse': ['/french'],
      北京: ['/chinese'],
      学: ['/chinese'],
      タワー: ['/japanese'],
      京北: [],
      kingfisher: ['/plain'],
    };
    for (const [query, paths] of Object.entries(expected)) expect(await pathsFound(crawl, query), query).toEqual(paths);
    expect(await pathsFound(crawl, 'heron', { limit: 1, offset: 1 })).toEqual(['/often']);
    expect(await crawl.search('brulee')).toEqual([
      { url: site.url('/french'), title: 'Dessert', snippet: expect.stringContaining('Une CRÈME brûlée') },
    ]);

    const odd = ['', '"', "'", '*', '\\', '\0', '\ud800', 'a:b', '(', 'NEAR(a b)', 'x AND', "'; DROP TABLE urls; --"];
    for (const query of [...odd, '§', '?', 'x'.repeat(100_000), prose('long', 5000)])
      expect(await crawl.search(query)).toEqual([]);
    for (const options of [{ limit: 0 }, { offset: -1 }, { in: 'nowhere' }, { host: 'no host' }])
      await expect(crawl.search('heron', options)).rejects.toMatchObject({ code: 'invalid-usage' });
  });

  test('gives one result for a page and its copies, and finds a copy on the host that is asked for', async () => {
    const text = `heron ${prose('long', 600)}`;
    const original = `<title>Heron</title><p>${text}</p>`;
    const copies = Object.fromEntries(['b', 'c', 'd'].map((name) => [`/${name}`, original]));
    const one = await siteOf({
      '/a': original,
      ...copies,
      '/near': `${original}x`,
      '/other': article('Other', 'heron'),
    });
    const two = await siteOf({ '/mirror': original }, { host: 2 });
    const crawl = await newStore().crawl(one.url());
    await crawl.seed([two.url()]);
    await crawl.work();
    expect(await pathsFound(crawl, 'heron')).toEqual([expect.any(String), '/other']);
    expect(await pathsFound(crawl, 'heron', { host: two.hostname })).toEqual(['/mirror']);
    expect(await pathsFound(crawl, 'heron', { host: ['example.com', one.hostname] })).toHaveLength(2);
    expect(await pathsFound(crawl, 'heron', { host: 'example.com' })).toEqual([]);
  });

  test('keeps to a port, and finds there a copy of a page on another port', async () => {
    const shared = article('Shared', 'heron');
    const one = await siteOf({ '/original': shared, '/one': article('One', 'heron') });
    const two = await siteOf({ '/copy': shared, '/two': article('Two', 'heron') });
    const crawl = await newStore().crawl([one.url(), two.url()]);
    const foundOn = async (site, query) => (await pathsFound(crawl, query, { host: new URL(site.origin).host })).sort();
    expect(await foundOn(one, 'heron')).toEqual(['/one', '/original']);
    expect(await foundOn(two, 'heron')).toEqual(['/copy', '/two']);
    expect(await foundOn(two, one.url('/one'))).toEqual([]);
    expect(await pathsFound(crawl, 'heron', { host: one.hostname })).toHaveLength(3);
  });

  test('finds media by its tags, and follows a change of them', async () => {
    const figure = (alt) => `<figure><img src="/grey-wing.gif" alt="${alt}"><figcaption>At dawn</figcaption></figure>`;
    const pages = { '/page': figure('A héron') };
    const site = await siteOf(
      Object.defineProperty(pages, '/grey-wing.gif', {
        value: { headers: { 'content-type': 'image/gif' }, body: PIXEL },
      }),
    );
    const crawl = await newStore().crawl(site.url(), { media: 'images' });
    for (const query of ['heron', 'dawn', 'wing', 'gif']) {
      expect(await crawl.search(query, { in: 'media' }), query).toMatchObject([
        { url: site.url('/grey-wing.gif'), title: 'A héron' },
      ]);
    }
    expect(await pathsFound(crawl, 'dawn')).toEqual(['/page']);

    pages['/page'] = figure('An egret');
    await crawl.recrawl();
    await crawl.work();
    expect(await pathsFound(crawl, 'heron', { in: 'media' })).toEqual([]);
    expect(await pathsFound(crawl, 'egret', { in: 'media' })).toEqual(['/grey-wing.gif']);
  });
});
