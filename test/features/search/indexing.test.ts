import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { writeEntries } from '../../../src/features/search/tables/entries.ts';
import { queueChanges } from '../../../src/features/search/tables/follow.ts';
import { indexLag } from '../../../src/features/search/tables/lag.ts';
import { claimIndexTasks, lastIndexTask } from '../../../src/features/search/tables/queue.ts';
import { collect, describeOnBothStores } from '../../support/crawl.ts';
import { shell } from '../../support/shell.ts';
import { prose } from '../../support/site.ts';
import { article, databaseOf, pathsFound, recrawl, siteOf } from './support.ts';

const CURRENT = { changes: 0, oldestAt: null };
const PATIENTLY = { timeout: 30_000 };
const codesOf = (store) => store.notices.splice(0).map(({ code }) => code);

describeOnBothStores('the search index', (newStore) => {
  async function crawled(options) {
    const pages = { '/a': article('A', 'heron'), '/b': article('B', 'otter'), '/copy': article('B', 'otter') };
    const [store, site] = [newStore(), await siteOf(pages)];
    const crawl = await store.crawl(site.url(), options);
    return { pages, store, site, crawl, db: await databaseOf(store) };
  }

  test('is built by the first search, and follows changes and removals', async () => {
    const { pages, store, crawl, db } = await crawled();
    expect(await indexLag(db)).toBeNull();
    expect(await pathsFound(crawl, 'otter')).toEqual(['/b']);
    expect(codesOf(store)).toContain('indexing');
    await crawl.search('otter');
    expect(codesOf(store)).toEqual([]);

    Object.assign(pages, { '/a': article('A', 'egret'), '/b': 410 });
    await recrawl(crawl);
    expect(await indexLag(db)).toEqual({ changes: 3, oldestAt: expect.any(Number) });
    expect(await pathsFound(crawl, 'heron')).toEqual([]);
    expect(await pathsFound(crawl, 'egret')).toEqual(['/a']);
    expect(await pathsFound(crawl, 'otter')).toEqual(['/copy']);

    pages['/copy'] = 410;
    await recrawl(crawl);
    expect(await pathsFound(crawl, 'otter')).toEqual([]);
    expect(await db.get('SELECT count(*) AS n FROM search_pages')).toEqual({ n: 2 });
    expect(await indexLag(db)).toEqual(CURRENT);
  });

  test('is right though changes were pruned before it read them', async () => {
    const { pages, crawl, db } = await crawled();
    const prune = () => db.run('DELETE FROM changes WHERE id < (SELECT max(id) FROM changes)');
    await collect(crawl.feed({ consumer: 'test' }));
    await prune();
    expect(await pathsFound(crawl, 'heron')).toEqual(['/a']);

    Object.assign(pages, { '/a': 410, '/b': article('B', 'egret'), '/new': article('New', 'heron') });
    await recrawl(crawl);
    await collect(crawl.feed({ consumer: 'test' }));
    await prune();
    expect(await pathsFound(crawl, 'heron')).toEqual(['/new']);
    expect(await pathsFound(crawl, 'egret')).toEqual(['/b']);
  });

  test('is made again where an earlier release folded the words', async () => {
    const { store, crawl, db } = await crawled();
    await crawl.search('heron');
    // Citus does not let a row's distribution column be updated.
    for (const { id, digest, corpus } of await db.all('DELETE FROM search_documents RETURNING id, digest, corpus'))
      await db.run('INSERT INTO search_documents (id, digest, corpus) VALUES (?, ?, ?)', [id, digest.slice(2), corpus]);
    await db.run('DELETE FROM search_pages');
    expect(await pathsFound(crawl, 'heron')).toEqual(['/a']);
    expect(await db.get('SELECT count(*) AS n FROM search_documents')).toEqual({ n: 3 });
    codesOf(store);
    await crawl.search('heron');
    expect(codesOf(store)).toEqual([]);
  });

  test('finds ruby by its base and by its reading, and says what it leaves out', async () => {
    const ruby = '<ruby>東<rp>(</rp><rt>とう</rt><rp>)</rp>京<rt><span>きょう</span></ruby>の港';
    const pages = { '/ruby': article('R', ruby), '/long': article('L', '-'.repeat(2_000_001)) };
    const [store, site] = [newStore(), await siteOf(pages)];
    const crawl = await store.crawl(site.url());
    for (const query of ['東京の港', 'とうきょう']) expect(await pathsFound(crawl, query)).toEqual(['/ruby']);
    await crawl.search('a '.repeat(65));
    expect(codesOf(store)).toEqual(expect.arrayContaining(['page-limit', 'query-cut']));
  });

  test('is current when a crawl with --index ends', async () => {
    const { db } = await crawled({ index: true });
    expect(await indexLag(db)).toEqual(CURRENT);
  });

  test('is kept current by a worker with the role index, which fetches nothing', async () => {
    const { pages, store, crawl, db } = await crawled();
    const stop = new AbortController();
    const working = (await store.open({ role: 'index' })).work({ untilDone: false, signal: stop.signal });
    await vi.waitFor(async () => expect(await indexLag(db)).toEqual(CURRENT), PATIENTLY);
    pages['/a'] = article('A', 'egret');
    await recrawl(crawl);
    await vi.waitFor(async () => expect(await indexLag(db)).toEqual(CURRENT), PATIENTLY);
    stop.abort();
    expect(await working).toMatchObject({ fetched: 0 });
  });

  test('takes over the claims of a stalled worker, and refuses its late writes', async () => {
    const { crawl, db } = await crawled();
    await collect(queueChanges(db));
    const claimed = await claimIndexTasks(db, await lastIndexTask(db), 100);
    expect(await pathsFound(crawl, 'heron')).toEqual(['/a']);
    await writeEntries(
      db,
      claimed.map((task) => ({ ...task, document: null })),
    );
    expect(await pathsFound(crawl, 'heron')).toEqual(['/a']);
    expect(await indexLag(db)).toEqual(CURRENT);
  });

  test('goes by titles while bodies cannot be read, and mends itself when they are back', async () => {
    const store = newStore();
    const [blobs, away] = [join(store.folder, 'blobs'), join(store.folder, 'away')];
    const site = await siteOf({ '/a': article('Birds', 'heron') });
    await (await store.crawl(site.url(), { blobs })).close();
    renameSync(blobs, away);
    const crawl = await store.open();
    expect(await pathsFound(crawl, 'birds')).toEqual(['/a']);
    expect(await pathsFound(crawl, 'heron')).toEqual([]);
    expect(codesOf(store)).toContain('body-unreadable');
    renameSync(away, blobs);
    expect(await pathsFound(crawl, 'heron')).toEqual(['/a']);
    expect(codesOf(store)).not.toContain('body-unreadable');
  });

  test('is whole after a search is killed, and two others finish it together', async () => {
    const filler = prose('filler', 2000);
    const entries = Array.from({ length: 120 }, (_, i) => [
      `/${i}`,
      article(`P${i}`, `heron ${filler}`.replaceAll(' ', ` ${i} `)),
    ]);
    const [store, site] = [newStore(), await siteOf(Object.fromEntries(entries))];
    const crawl = await store.crawl(site.url());
    const { child, done } = shell().start(['search', 'heron', ...store.flags]);
    await once(child.stderr, 'data');
    const db = await databaseOf(store);
    await vi.waitFor(async () => expect((await indexLag(db)).changes).toBeLessThan(121), { ...PATIENTLY, interval: 5 });
    child.kill('SIGKILL');
    await done;
    const found = await Promise.all([crawl, await store.open()].map((each) => each.search('heron', { limit: 500 })));
    expect(found.map(({ length }) => length)).toEqual([120, 120]);
    expect(await indexLag(db)).toEqual(CURRENT);
  });
});
