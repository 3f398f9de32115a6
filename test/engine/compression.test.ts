import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { again } from '../features/cycles/support.ts';
import { newStore, outcomesOf, recordsOf } from '../support/crawl.ts';
import { describeOverBothProtocols } from '../support/http2.ts';
import { inTurn, links, page, prose, startSite } from '../support/site.ts';
import { zstdInSmallBlocks } from '../support/zstd.ts';

const CODINGS = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, zstd: zstdInSmallBlocks };
const long = (name) => `${links(`/${name}/next`)}<p>${prose(name, 900)}`;
const half = (bytes) => bytes.subarray(0, bytes.length >> 1);
const NOISE = gzipSync(long('noise')).subarray(50);

/** A reply without a length, which ends with its connection. */
const closing = (headers, bytes) => (request) =>
  void request.socket.end(Buffer.concat([Buffer.from(`HTTP/1.1 200 OK\r\n${headers}\r\n\r\n`), bytes]));
const coded = (coding, bytes, type = 'text/html') =>
  closing(`Content-Type: ${type}\r\nContent-Encoding: ${coding}\r\nETag: "cut"`, bytes);

describeOverBothProtocols('compression', { startSite, newStore }, ({ startSite, newStore }) => {
  test.each(Object.entries(CODINGS))(
    'half a %s stream is retried, and never replaces a whole page',
    async (coding, compress) => {
      const cut = (name) => coded(coding, half(compress(long(name))));
      const pages = { '/once': inTurn(cut('once'), long('once')), '/always': cut('always'), '/later': long('later') };
      const site = await startSite(pages);
      const crawl = await newStore().crawl(Object.keys(pages).map(site.url));
      const first = await recordsOf(crawl, site);
      expect(first).toMatchObject({
        '/once': { outcome: 'stored', reason: null, attempts: 2 },
        '/always': { outcome: 'stored', reason: 'truncated', attempts: 3 },
        '/always/next': { status: 404 },
      });

      Object.assign(pages, { '/always': long('always'), '/later': cut('edited') });
      await again(crawl, site);
      expect(await recordsOf(crawl, site)).toMatchObject({
        '/always': { outcome: 'stored', reason: null },
        '/later': { outcome: 'dead', reason: 'reset', contentHash: first['/later'].contentHash },
      });
      expect(site.requests.filter(({ headers }) => headers['if-none-match'])).toEqual([]);
    },
  );

  test('a whole page replaces a truncated one that lacked only a script', async () => {
    const whole = `${page('home')}<script>"${prose('script', 900)}"</script>`;
    const pages = { '/': coded('gzip', half(gzipSync(whole))) };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(site.url());
    pages['/'] = whole;
    await again(crawl, site);
    expect(await recordsOf(crawl, site)).toMatchObject({ '/': { outcome: 'stored', size: whole.length } });
  });

  test('a coding that cannot be read fails, and the stored version stays', async () => {
    const pages = { '/compress': page('a'), '/gzip': page('b'), '/zstd': page('c') };
    const site = await startSite(pages);
    const crawl = await newStore().crawl(Object.keys(pages).map(site.url));
    for (const path of Object.keys(pages)) pages[path] = coded(path.slice(1), NOISE);
    await again(crawl, site);
    const failed = { outcome: 'failed', reason: 'bad-response', attempts: 1, hasContent: true };
    expect(await recordsOf(crawl, site)).toMatchObject({ '/compress': failed, '/gzip': failed, '/zstd': failed });
  });

  test('a sitemap whose compression is cut is asked for again, and one that cannot be read fails', async () => {
    const pages = {};
    const site = await startSite(pages);
    const sitemap = (path) =>
      gzipSync(`<urlset><!-- ${prose(path, 900)} --><url><loc>${site.url(path)}</loc></url></urlset>`);
    const twice = (answer, bytes) => inTurn(answer(half(bytes)), answer(bytes));
    const index = `<sitemapindex><!-- ${prose('index', 900)} -->${['/a.xml', '/b.xml.gz', '/c.xml']
      .map((path) => `<sitemap><loc>${site.url(path)}</loc></sitemap>`)
      .join('')}</sitemapindex>`;
    const asXml = (bytes) => coded('gzip', bytes, 'application/xml');
    Object.assign(pages, {
      '/': page('home'),
      '/sitemap.xml': twice(asXml, gzipSync(index)),
      '/a.xml': twice(asXml, sitemap('/a')),
      '/b.xml.gz': twice((bytes) => closing('Content-Type: application/gzip', bytes), sitemap('/b')),
      '/c.xml': coded('zstd', NOISE, 'application/xml'),
      '/a': page('a'),
      '/b': page('b'),
    });
    const crawl = await newStore().crawl(site.url(), { sitemaps: true });
    expect(await outcomesOf(crawl, site)).toMatchObject({
      '/a': 'stored',
      '/b': 'stored',
      '/c.xml': 'failed bad-response',
    });
  });
});
