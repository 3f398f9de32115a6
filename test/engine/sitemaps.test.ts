import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { newStore, outcomesOf } from '../support/crawl.ts';
import { page, redirect, startSite } from '../support/site.ts';

const typed = (type, body, headers = {}) => ({ headers: { 'content-type': type, ...headers }, body });
const urlset = (...urls) => `<urlset>${urls.map((url) => `<url><loc>${url}</loc></url>`).join('')}</urlset>`;
const ON = { sitemaps: undefined };

const FORMS = {
  'XML served as HTML': (a, b) => typed('text/html', urlset(a, b)),
  'gzip by content': (a, b) => typed('application/octet-stream', gzipSync(urlset(a, b))),
  'gzip twice': (a, b) => typed('application/x-gzip', gzipSync(gzipSync(urlset(a, b))), { 'content-encoding': 'gzip' }),
  'UTF-16': (a, b) => typed('text/xml', Buffer.from(`\ufeff${urlset(a, b)}`, 'utf16le')),
  'a text list': (a, b) => typed('text/plain', `\ufeff${a}\r\n\r\n${b}`),
  RSS: (a, b) =>
    typed(
      'application/rss+xml',
      `<rss><channel><item><link>${a}</link></item><item><guid>${b}</guid></item></channel></rss>`,
    ),
  Atom: (a, b) =>
    typed('application/atom+xml', `<feed><entry><link href="${a}"/></entry><entry><link href="${b}"/></entry></feed>`),
  'XML with entities of its own': (a, b) =>
    typed('application/xml', `<!DOCTYPE urlset [<!ENTITY e "${a}/expanded">]>${urlset(a, 'mailto:&e;', b)}`),
};

test.each(Object.keys(FORMS))('%s is read as a seed, from robots.txt and at /sitemap.xml', async (form) => {
  const sites = [];
  for (const [i, path] of ['/map', '/named', '/sitemap.xml'].entries()) {
    const pages = { '/': page('home'), '/a': page('a'), '/b': page('b') };
    const site = await startSite(pages, { host: i + 1 });
    pages[path] = FORMS[form](site.url('/a'), site.url('/b'));
    if (path === '/named') pages['/robots.txt'] = 'SITEMAP : /named # ours';
    sites.push(site);
  }
  await newStore().crawl([sites[0].url('/map'), sites[1].url(), sites[2].url()], ON);
  expect(sites.map((site) => site.paths().sort().join(' '))).toEqual(['/a /b /map', '/ /a /b /named', '/ /a /b']);
  expect(sites[1].requests.map(({ path }) => path)).not.toContain('/sitemap.xml');
});

test.each([
  [{ ...ON, maxDepth: 3 }, false],
  [{ ...ON, scope: 'any' }, false],
  [{ sitemaps: false }, false],
  [{ sitemaps: true, maxDepth: 3 }, true],
])('with %j, sitemaps are read: %s', async (options, isRead) => {
  const site = await startSite({ '/': page('home'), '/sitemap.xml': typed('text/xml', urlset('/orphan')) });
  await newStore().crawl(site.url(), options);
  expect(site.paths().includes('/orphan')).toBe(isRead);
});

test('an index may be moved and lie on another host, but its pages are bound by scope and robots.txt', async () => {
  const pages = { '/': page('home'), '/a': page('a') };
  const site = await startSite(pages);
  const other = await startSite(
    {
      '/old.xml': redirect('/index.xml'),
      '/index.xml': '<sitemapindex><sitemap><loc>/absent.xml</loc></sitemap><sitemap><loc>/1.xml</loc></sitemap>',
      '/1.xml': urlset(site.url('/a'), site.url('/private'), '/foreign'),
    },
    { host: 2 },
  );
  pages['/robots.txt'] = `User-agent: *\nDisallow: /private\nSitemap: ${other.url('/old.xml')}`;
  const crawl = await newStore().crawl(site.url(), ON);
  expect(await outcomesOf(crawl, site)).toMatchObject({
    '/a': 'stored',
    '/private': 'skipped robots',
    [other.url('/foreign')]: 'skipped scope',
  });
});

test('indexes that nest without end are given up', async () => {
  const site = await startSite((path) =>
    path.endsWith('.xml') ? `<sitemapindex><sitemap><loc>/s${path.slice(1)}</loc></sitemap></sitemapindex>` : 404,
  );
  await newStore().crawl(site.url(), ON);
  expect(site.requests.filter(({ path }) => path.endsWith('.xml'))).toHaveLength(8);
});

test('a sitemap larger than --max-size gives 50,000 URLs, the highest priority first', async () => {
  const entries = Array.from(
    { length: 50_010 },
    (_, i) => `<url><loc>/p/${i}</loc><priority>${i === 40_000 ? 1 : 0.1}</priority></url>`,
  );
  const site = await startSite({ '/sitemap.xml': typed('text/xml', `<urlset>${entries.join('')}</urlset>`) });
  const crawl = await newStore().crawl(site.url('/sitemap.xml'), { maxSize: '100KB', maxPages: 1 });
  expect(site.paths()).toEqual(['/p/40000']);
  expect((await crawl.status()).outcomes.queued).toBe(49_999);
});

const RULES = `User-agent: *\nDisallow: /no\n${'# padding\n'.repeat(60_000)}Disallow: /late\n`;
function endless(_, response) {
  const more = () => response.destroyed || response.write(RULES, more);
  more();
}
test.each([
  ['20 MB', () => RULES.repeat(34)],
  ['gzip of 60 MB', () => typed('text/plain', gzipSync(RULES.repeat(100)), { 'content-encoding': 'gzip' })],
  ['no end', () => endless],
])('of a robots.txt with %s, the start counts', async (_, robots) => {
  const site = await startSite({ '/robots.txt': robots(), '/': page('home', '/no', '/late'), '/late': page('late') });
  const crawl = await newStore().crawl(site.url());
  expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored', '/no': 'skipped robots', '/late': 'stored' });
});
