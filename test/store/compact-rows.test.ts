import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { CommitBuffer } from '../../src/engine/commit/commit-buffer.ts';
import { admit } from '../../src/store/frontier/admit.ts';
import { commit } from '../../src/store/frontier/commit.ts';
import { decodeLinks, encodeLinks } from '../../src/store/frontier/inbox-links.ts';
import { readQueues } from '../../src/store/frontier/read-queue.ts';
import { requeue } from '../../src/store/frontier/requeue.ts';
import { join } from '../../src/store/frontier/workers.ts';
import { decodeEntries, encodeEntry } from '../../src/store/past-outcomes.ts';
import { readCounts } from '../../src/store/read/counts.ts';
import { describeOnBothStores, MARCH } from '../support/filled-store.ts';

const RULES = { cycle: { id: 1, mode: 'seeds' }, now: MARCH, depthMatters: false };
const USUAL = { kind: 'page', depth: 1, foundOn: null, flags: 0, weight: 1, rank: 7 };
const orNull = (arbitrary) => fc.option(arbitrary, { nil: null });

test('a link comes out of the inbox as it went in', () => {
  const link = fc.record(
    {
      host: fc.constant('a.test'),
      key: fc.string(),
      url: fc.constantFrom('https://a.test/x', 'http://a.test:81/', 'https://www.a.test/', 'http://a.test.b.test/'),
      kind: fc.constantFrom('page', 'sitemap'),
      depth: fc.nat(),
      foundOn: orNull(fc.webUrl()),
      flags: fc.nat(3),
      weight: fc.constantFrom(1, 0.1),
      rank: fc.nat(),
      front: fc.constant(true),
      lastmod: fc.nat(1),
    },
    { requiredKeys: ['host', 'key', 'url', 'kind', 'depth', 'foundOn', 'flags', 'weight', 'rank'] },
  );
  const comesBack = (links) => {
    expect(decodeLinks('a.test', encodeLinks(links))).toEqual(links);
    expect(decodeLinks('a.test', JSON.stringify(links))).toEqual(links);
  };
  fc.assert(fc.property(fc.array(link), comesBack), { seed: 1, numRuns: 50 });
});

test('a past outcome is read as it was written', () => {
  const past = fc.record({
    cycle: fc.nat(),
    fetchedAt: orNull(fc.nat()),
    version: orNull(fc.nat()),
    status: orNull(fc.nat()),
    outcome: fc.constantFrom('unchanged', 'stored'),
    attempts: fc.nat(2),
    reason: orNull(fc.string()),
    redirectTo: orNull(fc.string()),
  });
  fc.assert(
    fc.property(past, (given) => void expect(decodeEntries(encodeEntry(given))).toEqual([given])),
    { seed: 1 },
  );
});

describeOnBothStores('compact rows', (newStore) => {
  test('give back each URL and where it was found, in the order of discovery', async () => {
    const { db, keyOf } = await newStore({ politeBy: 'domain' });
    const urls = ['https://a.test/', 'http://a.test:81/S?P', 'https://www.a.test/https://a.test/'];
    for (let i = 0; i < 80; i++) urls.push(`https://a.test/docs/${i}`);
    const sources = [
      null,
      'https://a.test/docs/',
      'https://a.test/docs/1',
      'http://b.test/',
      'https://a.test/docs/10/x',
    ];
    const links = urls.map((url, i) => ({
      ...USUAL,
      ...keyOf(url),
      url,
      foundOn: sources[i % 5],
      weight: 1 + (i % 2),
    }));
    await db.transaction((tx) => admit(tx, links, RULES));
    for (const count of [5, 40, 100]) {
      const queue = (await readQueues(db, [{ host: 'a.test', count }])).get('a.test');
      expect(queue).toMatchObject(links.slice(0, count));
    }
  });

  test('keep what became of a URL in each of many cycles', async () => {
    const { db, crawl, keyOf, addPage, update, openCycle } = await newStore();
    const url = 'https://a.test/';
    await addPage(url, '<p>Text');
    for (let cycle = 2; cycle <= 45; cycle++) {
      await openCycle(cycle, `week ${cycle}`);
      await db.transaction((tx) => requeue(tx, cycle, [keyOf(url)]));
      const failure = cycle === 40 && { outcome: 'dead', reason: 'timeout', status: null, attempts: 3 };
      await update(url, { outcome: 'unchanged', status: 304, attempts: 1, fetched_at: MARCH + cycle, ...failure });
    }
    expect((await db.get('SELECT count(*) AS n FROM past_outcomes')).n).toBe(2);
    const inCycle = async (cycle) => (await crawl.records({ all: true, cycle }).next()).value;
    expect(await inCycle('one')).toMatchObject({ outcome: 'stored', status: 200, attempts: 1, hasContent: true });
    const fetchedAt = new Date(MARCH + 4).toISOString();
    expect(await inCycle('week 4')).toMatchObject({ outcome: 'unchanged', status: 304, attempts: 1, fetchedAt });
    expect(await inCycle('week 40')).toMatchObject({ outcome: 'dead', reason: 'timeout', status: null, attempts: 3 });
    expect(await readCounts(db, 40)).toMatchObject({ known: 1, reasons: { dead: { timeout: 1 } } });
    expect(await readCounts(db, null)).toMatchObject({ known: 1, outcomes: { unchanged: 1 } });
  });

  test('record and count each rejected link once, whether it is new, known, repeated or also accepted', async () => {
    const { db, crawl, keyOf } = await newStore();
    const rejection = { outcome: 'skipped', reason: 'scope', detail: 'outside' };
    const links = (from, to, more) =>
      Array.from({ length: to - from }, (_, i) => `https://h${(from + i) % 7}.test/${from + i}`).map((url) => ({
        ...{ ...USUAL, ...keyOf(url), url, depth: 5 },
        ...more,
      }));
    const admitAll = (...lists) => db.transaction((tx) => admit(tx, lists.flat(), RULES));
    expect((await admitAll(links(0, 50, { rejection }))).rejected).toHaveLength(50);
    const { rejected } = await admitAll(
      links(40, 140, { rejection }),
      links(45, 60, { rejection, depth: 2 }),
      links(130, 150),
      links(0, 5),
    );
    expect(rejected.map(({ url }) => url).sort()).toEqual(
      links(50, 130)
        .map(({ url }) => url)
        .sort(),
    );
    expect(await readCounts(db, null)).toMatchObject({ known: 150, outcomes: { queued: 25, skipped: 125 } });
    const depths = await Promise.all(links(44, 61).map(async ({ url }) => (await crawl.page(url)).depth));
    expect(depths).toEqual([5, ...new Array(15).fill(2), 5]);
  });

  test('keep the more specific use of a URL that is rejected twice, as a link and as an image', async () => {
    const { db, keyOf } = await newStore();
    const url = 'https://a.test/photo';
    const rejection = { outcome: 'skipped', reason: 'excluded', detail: '/photo' };
    const uses = ['page', 'media'].map((kind) => ({ ...USUAL, ...keyOf(url), url, kind, rejection }));
    await db.transaction((tx) => admit(tx, uses, RULES));
    expect(await db.all('SELECT kind FROM urls')).toEqual([{ kind: 'media' }]);
  });

  test('keep the last of the marks that one commit has for a URL', async () => {
    const { db, add, keyOf } = await newStore();
    const urls = Array.from({ length: 20 }, (_, i) => `https://h${i}.test/`);
    for (const url of urls) await add(url);
    await db.run('UPDATE crawl SET is_accepting = 1');
    await join(db, { id: 'w', name: 'w', machine: 'm', pid: 1, processStart: null, concurrency: 1 });
    const marks = [1, 0].flatMap((strikes) => urls.map((url) => ({ ...keyOf(url), strikes, done: 0 })));
    const nothing = { admitted: [], foreignLinks: [], files: [], scopes: [], hosts: [], releases: [], refills: [] };
    const { entries } = new CommitBuffer(systemClock, false);
    await commit(db, { ...entries, ...nothing, budgets: [], worker: 'w', number: 1, rules: RULES, marks });
    expect(await db.all('SELECT DISTINCT strikes FROM urls')).toEqual([{ strikes: 0 }]);
  });

  test('count a link once that two workers admit at the same moment, and queue it if either accepts it', async () => {
    const { db, keyOf } = await newStore();
    const links = Array.from({ length: 30 }, (_, i) => `https://h${i}.test/`).map((url) => ({
      ...USUAL,
      ...keyOf(url),
      url,
    }));
    const rejection = { outcome: 'skipped', reason: 'depth', detail: 'too deep' };
    const batches = [links.map((link) => ({ ...link, rejection })), links];
    await Promise.all(batches.map((batch) => db.transaction((tx) => admit(tx, batch, RULES))));
    expect(await readCounts(db, null)).toMatchObject({ known: 30, outcomes: { queued: 30, skipped: 0 } });
  });
});
