import { describe, expect, it } from 'vitest';
import { collect, describeOnBothStores, newStore, outcomesOf } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';
import { css, file, html, KEEP, png, startArchivedSite } from './site.ts';

const ASSETS = ['/site.css', '/app.js', '/small.png', '/large.png', '/back.png', '/download.bin'];

describeOnBothStores('assets', (newStore) => {
  it('are stored under the rules, once a cycle, and revisited conditionally', async () => {
    const { site, cdn } = await startArchivedSite();
    const crawl = await newStore().crawl(site.url(), KEEP);
    expect(await outcomesOf(crawl, site)).toMatchObject({
      ...Object.fromEntries([...ASSETS, cdn.url('/font.css'), cdn.url('/font.woff')].map((url) => [url, 'stored'])),
      '/excluded.png': 'skipped excluded',
      [cdn.url('/private.js')]: 'skipped robots',
    });
    const pages = (await collect(crawl.records())).map(({ url }) => new URL(url).pathname);
    expect(pages.sort()).toEqual(['/', '/frame', '/new', '/twin-a', '/twin-b']);
    const first = [site, cdn].map((server) => server.paths().sort());
    for (const paths of first) expect(paths).toEqual([...new Set(paths)]);
    expect([...site.requests, ...cdn.requests].some(({ overlaps }) => overlaps)).toBe(false);

    for (const { requests } of [site, cdn]) requests.length = 0;
    await crawl.recrawl();
    await crawl.work();
    expect([site, cdn].map((server) => server.paths().sort())).toEqual(first);
    const revisited = await outcomesOf(crawl, site);
    for (const url of [...ASSETS, cdn.url('/font.woff')]) expect([url, revisited[url]]).toEqual([url, 'unchanged']);
    const conditional = site.requests.filter(({ headers }) => headers['if-none-match']).map(({ path }) => path);
    expect(conditional).toEqual(expect.arrayContaining(ASSETS));
    expect(await crawl.verify()).toMatchObject({ ok: true });
  });

  it('of the last page are still fetched when --max-pages is reached', async () => {
    const { site, cdn } = await startArchivedSite();
    const crawl = await newStore().open({ ...KEEP, maxPages: 1 });
    await crawl.seed([site.url()]);
    expect(await crawl.work()).toMatchObject({ ended: 'max-pages' });
    expect(site.paths().sort()).toEqual(['/', '/app.js', '/back.png', '/large.png', '/site.css', '/small.png']);
    expect(cdn.paths()).toEqual(['/font.css', '/moved.woff', '/font.woff']);
  });
});

describe('--keep-assets', () => {
  it('ends a chain of images that turn out to be pages', async () => {
    const site = await startSite((path) => `${page(path)}<img src=/${Number(path.slice(1)) + 1}>`);
    await newStore().crawl(site.url('/0'), { keepAssets: true, maxPagesPerHost: 1 });
    expect(site.paths()).toHaveLength(12);
  });

  it('takes the assets and frames of the deepest pages, and gives up on endless imports', async () => {
    const site = await startSite((path) => {
      if (path === '/') return `${page('Home')}<link rel=stylesheet href=/0.css><iframe src=/frame></iframe>`;
      if (path === '/frame') return `${page('Frame', '/further')}<img src=/framed.png>`;
      if (path === '/framed.png') return png('framed');
      return path.endsWith('.css') ? css(`@import "${Number.parseInt(path.slice(1), 10) + 1}.css";`) : 404;
    });
    const store = newStore();
    await store.crawl(site.url(), { keepAssets: true, maxDepth: 0 });
    const sheets = Array.from({ length: 11 }, (_, i) => `/${i}.css`);
    expect(site.paths().sort()).toEqual(['/', '/frame', '/framed.png', ...sheets].sort());
    expect(store.notices.map(({ message }) => message).join()).toContain('/10.css: it lies 10 assets away');
  });

  it('says why a file is too large, and keeps assets out of search', async () => {
    const large = file('application/zip', Buffer.alloc(5000));
    const site = await startSite({
      '/': `${page('Home', '/linked')}<img src=/embedded><script src=/app.js></script>`,
      '/linked': large,
      '/embedded': large,
      '/app.js': file('text/javascript', 'zebra crossing'),
    });
    const crawl = await newStore().crawl(site.url(), { keepAssets: true, maxSize: 4000, index: true });
    for (const path of ['/linked', '/embedded'])
      expect(JSON.stringify(await crawl.why(site.url(path)))).toContain('larger than --max-size');
    expect(await outcomesOf(crawl, site)).toMatchObject({ '/app.js': 'stored', '/embedded': 'failed too-large' });
    expect(JSON.stringify(await crawl.search('zebra'))).not.toContain('app.js');
  });

  it('does not let the body of an error that never ends change the outcome', async () => {
    const site = await startSite({
      '/': html(page('Home', '/stalls')),
      '/stalls': (_, response) => void response.writeHead(404).write('Not'),
    });
    const crawl = await newStore().crawl(site.url(), { keepAssets: true, timeout: '1s' });
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored', '/stalls': 'failed status' });
  });

  it('leaves images to --media, and keeps what that does not want', async () => {
    const gif = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');
    const site = await startSite({
      '/': `${page('Home')}<img src=/a.gif><img src=/odd>`,
      '/a.gif': file('image/gif', gif),
      '/odd': file('image/x-odd', 'no known format'),
    });
    const crawl = await newStore().crawl(site.url(), { keepAssets: true, media: 'images' });
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored', '/a.gif': 'stored', '/odd': 'stored' });
    expect((await collect(crawl.media())).map(({ url }) => url)).toEqual([site.url('/a.gif')]);
    expect(await crawl.verify()).toMatchObject({ ok: true });
  });
});
