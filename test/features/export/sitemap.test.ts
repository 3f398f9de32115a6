import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Sqlite } from '../../../src/store/drivers/sqlite/binding.ts';
import { newStore } from '../../support/crawl.ts';
import { links, page, redirect, startSite } from '../../support/site.ts';

const locationsIn = (xml) => Array.from(String(xml).matchAll(/<loc>(.*?)<\/loc>/g), ([, url]) => url);
const canonical = (path) => `<link rel=canonical href="${path}">`;

test('a sitemap lists the indexable, canonical pages, and each site gets its own', async () => {
  const odd = '/a?x=1&y=|';
  const home = canonical('/') + page('home', '/', odd, '/copy', '/hidden', '/print', '/moved', '/absent', '/s.css');
  const more = links('/near', '/own?utm_source=x');
  const site = await startSite({
    '/index.html': home + more,
    '/': home + more,
    '/near': `${page('a')}<p>more`,
    '/own?utm_source=x': canonical('/own') + page('own'),
    [odd]: page('a'),
    '/copy': page('a'),
    '/hidden': `<meta name=robots content=noindex>${page('hidden')}`,
    '/print': canonical(odd) + page('print'),
    '/moved': redirect('/'),
    '/s.css': { body: 'p {}', headers: { 'content-type': 'text/css' } },
  });
  const store = newStore();
  const crawl = await store.crawl(site.url('/index.html'));
  const out = join(store.folder, 'sitemap.xml');
  expect(await crawl.export({ out })).toMatchObject({ format: 'sitemap', records: 4, files: [out] });
  const xml = readFileSync(out, 'utf8');
  expect(locationsIn(xml)).toEqual(['/', '/a?x=1&amp;y=%7C', '/near', '/own'].map(site.url));
  expect(xml).toMatch(
    /^<\?xml .*\n<urlset xmlns=.*\n(<url>.*<lastmod>[\d-]+T[\d:]+Z<\/lastmod><\/url>\n)+<\/urlset>\n$/,
  );

  const other = await startSite({ '/': page('a') }, { host: 2 });
  await store.crawl(other.url());
  await expect(crawl.export({ format: 'sitemap', out: new PassThrough() })).rejects.toThrow('are on 2 sites');
  const { files } = await crawl.export({ out: `${out}.gz` });
  expect(files.map((file) => locationsIn(gunzipSync(readFileSync(file))))).toEqual([
    [site.url('/sitemap-00001.xml.gz'), other.url('/sitemap-00002.xml.gz')],
    locationsIn(xml),
    [other.url()],
  ]);
});

test('a sitemap is split at 50,000 URLs', async () => {
  const site = await startSite({ '/': page('home') });
  const store = newStore();
  const crawl = await store.crawl(site.url());
  const db = new Sqlite(join(store.store, 'crawl.db'));
  db.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
    INSERT INTO urls (host, key, short_url, cycle, depth, kind, outcome, content_hash, content_type, changed_at)
    SELECT host, i, short_url || i, cycle, 1, kind, outcome, content_hash, content_type, changed_at FROM n, urls`);
  db.close();
  const { files } = await crawl.export({ out: join(store.folder, 'sitemap.xml') });
  expect(files.map((file) => locationsIn(readFileSync(file)).length)).toEqual([2, 50_000, 1]);
  expect(readFileSync(files[0], 'utf8')).toContain(
    '<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
  );
});
