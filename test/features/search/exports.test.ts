import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { collect, describeOnBothStores } from '../../support/crawl.ts';
import { article, recrawl, siteOf } from './support.ts';

const ODD_PATHS = ['/..%2F..%2Fup', '/CON', '/A', '/a', '/a/', '/a.html', '/a?x=1', '/%00', `/${'x'.repeat(900)}`];

describeOnBothStores('exports of a real crawl', (newStore) => {
  test('Parquet reads back whole in DuckDB, with fields and JSON-LD', async () => {
    const product = '<b class=price>€5</b><script type="application/ld+json">{"@type":"Product"}</script>';
    const [store, site] = [newStore(), await siteOf({ '/product': article('Café') + product, '/missing': 404 })];
    const crawl = await store.crawl(site.url());
    const out = join(store.folder, 'urls.parquet');
    await crawl.export({ out, all: true, with: 'jsonld', field: ['price=.price', 'typo=.prize'] });

    const duck = await (await DuckDBInstance.create()).connect();
    const rows = (await duck.runAndReadAll('SELECT * FROM read_parquet($1)', [out])).getRowObjectsJS();
    const records = await collect(crawl.records({ all: true }));
    const plain = (value) =>
      value instanceof Date ? value.toISOString() : typeof value === 'bigint' ? Number(value) : value;
    expect(
      rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, plain(value)]))),
    ).toMatchObject(records.map((record) => ({ ...record, optOuts: JSON.stringify(record.optOuts) })));
    expect(rows.find(({ title }) => title === 'Café')).toMatchObject({
      fields: { price: '€5', typo: null },
      jsonld: '[{"@type":"Product"}]',
    });
    const warnings = store.notices.filter(({ code }) => code === 'selector-unmatched');
    expect(warnings).toMatchObject([{ message: expect.stringContaining('.prize') }]);
  });

  test('Markdown gets a file for each odd URL, and --prune removes only those of pages that are gone', async () => {
    const pages = Object.fromEntries(ODD_PATHS.map((path) => [path, article(path)]));
    pages['/copy'] = pages['/A'];
    const [store, site] = [newStore(), await siteOf(pages)];
    const crawl = await store.crawl(site.url());
    const out = join(store.folder, 'markdown');
    const exported = async () => (await crawl.export({ format: 'markdown', out, prune: true })).markdown;
    const count = ODD_PATHS.length + 1;
    expect(await exported()).toEqual({ written: count, unchanged: 0, pruned: 0 });
    expect(readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.md'))).toHaveLength(count);

    writeFileSync(join(out, 'notes.md'), 'mine');
    Object.assign(pages, { '/CON': 410, '/a': article('New') });
    await recrawl(crawl);
    expect(await exported()).toEqual({ written: 1, unchanged: count - 2, pruned: 1 });
    expect(readFileSync(join(out, 'notes.md'), 'utf8')).toBe('mine');
  });
});
