import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { collect, newStore } from '../../support/crawl.ts';
import { shell } from '../../support/shell.ts';
import { page, prose, redirect, startSite } from '../../support/site.ts';
import { file, pageWith } from '../media/fixtures.ts';

const pathOf = (url) => new URL(url).pathname;

test.each(['checkLinks', 'keepAssets'])('with %s, a dead url() is found in every kind of style', async (setting) => {
  const styles = `<link rel=stylesheet href=/css/a.css><style>p { background: url(/block.png) } /* url(/no) */</style>
    <p style="background: url('/inline.png'); fill: url(#own)">`;
  const pages = {
    '/': pageWith('home', styles),
    '/css/a.css': file('@import "b.css"; @import "/endless/0"; p { background: url(fine.png) }', 'text/css'),
    '/css/b.css': file('@font-face { src: url("../lost.woff2#x") }', 'text/css'),
    '/css/fine.png': file('png'),
  };
  const endless = (path) => path.startsWith('/endless/') && file(`@import "${path}0";`, 'text/css');
  const site = await startSite((path) => pages[path] || endless(path) || 404);
  const crawl = await newStore().crawl(site.url(), { [setting]: true });
  const broken = await collect(crawl.links({ broken: true }));
  expect(broken.map(({ from, to, kind }) => `${pathOf(from)} ${pathOf(to)} ${kind}`).sort()).toEqual([
    '/ /block.png asset',
    '/ /inline.png asset',
    '/css/b.css /lost.woff2 asset',
  ]);
  expect(await collect(crawl.links({ broken: true, assets: false }))).toEqual([]);
});

test('--anchors finds missing anchors, and --format csv writes them as text', async () => {
  const fine = ['#own', '#', '#top', '/a#id', '/a#name', '/a#caf%C3%A9', '/old#id', '/a#:~:text=x', '/a#/route'];
  const missing = ['#lost', '/a#ID', '/a#inert', '/old#=gone'];
  const site = await startSite({
    '/': pageWith('home', '<p id=own>', ...fine, ...missing, '/t.txt#x', 'http://x.invalid/#x'),
    '/a': pageWith('a', '<p id=id><a name=name></a><p id="café"><template><p id=inert></template>'),
    '/old': redirect('/a'),
    '/t.txt': file('text', 'text/plain'),
  });
  const store = newStore();
  const crawl = await store.crawl(site.url());
  expect(await collect(crawl.links({ broken: true }))).toEqual([]);
  const all = await collect(crawl.links({ anchors: true }));
  expect(all.filter(({ anchorFound }) => anchorFound === null).map(({ text }) => text)).toEqual([
    '#',
    '/t.txt#x',
    'http://x.invalid/#x',
  ]);
  const { code, stdout } = await shell().run(['links', '--broken', '--anchors', '--format', 'csv', ...store.flags]);
  const rows = parse(stdout, { columns: true });
  expect([code, rows.map(({ text }) => text)]).toEqual([4, missing]);
  expect(rows.at(-1)).toMatchObject({ to: site.url('/old'), anchor: "'=gone", anchorFound: 'false', broken: 'true' });
});

test('the recipes of the guide find redirect chains, shared titles and orphans', async () => {
  const site = await startSite({
    '/': page('home', '/', '/one', '/direct', '/twin', '/copy'),
    '/one': redirect('/two'),
    '/two': redirect('/end'),
    '/direct': redirect('/end'),
    '/end': page('end', '/'),
    '/twin': `<title>end</title>${prose('twin')}`,
    '/copy': page('home', '/', '/one', '/direct', '/twin', '/copy'),
    '/orphan': page('orphan', '/orphan'),
    '/sitemap.xml': '<urlset><url><loc>/orphan</loc></url></urlset>',
  });
  const store = newStore();
  const crawl = await store.crawl(site.url(), { sitemaps: true });
  await crawl.export({ all: true, out: join(store.folder, 'urls.parquet') });
  const links = (await collect(crawl.links())).map((link) => `${JSON.stringify(link)}\n`);
  writeFileSync(join(store.folder, 'links.jsonl'), links.join(''));
  const duckdb = await (await DuckDBInstance.create()).connect();
  await duckdb.run(`SET file_search_path = '${store.folder}'`);
  const guide = readFileSync(new URL('../../../docs/guides/links.md', import.meta.url), 'utf8');
  const found = [];
  for (const [, query] of guide.matchAll(/```sql\n(.*?)```/gs))
    found.push((await duckdb.runAndReadAll(query)).getRowsJS());
  expect(found).toEqual([
    [['/one', '/two', '/end', '/'].map(site.url)],
    [['end', ['/end', '/twin'].map(site.url)]],
    [['/orphan', '/sitemap.xml'].map(site.url)],
  ]);
});
