import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../../src/app/open-context.ts';
import { fireDueSchedules } from '../../../src/features/cycles/tables/fire.ts';
import { beginScheduledCycle, claimScheduledRun } from '../../../src/features/cycles/tables/scheduled-runs.ts';
import { startRelay } from '../../cluster/relay.ts';
import { collect, describeOnBothStores, movableClock, newStore, outcomesOf } from '../../support/crawl.ts';
import { describeWith } from '../../support/servers.ts';
import { page, startSite } from '../../support/site.ts';
import { again, cyclesOf, DAY, eventually, HOUR, keepWorking } from './support.ts';

const NIGHTLY = '0 2 * * *';
const anySite = (host = 1) => startSite((path) => (path === '/robots.txt' ? 404 : page(path, '/linked')), { host });

/** A crawl at midnight UTC on 2030-03-01, and a folder for its seed files. */
async function atMidnight(store) {
  const clock = movableClock(Date.parse('2030-03-01T00:00:00Z'));
  const [site, crawl] = [await anySite(), await store.open({ clock })];
  const write = (date, ...paths) => writeFileSync(join(store.folder, `${date}.txt`), paths.map(site.url).join('\n'));
  const daily = { cron: NIGHTLY, seeds: join(store.folder, '{date}.txt'), settings: { maxDepth: 0 } };
  return { store, clock, site, crawl, write, daily };
}

describeOnBothStores('a schedule', (makeStore) => {
  test('fires once after downtime, for the last date missed, in its own time zone and with its own settings', async () => {
    const { clock, site, crawl, write, daily } = await atMidnight(makeStore());
    const added = await crawl.addSchedule('daily', { ...daily, timeZone: 'Asia/Tokyo' });
    expect(added.nextAt).toBe('2030-03-01T17:00:00.000Z');
    write('2030-03-05', '/a');
    clock.move(3 * DAY + 18 * HOUR);
    await crawl.work();
    await crawl.work();
    expect(await cyclesOf(crawl)).toEqual({ 'daily/2030-03-05': 'completed' });
    expect(site.paths()).toEqual(['/a']);
    expect(await crawl.schedules()).toMatchObject([
      { nextAt: '2030-03-05T17:00:00.000Z', lastCycle: 'daily/2030-03-05' },
    ]);

    await crawl.seed([site.url('/b')]);
    await crawl.work();
    expect(site.paths()).toEqual(['/a', '/b', '/linked']);
  });

  test('waits as queued for the open cycle, piles nothing up, and gives later runs of a day their time', async () => {
    const { store, clock, crawl } = await atMidnight(makeStore());
    let release = () => {};
    const held = new Promise((resolve) => {
      release = resolve;
    });
    const site = await startSite({ '/': () => held.then(() => page('slow')) }, { host: 2 });
    await crawl.seed([site.url()]);
    await crawl.addSchedule('hourly', { cron: '0 * * * *', recrawl: true });
    const context = openContext({ store: store.store, schema: store.schema, clock });
    for (const _ of [1, 2]) {
      clock.move(HOUR);
      await fireDueSchedules(await context.database(), clock.now());
    }
    await context.close();
    const working = crawl.work();
    await eventually(() => expect(site.paths()).toEqual(['/']));
    expect(await cyclesOf(crawl)).toEqual({ 1: 'running', 'hourly/2030-03-01': 'queued' });
    release();
    await working;
    clock.move(HOUR);
    await crawl.work();
    expect(await cyclesOf(crawl)).toEqual({
      1: 'completed',
      'hourly/2030-03-01': 'completed',
      'hourly/2030-03-01T03:00:00': 'completed',
    });
    expect(site.paths()).toHaveLength(3);
  });

  test('retries a late seed file', async () => {
    const { clock, site, crawl, write, daily } = await atMidnight(makeStore());
    await crawl.addSchedule('daily', daily);
    clock.move(2 * HOUR);
    keepWorking(crawl);
    await eventually(async () =>
      expect(await crawl.cycles()).toMatchObject([
        { status: 'queued', reason: expect.stringContaining('does not exist') },
      ]),
    );
    write('2030-03-01', '/late');
    await eventually(async () => expect(await crawl.cycles()).toMatchObject([{ status: 'completed', reason: null }]));
    expect(site.paths()).toEqual(['/late']);
  });

  test('fails its cycle with the reason when the file never comes, and the day can then be run by hand', async () => {
    const { store, clock, site, crawl, daily } = await atMidnight(makeStore());
    await crawl.addSchedule('daily', { ...daily, seedWait: '100ms' });
    clock.move(2 * HOUR);
    await crawl.work();
    const reason = expect.stringContaining('2030-03-01.txt does not exist');
    expect(await crawl.cycles()).toMatchObject([{ status: 'failed', reason }]);
    expect(await crawl.schedules()).toMatchObject([{ lastError: reason }]);

    await store.crawl(site.url('/by-hand'), { clock, cycle: 'daily/2030-03-01' });
    expect(await crawl.cycles()).toMatchObject([{ status: 'completed', reason: null }]);
    expect(site.paths()).toEqual(['/by-hand']);
  });

  test('is taken up by another worker when the one that fired it dies while seeding', async () => {
    const { store, clock, site, crawl, write, daily } = await atMidnight(makeStore());
    await crawl.addSchedule('daily', daily);
    write('2030-03-01', '/a', '/b');
    clock.move(2 * HOUR);
    const dying = openContext({ store: store.store, schema: store.schema, clock });
    const db = await dying.database();
    await fireDueSchedules(db, clock.now());
    await beginScheduledCycle(db, await claimScheduledRun(db, 'cycle'));
    await crawl.seed([site.url('/a')]);
    const working = crawl.work();
    await eventually(async () => expect((await crawl.status()).outcomes.stored).toBe(1));
    expect(await cyclesOf(crawl)).toEqual({ 'daily/2030-03-01': 'running' });
    await db.run('UPDATE firings SET free_at = 0');
    await dying.close();
    await working;
    expect(await cyclesOf(crawl)).toEqual({ 'daily/2030-03-01': 'completed' });
    expect(site.paths()).toEqual(['/a', '/b']);
  });

  test('takes its waiting cycle along when it is removed', async () => {
    const { clock, crawl, daily } = await atMidnight(makeStore());
    await crawl.addSchedule('daily', daily);
    clock.move(2 * HOUR);
    await crawl.work();
    expect(await cyclesOf(crawl)).toEqual({ 'daily/2030-03-01': 'queued' });
    await crawl.removeSchedule('daily');
    expect([await crawl.cycles(), await crawl.schedules()]).toEqual([[], []]);
    await expect(crawl.removeSchedule('daily')).rejects.toMatchObject({ code: 'not-found' });
  });

  test('archives', async () => {
    const { store, clock, crawl } = await atMidnight(makeStore());
    const pages = { '/': page('first') };
    const site = await startSite(pages, { host: 2 });
    await crawl.seed([site.url()]);
    await crawl.work();
    pages['/'] = page('second');
    await again(crawl, site);
    const to = join(store.folder, 'cold');
    await crawl.addSchedule('cold', { cron: NIGHTLY, archive: { to, olderThan: 0, grace: 0 } });
    clock.move(2 * HOUR);
    await crawl.work();
    expect(await crawl.schedules()).toMatchObject([{ lastError: null, firedAt: '2030-03-01T02:00:00.000Z' }]);
    expect(readdirSync(to)).not.toEqual([]);
  });
});

test('a schedule keeps no secret, and a worker that lacks it refuses to start', async () => {
  const { store, clock, site, crawl, write, daily } = await atMidnight(newStore());
  const header = 'Authorization: Bearer sesame';
  await crawl.addSchedule('daily', { ...daily, settings: { header } });
  expect(JSON.stringify(await crawl.schedules())).not.toContain('sesame');
  write('2030-03-01', '/a');
  clock.move(2 * HOUR);
  await expect(crawl.work()).rejects.toMatchObject({ code: 'missing-requirement' });
  await (await store.open({ clock, header })).work();
  expect(site.requests.at(-1).headers.authorization).toBe('Bearer sesame');
});

test.each([
  [{ cron: 'nightly' }, /no cron pattern/],
  [{ cron: '61 * * * *' }, /minute: 61/],
  [{ cron: '0 0 30 2 *' }, /no time that is still to come/],
  [{ timeZone: 'Mars/Olympus' }, /no time zone/],
  [{ recrawl: false }, /needs something to do/],
  [{ seeds: '-' }, /standard input/],
  [{ seeds: '{day}.txt' }, /only \{date\}/],
  [{ seedWait: '5' }, /--seed-wait takes a duration/],
  [{ archive: { keep: '1d' } }, /either archives or crawls/],
  [{ settings: { maxPages: 5 } }, /--max-pages holds for one command/],
  [{ settings: { hooks: 'absent.mjs' } }, /does not exist/],
])('the schedule %j is refused before a store is made', async (options, message) => {
  const store = newStore();
  const adding = (await store.open()).addSchedule('daily', { cron: NIGHTLY, recrawl: true, ...options });
  await expect(adding).rejects.toThrow(message);
  expect(existsSync(store.store)).toBe(false);
});

test('a name can be added again only with the same schedule', async () => {
  const crawl = await newStore().open();
  await crawl.addSchedule('daily', { cron: NIGHTLY, recrawl: true });
  await crawl.addSchedule('daily', { cron: NIGHTLY, recrawl: true });
  await expect(crawl.addSchedule('daily', { cron: NIGHTLY, due: true })).rejects.toThrow(/Remove it first/);
});

describeWith(['postgres', 's3'], 'the daily job', (servers) => {
  test.each([true, false])('fires once when the connection is lost as it fires (applied: %s)', async (applied) => {
    const url = new URL(servers.postgres.url);
    const relay = await startRelay(Number(url.port));
    onTestFinished(relay.stop);
    url.port = String(relay.port);
    const { clock, site, crawl, write, daily } = await atMidnight(newStore(url.href));
    await crawl.addSchedule('daily', daily);
    write('2030-03-01', '/a');
    const cut = relay.cutCommit('INSERT INTO firings', applied);
    clock.move(2 * HOUR);
    keepWorking(crawl);
    await cut;
    await eventually(async () => expect(await cyclesOf(crawl)).toEqual({ 'daily/2030-03-01': 'completed' }));
    expect(site.paths()).toEqual(['/a']);
  });

  test('requests each URL of two days once a day, with two workers', async () => {
    const store = newStore(servers.postgres.url);
    const clock = movableClock(Date.parse('2030-03-01T00:00:00Z'));
    const sites = await Promise.all([1, 2, 3, 4].map(anySite));
    const urls = Array.from({ length: 90 }, (_, i) => sites[i % 4].url(`/page-${i}`));
    const days = { '2030-03-01': urls.slice(0, 60), '2030-03-02': urls.slice(30) };
    const workers = [await store.open({ clock }), await store.open({ clock })];
    const [crawl] = workers;
    const seeds = `${servers.s3.url}/seeds/{date}.txt`;
    await crawl.addSchedule('daily', { cron: NIGHTLY, seeds, settings: { maxDepth: 0 } });
    for (const worker of workers) keepWorking(worker);

    for (const [date, wanted] of Object.entries(days)) {
      const lines = [...wanted, 'not a url', `${wanted[0]}#again`, 'ftp://127.0.0.1/', ...wanted.slice(0, 5)];
      await servers.s3.put(`seeds/${date}.txt`, lines.join('\n'));
      clock.move(Date.parse(`${date}T02:00:00Z`) - clock.now());
      await eventually(async () => expect((await cyclesOf(crawl))[`daily/${date}`]).toBe('completed'));
      const asked = sites.flatMap((site) => site.paths().map(site.url));
      expect(asked.sort()).toEqual(wanted.toSorted());
      for (const site of sites) site.requests.length = 0;
    }
    expect(await crawl.cycles()).toHaveLength(2);
    for (const [date, wanted] of Object.entries(days)) {
      const records = await collect(crawl.records({ cycle: `daily/${date}` }));
      expect(records.map(({ url }) => url).sort()).toEqual(wanted.toSorted());
    }
    expect((await outcomesOf(crawl))[urls[40]]).toBe('unchanged');
  });
});
