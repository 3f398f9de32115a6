import { expect, test } from 'vitest';
import { addAttemptPartitions } from '../../../src/store/attempt-partitions.ts';
import { deleteOldHistory, deleteOrphanedNearKeys } from '../../../src/store/maintenance/old-history.ts';
import { decodeEntries } from '../../../src/store/past-outcomes.ts';
import { movableClock, newStore as newCrawlStore } from '../../support/crawl.ts';
import { collect, describeOnBothStores, filledStore, MARCH } from '../../support/filled-store.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { page, startSite } from '../../support/site.ts';
import { contextOf } from './changing-site.ts';

const DAY_MS = 86_400_000;
const MONDAY = Date.parse('2026-03-02');

const depsOf = (db) => ({ db, signal: new AbortController().signal });

function addAttempts(db, times) {
  const sql = `INSERT INTO attempts (host, key, short_url, cycle, worker, started_at, duration_ms, sent, status, error, bytes)
               SELECT r.host, '', 'P/', 1, 'w', r.at, 0, 1, 200, '', 2 FROM rows r`;
  const rows = times.map((at, i) => ({ host: `h${i % 3}.test`, at }));
  return db.transaction((tx) => tx.bulk({ columns: { host: 'text', at: 'bigint' }, sql }, rows));
}

const attemptTimes = async (db) =>
  (await db.all('SELECT started_at AS at FROM attempts ORDER BY 1')).map(({ at }) => at);

const partitionsOf = (db) =>
  db.all(`SELECT relname AS name, relreplident AS identity FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
          WHERE inhparent = 'attempts'::regclass ORDER BY 1`);
const namesOf = async (db) => (await partitionsOf(db)).map(({ name }) => name);
const countIn = async (db, table) => (await db.get(`SELECT count(*) AS n FROM ${table}`)).n;

describeOnBothStores('old history', (newStore) => {
  test('attempts leave to the millisecond, with or without a partition, and a dry run counts the same', async () => {
    const { db } = await newStore();
    await addAttemptPartitions(db, MONDAY, MONDAY + 7 * DAY_MS);
    const before = MONDAY + 8 * DAY_MS + 500;
    const unpartitioned = Array.from({ length: 4500 }, (_, i) => MARCH - 1000 * i);
    const old = [...unpartitioned, MONDAY, MONDAY + 7 * DAY_MS - 1, MONDAY + 7 * DAY_MS, before];
    const kept = [before + 1, before + 2, before + 3, before + 30 * DAY_MS];
    await addAttempts(db, [...old, ...kept]);
    for (const dryRun of [true, false]) {
      expect(await deleteOldHistory(depsOf(db), before, dryRun)).toEqual({ versions: 0, attempts: old.length });
    }
    expect(await attemptTimes(db)).toEqual(kept);
    if (db.dialect === 'sqlite') return;
    expect(await namesOf(db)).toContain('attempts_2026_03_09');
    expect(await namesOf(db)).not.toContain('attempts_2026_03_02');
  });

  test('past outcomes leave with their cycles, from any part, and the counts stay', async () => {
    const { crawl, db, add, update, openCycle } = await newStore();
    const [often, seldom] = ['http://a.test/often', 'http://b.test/seldom'];
    // Entries this long fill a part in two cycles.
    const visit = (cycle) => ({
      cycle,
      outcome: 'redirect',
      redirect_to: `http://c.test/${'"c1":'.repeat(100)}${cycle}`,
    });
    for (const url of [often, seldom]) await add(url, visit(1));
    for (const cycle of [2, 3, 4, 5, 6]) {
      await openCycle(cycle, `${cycle}`);
      await update(often, visit(cycle));
    }
    await update(seldom, visit(6));
    await db.run("UPDATE cycles SET status = 'completed', ended_at = id WHERE id <> 3");
    const recordsIn = (cycle) => collect(crawl.records({ all: true, cycle }));
    const [third, fifth, { cycles }] = [await recordsIn('3'), await recordsIn('5'), await crawl.status()];

    await deleteOldHistory(depsOf(db), 4, false);
    const parts = await db.all('SELECT entries FROM past_outcomes ORDER BY host, part');
    expect(parts.map(({ entries }) => decodeEntries(entries).map(({ cycle }) => cycle))).toEqual([[3], [5]]);
    expect([await recordsIn('one'), await recordsIn('3'), await recordsIn('5')]).toEqual([[], third, fifth]);
    expect((await crawl.status()).cycles).toEqual(cycles);
  });

  test('near-duplicate keys leave with their bodies', async () => {
    const { db, addPage, insert } = await newStore();
    await addPage('http://a.test/', 'kept');
    const { id } = await db.get('SELECT id FROM contents');
    for (const key of [1, 2, 3, 4]) await insert('near_keys', { key, content: key % 2 ? id : id + 1 });
    await deleteOrphanedNearKeys(depsOf(db));
    expect(await db.all('SELECT key FROM near_keys ORDER BY key')).toEqual([{ key: 1 }, { key: 3 }]);
  });
});

function partitionSuite(urlOf) {
  test('a new store has those of two weeks, and a worker makes the next ones before it fetches', async () => {
    const [store, site] = [newCrawlStore(urlOf()), await startSite({ '/': page('home') })];
    const crawl = await store.open({ clock: movableClock(Date.now() + 70 * DAY_MS) });
    await crawl.seed([site.url()]);
    const db = await contextOf(store).database();
    expect(await partitionsOf(db)).toHaveLength(3);
    await crawl.work();
    const partitions = await partitionsOf(db);
    expect(partitions.map(({ identity }) => identity)).toEqual(Array(5).fill('f'));
    expect([await countIn(db, partitions[2].name), await countIn(db, 'attempts_other')]).toEqual([2, 0]);
  });

  test('a week that has rows in the default partition is left there', async () => {
    const { db } = await filledStore(urlOf());
    const first = await namesOf(db);
    await addAttempts(db, [MONDAY + 7 * DAY_MS]);
    await addAttemptPartitions(db, MONDAY, MONDAY + 14 * DAY_MS);
    expect(await namesOf(db)).toEqual(['attempts_2026_03_02', 'attempts_2026_03_16', ...first]);
    await addAttempts(db, [MONDAY, MONDAY + 8 * DAY_MS]);
    expect([await countIn(db, 'attempts'), await countIn(db, 'attempts_other')]).toEqual([3, 2]);
  });

  test('while a reader holds the table, none is made or dropped, and old rows still leave', async () => {
    const { db } = await filledStore(urlOf());
    await addAttemptPartitions(db, MONDAY, MONDAY);
    await addAttempts(db, [MONDAY, MONDAY + 1]);
    const names = await namesOf(db);
    await db.transaction(async (reader) => {
      await reader.get('SELECT count(*) FROM attempts');
      await addAttemptPartitions(db, MARCH, MARCH);
      expect(await deleteOldHistory(depsOf(db), MONDAY + 7 * DAY_MS, false)).toMatchObject({ attempts: 2 });
    });
    expect([await namesOf(db), await attemptTimes(db)]).toEqual([names, []]);
  });
}

describeWith(['postgres'], 'partitions of attempts on PostgreSQL', (servers) => {
  partitionSuite(() => servers.postgres.url);

  test('a role that does not own the table crawls into the default partition', async () => {
    const [store, site] = [newCrawlStore(servers.postgres.url), await startSite({ '/': page('home') })];
    await (await store.open()).seed([site.url()]);
    await servers.postgres.sql('CREATE ROLE writer LOGIN IN ROLE pg_read_all_data, pg_write_all_data');
    const url = Object.assign(new URL(servers.postgres.url), { username: 'writer' });
    await (await store.open({ store: url.href, clock: movableClock(Date.now() + 70 * DAY_MS) })).work();
    expect(await countIn(await contextOf(store).database(), 'attempts_other')).toBe(2);
  });
});
describeOnCitus('partitions of attempts on Citus', (cluster) => partitionSuite(() => cluster.url));
