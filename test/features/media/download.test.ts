import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { afterEach, expect, test, vi } from 'vitest';
import { collect, describeOnBothStores, outcomesOf, temporaryFolder } from '../../support/crawl.ts';
import { page, redirect, startSite } from '../../support/site.ts';
import { again, file, mediaOf, pageWith, png, sha256, tagged } from './fixtures.ts';

const [red, blue] = await Promise.all([png('red'), png('blue')]);
const IMAGES = { media: 'images', role: 'crawl' };

afterEach(() => vi.unstubAllEnvs());

describeOnBothStores('--media', (newStore) => {
  test('downloads after the pages, on other hosts too, once by hash and typed by the bytes', async () => {
    const other = await startSite({ '/og': file(red), '/robots.txt': 'User-agent: *\nDisallow: /no' }, { host: 2 });
    const site = await startSite({
      '/': pageWith(
        'home',
        `<meta property="og:image" content="${other.url('/og')}"><img src="${other.url('/no.png')}">
         <figure><img src="/a.jpg" alt="A square" srcset="/moved 2x"><figcaption>In red</figcaption></figure>
         <img src="/text.png"><img src="/absent"><img src="/ad.png"><video src="/film.mp4"></video>`,
        '/one',
      ),
      '/one': pageWith('one', '<img src="/a.jpg" alt="Again">', '/two'),
      '/two': page('two', '/three'),
      '/three': page('three'),
      '/a.jpg': file(red, 'text/html'),
      '/moved': redirect('/b.png'),
      '/b.png': file(gzipSync(blue), 'image/png', { 'content-encoding': 'gzip' }),
      '/text.png': file('no picture'),
    });
    const store = newStore();
    const scratch = temporaryFolder();
    vi.stubEnv('TMPDIR', scratch);
    const crawl = await store.open({ ...IMAGES, exclude: '/ad*' });
    await crawl.seed([site.url()]);
    expect(await collect(crawl.run())).toHaveLength(4);

    expect(site.paths().slice(0, 4)).toEqual(['/', '/one', '/two', '/three']);
    expect(site.requests.some(({ overlaps }) => overlaps)).toBe(false);
    expect(other.paths()).toEqual(['/og']);
    const media = await mediaOf(crawl);
    expect(Object.keys(media).sort()).toEqual(['/a.jpg', '/b.png', '/og']);
    expect(media['/a.jpg']).toMatchObject({ type: 'image/png', contentHash: sha256(red), caption: 'In red' });
    expect(media['/a.jpg'].pages).toEqual([
      { url: site.url(), alt: 'A square', caption: 'In red' },
      { url: site.url('/one'), alt: 'Again', caption: null },
    ]);
    expect(media['/b.png']).toMatchObject({ alt: 'A square', size: blue.length, state: 'queued' });
    expect(await buffer((await crawl.openMedia(sha256(blue))).body)).toEqual(blue);
    expect(await collect(crawl.media({ unique: true }))).toHaveLength(2);
    expect(await crawl.mediaQueue()).toMatchObject({ queued: 2, dead: 0 });
    expect(await outcomesOf(crawl, site)).toMatchObject({
      '/text.png': 'skipped content-type',
      '/absent': 'failed status',
      [other.url('/no.png')]: 'skipped robots',
      '/ad.png': 'skipped excluded',
    });
    expect(await collect(crawl.records())).toHaveLength(4);
    expect(readdirSync(scratch)).toEqual([]);

    const first = await crawl.listMedia({ limit: 2 });
    const rest = await crawl.listMedia({ limit: 2, cursor: first.next });
    expect([first.items.length, rest.items.length, rest.next]).toEqual([2, 1, null]);
    expect(await collect(crawl.media({ host: other.hostname }))).toHaveLength(1);
    await expect(crawl.listMedia({ cursor: 'x' })).rejects.toMatchObject({ code: 'invalid-usage' });
    await expect(crawl.openMedia(sha256(red), 'x\0')).rejects.toMatchObject({ code: 'not-found' });
  });

  test('has a size limit of its own, and asks for no address that is not allowed', async () => {
    const padded = (bytes) => Buffer.concat([red, randomBytes(bytes)]);
    const other = await startSite({ '/x.png': file(red) }, { host: 2 });
    const site = await startSite({
      '/': pageWith('home', `<img src=/fits><img src=/over><img src=/bomb><img src="${other.url('/x.png')}">`),
      '/fits': file(padded(500_000)),
      '/over': file(padded(2_000_000)),
      '/bomb': file(gzipSync(Buffer.concat([red, Buffer.alloc(9e6)])), 'image/png', { 'content-encoding': 'gzip' }),
    });
    const limits = { maxSize: '10KB', maxMediaSize: '1MB', allowNet: '127.0.0.1' };
    const crawl = await newStore().crawl(site.url(), { ...IMAGES, ...limits });
    expect(await outcomesOf(crawl, site)).toEqual({
      '/': 'stored',
      '/fits': 'stored',
      '/over': 'failed too-large',
      '/bomb': 'failed too-large',
      [other.url('/x.png')]: 'skipped address',
    });
    expect(other.requests).toEqual([]);
  });

  test('can be added to a crawl whose pages answer 304, and follows changes to tags', async () => {
    const pages = {
      '/': tagged(pageWith('home', '<img src=/a alt=Before><img src=/b>')),
      '/a': tagged(file(red)),
      '/b': file(blue),
    };
    const site = await startSite(pages);
    const store = newStore();
    await store.crawl(site.url());
    expect(site.paths()).toEqual(['/']);

    const crawl = await again(store, site, 'second', IMAGES);
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'unchanged', '/a': 'stored', '/b': 'stored' });
    expect((await mediaOf(crawl))['/a'].alt).toBe('Before');

    pages['/'] = tagged(pageWith('home', '<img src=/a alt=After>'));
    for (const cycle of ['third', 'fourth']) {
      const media = await mediaOf(await again(store, site, cycle, IMAGES));
      expect([media['/a'].alt, media['/b'].pages]).toEqual(['After', []]);
    }
    expect(await outcomesOf(crawl, site)).toMatchObject({ '/a': 'unchanged' });

    pages['/'] = 410;
    expect((await mediaOf(await again(store, site, 'fifth', IMAGES)))['/a'].pages).toEqual([]);
  });

  test('keeps an image that is also linked, and a page that is also named as media', async () => {
    const site = await startSite({
      '/': pageWith('home', '<img src=/about><img src=/a>', '/a', '/b', '/moved', '/later', '/about'),
      '/later': page('later', '/last'),
      '/last': pageWith('last', '<img src=/b><img src=/moved>'),
      '/about': page('about', '/team'),
      '/team': page('team'),
      '/a': file(red),
      '/b': file(blue),
      '/moved': redirect('/c'),
      '/c': file(await png('green')),
    });
    const store = newStore();
    await store.crawl(site.url(), IMAGES);
    for (const crawl of [await store.open(), await again(store, site, 'second', IMAGES)]) {
      expect(Object.keys(await mediaOf(crawl)).sort()).toEqual(['/a', '/b', '/c']);
      const titles = (await collect(crawl.records())).map(({ title }) => title);
      expect(titles.sort()).toEqual(['about', 'home', 'last', 'later', 'team']);
    }
  });

  test('fetches an image again that was found to be media while it was being requested as a page', async () => {
    const crawl = await newStore().open(IMAGES);
    const site = await startSite({
      '/': page('home', '/gallery', '/a'),
      '/gallery': pageWith('gallery', '<img src=/a>'),
      '/a': async () => {
        await vi.waitUntil(async () => (await crawl.page(site.url('/gallery'))).hasContent, { timeout: 20_000 });
        return file(red);
      },
    });
    await crawl.seed([site.url()]);
    await crawl.work();
    expect(Object.keys(await mediaOf(crawl))).toEqual(['/a']);
  });

  test('is not counted in page budgets', async () => {
    const site = await startSite({
      '/': pageWith('home', '<img src=/a><img src=/b>'),
      '/a': file(red),
      '/b': file(blue),
    });
    const crawl = await newStore().crawl(site.url(), { ...IMAGES, maxPages: 2, maxPagesPerHost: 1 });
    expect(await collect(crawl.media())).toHaveLength(2);
  });
});
