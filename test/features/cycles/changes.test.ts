import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sqlite } from '../../../src/store/drivers/sqlite/binding.ts';
import { describeOnBothStores, newStore, outcomesOf, recordsOf } from '../../support/crawl.ts';
import { page, prose, startSite } from '../../support/site.ts';
import { again } from './support.ts';

const token = (n) => String(n).repeat(32);
const jsonLd = (json) => `<script type="application/ld+json">${json}</script>`;
const formToken = (n) => `<meta name=csrf-token content=${token(n)}><script nonce=${n}>let at = ${n}</script>`;

const CHANGES = {
  '/json-ld': (n) => jsonLd(`{"price":${n}}`),
  '/json-ld-term': (n) => jsonLd(`{"state":"http://terms.invalid/v1#${n}"}`),
  '/broken-json-ld': (n) => jsonLd(`{price:${n}}`),
  '/property': (n) => `<meta property=product:price:amount content=${n}>`,
  '/annonce': (n) => `<meta property=annonce:prix content=${n}>`,
  '/long-number': (n) => jsonLd(`{"sku": 1234567890123456789${n}}`),
  '/itemprop': (n) => `<meta itemprop=price content=${n}>`,
  '/canonical': (n) => `<link rel=canonical href="/?edition=${n}">`,
  '/language': (n) => `<html lang=${['en', 'de'][n]}>`,
  '/indentation': (n) => `<pre>if tide:\n  sail()\n${'  '.repeat(n)}moor()</pre>`,
  '/link': (n) => `<a href="http://other.invalid/${n}">Next</a>`,
  '/base': (n) => `<base href="http://other.invalid/${n}/"><a href=next>Next</a>`,
  '/mail': (n) => `<a href="mailto:desk${n}@example.com">Write</a>`,
};
const NOISE = {
  '/token': formToken,
  '/session': (n) => `<a href="/token?PHPSESSID=${token(n)}">Home</a>`,
  '/tracking': (n) => `<a href="http://other.invalid/?utm_source=${n}">Shop</a>`,
  '/fragment': (n) => `<a href="/token#${token(n)}">Write</a><a href="javascript:open(${n})">Open</a>`,
  '/canonical-session': (n) => `<link rel=canonical href="/token;jsessionid=${token(n)}">`,
  '/property-session': (n) => `<meta property=og:url content="http://other.invalid/?PHPSESSID=${token(n)}">`,
  '/relative-session': (n) => `<link itemprop=url href="/token;jsessionid=${token(n)}">`,
  '/json-layout': (n) => jsonLd(['{"a":1,"b":2}', '{ "b": 2,\n "a": 1 }'][n]),
};
const each = (parts, value) => Object.fromEntries(Object.keys(parts).map((path) => [path, value]));

/** Serves each part, made from `site.edition`, in a page of its own that has an ETag and answers 304 to it. */
async function editedSite(parts) {
  const site = await startSite((path) => (request) => {
    if (!parts[path]) return 404;
    const body = page(path) + parts[path](site.edition);
    const etag = `"${createHash('md5').update(body).digest('hex')}"`;
    return request.headers['if-none-match'] === etag ? 304 : { headers: { etag }, body };
  });
  return Object.assign(site, { edition: 0, seeds: Object.keys(parts).map(site.url) });
}

async function nextEdition(crawl, site) {
  site.edition++;
  await again(crawl, site);
}

const changedPaths = async (crawl) =>
  (await crawl.changes({ limit: 1000 })).changes
    .filter(({ change }) => change === 'changed')
    .map(({ url }) => new URL(url).pathname)
    .sort();

describeOnBothStores('a page whose bytes differ', (newStore) => {
  test('has changed if its content has, and not for noise', async () => {
    const site = await editedSite({ ...CHANGES, ...NOISE });
    const crawl = await newStore().crawl(site.seeds);
    await nextEdition(crawl, site);
    expect(await outcomesOf(crawl, site)).toMatchObject({ ...each(CHANGES, 'stored'), ...each(NOISE, 'unchanged') });
    expect(await changedPaths(crawl)).toEqual(Object.keys(CHANGES).sort());
    await again(crawl, site);
    expect(await recordsOf(crawl, site)).toMatchObject(each({ ...CHANGES, ...NOISE }, { status: 304 }));
  });

  test('has changed with --changes bytes, even if an earlier visit overlooked the difference', async () => {
    const [site, store] = [
      await editedSite({ '/stock': (n) => `<p data-stock=${n}>`, '/still': () => '' }),
      newStore(),
    ];
    await nextEdition(await store.crawl(site.seeds), site);
    const crawl = await store.open({ changes: 'bytes' });
    await again(crawl, site);
    expect(await recordsOf(crawl, site)).toMatchObject({ '/stock': { outcome: 'stored' }, '/still': { status: 304 } });
    await again(crawl, site);
    expect(await recordsOf(crawl, site)).toMatchObject({ '/stock': { status: 304 } });
  });

  test('has changed if the extract hook gives something else', async () => {
    const site = await editedSite({
      '/stock': (n) => `<p data-stock=${n}>`,
      '/token': (n) => `<p data-stock=7>${formToken(n)}`,
    });
    const extract = async ({ html }) => ({ stock: /data-stock=(\d)/.exec(await html())[1] });
    const crawl = await newStore().crawl(site.seeds, { extract });
    await nextEdition(crawl, site);
    expect(await recordsOf(crawl, site)).toMatchObject({
      '/stock': { outcome: 'stored', data: { stock: '1' } },
      '/token': { outcome: 'unchanged', data: { stock: '7' } },
    });
  });
});

test('the indentation of plain text counts', async () => {
  const text = (body) => ({ headers: { 'content-type': 'text/plain' }, body });
  const pages = { '/': text('tides:\n  high: 3\nlow: 1') };
  const site = await startSite(pages);
  const crawl = await newStore().crawl(site.url());
  pages['/'] = text('tides:\n  high: 3\n  low: 1');
  await again(crawl, site);
  expect(await changedPaths(crawl)).toEqual(['/']);
});

test('assets are compared by their keys', async () => {
  const site = await editedSite({
    '/session': (n) => `<img src="/a.png?PHPSESSID=${token(n)}">`,
    '/picture': (n) => `<img src="/${n}.png">`,
  });
  const crawl = await newStore().crawl(site.seeds, { checkLinks: true, media: 'images' });
  await nextEdition(crawl, site);
  expect(await changedPaths(crawl)).toEqual(['/picture']);
});

test("the first release's hashes make no change of noise, and its validators hide none", async () => {
  const parts = { ...NOISE, '/still': () => '', '/overlooked': CHANGES['/json-ld'] };
  const [site, store] = [await editedSite(parts), newStore()];
  await (await store.crawl(site.seeds)).close();
  site.edition++;
  // That release kept the old body of this page under the ETag of the new one.
  const etag = (await fetch(site.url('/overlooked'), { method: 'HEAD' })).headers.get('etag');
  const db = new Sqlite(join(store.store, 'crawl.db'), { fileMustExist: true });
  db.prepare('UPDATE urls SET text_hash = ? WHERE text_hash IS NOT NULL').run('q83vEjRWeJCrze8SNFZ4kA');
  db.prepare('UPDATE urls SET etag = ? WHERE short_url LIKE ?').run(etag, '%/overlooked');
  db.close();

  const crawl = await store.open();
  await again(crawl, site);
  expect(await changedPaths(crawl)).toEqual(['/overlooked']);
  await again(crawl, site);
  expect(await recordsOf(crawl, site)).toMatchObject(each(parts, { outcome: 'unchanged', status: 304 }));
});

test('a Refresh header is a link that ignores the base, also after a 304', async () => {
  const moved = { headers: { etag: '"1"', refresh: "0; URL='next'" }, body: `<base href=/base/><p>${prose('moved')}` };
  const site = await startSite({
    '/': ({ headers }) => (headers['if-none-match'] ? 304 : moved),
    '/next': page('next'),
  });
  const store = newStore();
  await store.crawl(site.url());
  const crawl = await store.crawl(site.url(), { cycle: 'second' });
  expect(site.paths()).toEqual(['/', '/next', '/', '/next']);
  expect(await recordsOf(crawl, site)).toMatchObject({ '/': { status: 304 } });
});

test('an export names the fields that may need --changes bytes', async () => {
  const [site, store] = [await editedSite({ '/': () => '' }), newStore()];
  const compared = [
    'a=p',
    'b=nav > a.next@href',
    'c=meta[property="og:title"]',
    'd=link[rel=canonical]@href',
    'e=html@lang',
  ];
  const field = [...compared, 'stock=.item@data-stock', 'author=meta[name=author]', 'photo=a img@src'];
  const noticesOf = async (crawl) => {
    await crawl.export({ out: join(store.folder, 'pages.jsonl'), field });
    return store.notices.splice(0).filter(({ code }) => code === 'field-not-compared');
  };
  const [notice] = await noticesOf(await store.crawl(site.seeds));
  expect(notice.message).toMatch(/--field stock, author, photo may be out of date.*--changes bytes/);
  expect(await noticesOf(await store.crawl(site.seeds, { changes: 'bytes' }))).toEqual([]);
});
