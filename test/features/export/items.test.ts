import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { collect, filledStore } from '../../support/filled-store.ts';

const product = (n) =>
  `<li class=product data-sku=s${n}><a href="p/${n}"><h2>Trowel ${n}</h2></a>${n === 2 ? '' : `<b class=price>${n}.50</b>`}`;
const LISTING = `<base href=/shop/><meta name=author content="Ann Lee"><b class=price>0.99</b>
  <ul>${Array.from({ length: 30 }, (_, n) => product(n + 1)).join('')}</ul>`;
const POST = `<meta property=article:published_time content=2026-03-01T10:00:00+01:00><meta name=author content="Bo Ek">
  <main><h1>Tides</h1><p>See <a href=/t>the table</a>.<p class=promo>Buy now</main>`;

async function shop() {
  const store = await filledStore();
  await store.addPage('http://a.test/shop/all?page=1', LISTING, { title: 'Shop' });
  await store.addPage('http://a.test/blog/tides', POST, { title: 'Tides', data: '{"tags":["sea"],"by":{"id":"x"}}' });
  await store.addPage('http://b.test/notes', 'plain notes', {}, { type: 'text/plain' });
  const written = async (name, options) =>
    readFileSync((await store.crawl.export({ out: join(store.folder, name), ...options })).files[0], 'utf8');
  const records = async (options) =>
    (await written('out.jsonl', options))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return { ...store, written, records };
}

test('--each gives a record for each match, with fields and extras read inside it', async () => {
  const { records } = await shop();
  const field = ['name=h2', 'price=.price', 'link=a@href', 'sku=:scope@data-sku'];
  const items = await records({ each: '.product', field, with: 'markdown,links,author' });
  expect(items.map(({ item }) => item)).toEqual(Array.from({ length: 30 }, (_, n) => n + 1));
  expect(items[0]).toMatchObject({
    url: 'http://a.test/shop/all?page=1',
    title: 'Shop',
    author: 'Ann Lee',
    markdown: '## [Trowel 1](http://a.test/shop/p/1)\n\n**1.50**\n',
    links: [{ url: 'http://a.test/shop/p/1', text: 'Trowel 1' }],
    fields: { name: 'Trowel 1', price: '1.50', link: 'http://a.test/shop/p/1', sku: 's1' },
  });
  expect(items[1].fields.price).toBeNull();
  expect((await records({ each: '.product' }))[29].text).toBe('Trowel 30\n30.50');
});

test('--columns chooses and orders the columns of every record format', async () => {
  const { written, records, folder } = await shop();
  const options = { each: '.product', field: ['title=h2', 'price=.price'], columns: 'price,item,title,url' };
  expect((await written('a.csv', options)).split('\r\n').slice(0, 3)).toEqual([
    'price,item,title,url',
    '1.50,1,Trowel 1,http://a.test/shop/all?page=1',
    ',2,Trowel 2,http://a.test/shop/all?page=1',
  ]);
  await written('a.parquet', options);
  const duck = await (await DuckDBInstance.create()).connect();
  const rows = await duck.runAndReadAll('SELECT * FROM read_parquet($1) LIMIT 1', [join(folder, 'a.parquet')]);
  expect(rows.getRows()).toEqual([['1.50', 1n, 'Trowel 1', 'http://a.test/shop/all?page=1']]);
  expect(await records({ include: '/blog/*', columns: ['title', 'publishedat,data.tags,data.by.id,data.no'] })).toEqual(
    [
      {
        title: 'Tides',
        publishedAt: '2026-03-01T09:00:00.000Z',
        'data.tags': '["sea"]',
        'data.by.id': 'x',
        'data.no': null,
      },
    ],
  );
});

test('patterns choose the URLs of exports and of records()', async () => {
  const { crawl, folder, records } = await shop();
  const urls = async (options) => (await records(options)).map(({ url }) => url).sort();
  expect(await urls({ include: '/{blog,shop}/*', exclude: '*?page=*' })).toEqual(['http://a.test/blog/tides']);
  expect(await urls({ include: ['re:tides$', 'b.test/*'] })).toEqual([
    'http://a.test/blog/tides',
    'http://b.test/notes',
  ]);
  expect(await collect(crawl.records({ exclude: 'a.test/*' }))).toMatchObject([{ url: 'http://b.test/notes' }]);
  expect((await crawl.export({ out: join(folder, 'a.warc'), include: '/shop/*' })).records).toBe(1);
});

test('Markdown files have the byline, and can do without link targets and chosen elements', async () => {
  const { crawl, folder } = await shop();
  const out = join(folder, 'md');
  await crawl.export({ format: 'markdown', out, include: '/blog/*', omit: ['.promo', 'h1'], linkTargets: false });
  const [name] = readdirSync(join(out, 'a.test/blog'));
  const file = readFileSync(join(out, 'a.test/blog', name), 'utf8');
  expect(file).toContain('\nauthor: "Bo Ek"\npublishedAt: "2026-03-01T09:00:00.000Z"\n');
  expect(file).toMatch(/---\n\nSee the table\.\n$/);
});

test('wrong options are refused before anything is written', async () => {
  const { crawl, folder } = await shop();
  const before = readdirSync(folder);
  for (const [options, message] of [
    [{ each: 'li[' }, /not a CSS selector/],
    [{ each: 'li', format: 'warc' }, /--each does not go with --format warc/],
    [{ columns: 'url,prise', field: 'price=.price' }, /--columns takes url, .*price.*, not "prise"/],
    [{ columns: 'url,URL' }, /has url twice/],
    [{ columns: 'item' }, /not "item"/],
    [{ columns: [] }, /--columns is empty/],
    [{ include: 're:(' }, /not a regular expression/],
    [{ omit: '.ad' }, /--omit needs --format markdown or --with markdown/],
    [{ omit: ['.ad', '>'], with: 'markdown' }, /">" is not a CSS selector/],
    [{ linkTargets: false, format: 'warc' }, /--no-link-targets does not go/],
  ]) {
    await expect(crawl.export({ out: join(folder, 'x'), ...options })).rejects.toThrow(message);
  }
  expect(readdirSync(folder)).toEqual(before);
});
