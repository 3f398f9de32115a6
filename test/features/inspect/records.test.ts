import { expect, test } from 'vitest';
import { recordColumns } from '../../../src/features/export/columns.ts';
import { recordsByKey } from '../../../src/store/read/records.ts';
import { collect, describeOnBothStores, MARCH, sha256 } from '../../support/filled-store.ts';

const DAY = 86_400_000;
const redirect = (to) => ({ outcome: 'redirect', status: 301, fetched_at: MARCH, redirect_to: to });

describeOnBothStores('records', (newStore) => {
  test('a page has every field, and reads its body in its own charset', async () => {
    const { crawl, addPage } = await newStore();
    const body = Buffer.from('<title>T</title><p>caf\xe9</p>', 'latin1');
    await addPage('http://a.test:81/', body, { seed: 1, data: '{"n":1}' }, { charset: 'windows-1252', gzip: true });
    const page = await crawl.page('a.test:81');
    expect(Object.keys(page)).toEqual(recordColumns().map(({ name }) => name));
    expect(page).toMatchObject({ host: 'a.test', seed: true, cycle: 'one', data: { n: 1 }, finalUrl: page.url });
    expect(page.fetchedAt).toBe('2026-03-01T12:00:00.000Z');
    expect([await page.body(), await page.text()]).toEqual([body, 'café']);
    expect(await page.html()).toContain('<p>café');
    expect(await crawl.page('http://a.test/other')).toBeNull();
    await expect(crawl.page('ftp://a.test/')).rejects.toMatchObject({ code: 'invalid-url' });
  });

  test('finalUrl follows redirects across hosts, and is null in a loop or before a fetch', async () => {
    const { db, add, addPage, keyOf } = await newStore({ politeBy: 'domain' });
    const rows = {
      'http://www.a.com/1': redirect('http://www.b.com/2'),
      'http://www.b.com/2': redirect('http://www.b.com/end?utm_source=x'),
      'http://a.com/out': redirect('http://c.com/no-row'),
      'http://a.com/ping': redirect('http://a.com/pong'),
      'http://a.com/pong': redirect('http://a.com/ping'),
      'http://a.com/waiting': {},
    };
    for (const [url, row] of Object.entries(rows)) await add(url, row);
    await addPage('http://www.b.com/end', 'end');
    const records = await recordsByKey(db, [...Object.keys(rows), 'http://a.com/unknown'].map(keyOf));
    const end = 'http://www.b.com/end';
    expect(records.map(({ finalUrl }) => finalUrl)).toEqual([end, end, 'http://c.com/no-row', null, null, null]);
  });

  test('filters', async () => {
    const { crawl, add, addPage } = await newStore({ politeBy: 'domain' });
    await addPage('http://a.com/old', 'old');
    await addPage('http://www.a.com/new', 'new', { fetched_at: MARCH + DAY });
    await addPage('http://b.com/copy', 'old', { outcome: 'duplicate', duplicate_of: 'http://a.com/old' });
    await addPage('http://b.com/image', 'image', { kind: 'media' });
    await add('http://b.com/dead', { outcome: 'dead' });
    const names = async (filter) => (await collect(crawl.records(filter))).map(({ url }) => url.split('/')[3]).sort();
    expect(await names()).toEqual(['copy', 'new', 'old']);
    expect(await names({ all: true })).toEqual(['copy', 'dead', 'image', 'new', 'old']);
    expect(await names({ unique: true })).toEqual(['new', 'old']);
    expect(await names({ host: ['WWW.a.com', 'http://b.com:8080/x'] })).toEqual(['copy', 'new']);
    expect(await names({ outcome: 'dead,duplicate' })).toEqual(['copy', 'dead']);
    expect(await names({ since: '2026-03-02' })).toEqual(['new']);
    expect(await names({ until: '2026-03-01' })).toEqual(['copy', 'old']);
    expect(await names({ until: '2026-03-01T12:30+01:00' })).toEqual([]);
    expect(await collect(crawl.deadLetters())).toMatchObject([{ url: 'http://b.com/dead' }]);
    for (const filter of [{ outcome: "x' OR 1=1" }, { since: '2026-02-30' }, { until: '5' }, { host: 'a b' }]) {
      await expect(names(filter)).rejects.toMatchObject({ code: 'invalid-usage' });
    }
  });

  test('a long read gives each row once', async () => {
    const { crawl, db } = await newStore();
    await db.run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
      INSERT INTO urls (host, key, short_url, kind, depth, cycle, outcome)
      SELECT 'h' || (i % 2), 'k' || i, 'http://h' || (i % 2) || '/' || i, 'page', 0, 1, 'queued' FROM n`);
    for (const [filter, count] of [
      [{}, 1500],
      [{ host: 'h1' }, 750],
      [{ cycle: 'one' }, 1500],
    ]) {
      const urls = (await collect(crawl.records({ all: true, ...filter }))).map(({ url }) => url);
      expect([urls.length, new Set(urls).size]).toEqual([count, count]);
    }
  });

  test('a past cycle shows the outcome and version that each URL had then', async () => {
    const { crawl, add, addPage, update, keep, insert, keyOf, openCycle } = await newStore();
    await addPage('http://a.test/changed', 'before');
    await addPage('http://a.test/same', 'same');
    await addPage('http://a.test/unvisited', 'unvisited');
    await add('http://a.test/mended', { outcome: 'dead', reason: 'timeout' });
    await openCycle(2, 'two');
    const past = {
      version: 1,
      content_hash: sha256('before'),
      changed_at: MARCH,
      ended_at: MARCH,
      ended_by: 'changed',
    };
    await insert('versions', { ...keyOf('http://a.test/changed'), ...past });
    await update('http://a.test/changed', { cycle: 2, ...(await keep('http://a.test/changed', 'after')), version: 2 });
    await update('http://a.test/same', { cycle: 2, outcome: 'unchanged' });
    await update('http://a.test/mended', {
      cycle: 2,
      outcome: 'stored',
      ...(await keep('http://a.test/mended', 'mended')),
    });

    const seen = async (cycle) => {
      const pages = await collect(crawl.records({ cycle }));
      return (
        await Promise.all(pages.map(async (page) => `${await page.body()} ${page.outcome} ${page.cycle}`))
      ).sort();
    };
    expect(await seen('one')).toEqual(['before stored one', 'same stored one', 'unvisited stored one']);
    expect(await seen('two')).toEqual(['after stored two', 'mended stored two', 'same unchanged two']);
    expect(await collect(crawl.deadLetters({ cycle: 'one' }))).toMatchObject([
      { reason: 'timeout', hasContent: false },
    ]);
    expect(await collect(crawl.deadLetters())).toEqual([]);
    expect(await crawl.status({ cycle: 'one' })).toMatchObject({ known: 4, outcomes: { stored: 3, dead: 1 } });
    expect(await crawl.status()).toMatchObject({ known: 4, outcomes: { stored: 3, unchanged: 1, dead: 0 } });
    expect(await crawl.progress()).toMatchObject({ cycle: 'two', done: 3, errors: 0 });
    await expect(seen('three')).rejects.toMatchObject({ code: 'not-found' });
  });
});
