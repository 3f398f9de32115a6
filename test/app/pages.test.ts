import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { collect, newStore, temporaryFolder } from '../support/crawl.ts';
import { startSite } from '../support/site.ts';

const SHOP = `<!doctype html><title>Shop</title><base href="/shop/"><main><h1>Kettles</h1>
  <ul><li class="card" data-id="1"><h2>Red  <b>kettle</b></h2><a href="red">More</a><ul><li>Steel</li></ul>
  <li class="card" data-id="2"><h2>Blue kettle</h2></ul></main><footer><p id="legal">Small print</p></footer>`;

async function describePage(page) {
  const cards = await page.selectAll('.card');
  return {
    markdown: await page.markdown(),
    legal: await page.markdown({ content: '#legal' }),
    bare: await page.markdown({ content: '.card', omit: ['h2', 'li li'], linkTargets: false }),
    links: await page.links(),
    shelf: (await page.headers)['x-shelf'],
    first: await page.select('.card a'),
    missing: await page.select('table'),
    items: (await page.selectAll('li')).length,
    cards: cards.map((card) => [card.attributes['data-id'], card.select('h2').text, card.selectAll('li').length]),
  };
}

test('a page reads alike in a hook, from a run, from the store and in reextract', async () => {
  const site = await startSite({ '/': { headers: { 'X-Shelf': ['a', 'b'] }, body: SHOP } });
  const seen = [];
  const extract = (page) => {
    seen.push(page.headers['x-shelf']);
    return describePage(page);
  };
  const crawl = await newStore().open({ extract, maxDepth: 0 });
  await crawl.seed([site.url()]);
  const [page] = await collect(crawl.run());
  const red = site.url('/shop/red');
  expect(page.data).toEqual({
    markdown: expect.stringMatching(/^# Kettles\n.*\[More\]\(http:[^)]*\/shop\/red\)/s),
    legal: 'Small print\n',
    bare: 'More\n',
    links: [{ url: red, text: 'More' }],
    shelf: 'a, b',
    first: { tag: 'a', text: 'More', attributes: { href: red } },
    missing: null,
    items: 3,
    cards: [
      ['1', 'Red kettle', 1],
      ['2', 'Blue kettle', 0],
    ],
  });
  for (const each of [page, await crawl.page(site.url())])
    expect(JSON.parse(JSON.stringify(await describePage(each)))).toEqual(page.data);
  expect(await crawl.reextract()).toEqual({ pages: 1, changed: 0, failed: 0 });
  expect(seen).toEqual(['a, b', 'a, b']);
  expect(Object.keys(page)).not.toContain('headers');
  await expect(page.select('li >')).rejects.toMatchObject({ code: 'invalid-usage' });

  const unfetched = await crawl.page(red);
  for (const read of [() => unfetched.headers, unfetched.markdown, unfetched.links, () => unfetched.select('p')])
    await expect(read()).rejects.toMatchObject({ code: 'not-found' });
});

test('a plain text has Markdown, and no links or elements', async () => {
  const site = await startSite({ '/': { headers: { 'content-type': 'text/plain' }, body: 'Use <p> here\n' } });
  const page = await (await newStore().crawl(site.url())).page(site.url());
  expect([await page.markdown(), await page.links(), await page.selectAll('p')]).toEqual(['Use <p> here\n', [], []]);
});

const PROGRAM = `
import { type Crawl, type CrawlOptions, type FetchedPage, openCrawl, type Page } from 'LIBRARY';
interface Product { name: string; price?: number; seen: Date; tags: string[] }

const crawl = await openCrawl({
  delay: '2s',
  extract: async (page): Promise<Product> => ({ name: (await page.select('h1'))?.text ?? '', seen: new Date(), tags: [] }),
});
for await (const { data } of crawl.run()) {
  const typed: [string, number | undefined, string, string[]] = [data.name, data.price, data.seen, data.tags];
  // @ts-expect-error
  data.nmae;
  // @ts-expect-error
  const wrong: number = data.name;
}
// @ts-expect-error
for await (const { data } of crawl.records({ all: true })) data.name;
const name: string | undefined = (await crawl.page('x'))?.data?.name;
for await (const { data } of (await openCrawl({ extract: (page) => page.size ?? undefined })).run()) {
  const size: number | null = data;
}

// What programs did while \`data\` was only JSON.
const plain: Crawl = crawl;
const titleOf = (page: FetchedPage) => page.title;
for await (const page of crawl.run()) {
  const { data }: Page = page;
  titleOf(page);
  const cast = page.data as { name: string } | null;
  if (typeof page.data === 'string') page.data.toUpperCase();
  else if (page.data && typeof page.data === 'object' && !Array.isArray(page.data)) page.data['other'];
}
const options: CrawlOptions = { extract: titleOf };
const untyped: Awaited<ReturnType<typeof openCrawl>> = await openCrawl(options);
for await (const page of (await openCrawl({ extract: () => JSON.parse('1') })).run()) page.data as string[];
`;

test('page.data has the type that extract returns, and is still JSON', () => {
  const file = join(temporaryFolder(), 'program.mts');
  const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));
  writeFileSync(file, PROGRAM.replace('LIBRARY', pathOf('../../dist/index.js')));
  const types = { types: ['node'], typeRoots: [pathOf('../../node_modules/@types')], lib: ['lib.es2023.d.ts'] };
  const program = ts.createProgram([file], { ...types, module: ts.ModuleKind.NodeNext, strict: true });
  const errors = program.getSemanticDiagnostics(program.getSourceFile(file));
  expect(errors.map((each) => ts.flattenDiagnosticMessageText(each.messageText, '\n'))).toEqual([]);
});
