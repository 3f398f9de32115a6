import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { archive } from '../../../src/features/history/archive/archive.ts';
import { checkArchiveOptions } from '../../../src/features/history/archive/options.ts';
import { deleteBodies, reclaimFiles } from '../../../src/features/history/archive/reclaim.ts';
import { archiveDepsOf, inRun } from '../../../src/features/history/archive/run.ts';
import { collect, describeOnBothStores, movableClock, newStore } from '../../support/crawl.ts';
import { describeWith } from '../../support/servers.ts';
import { page, prose } from '../../support/site.ts';
import { changingSite, contextOf, edition, exported, sha256 } from './changing-site.ts';

const DAY_MS = 86_400_000;
const AT_ONCE = { olderThan: 0, grace: 0 };

async function bytesIn(store, tier = null) {
  const context = contextOf(store);
  const inRows = await (await context.database()).get(
    'SELECT CAST(sum(length) AS BIGINT) AS n FROM bodies WHERE part = 0',
  );
  if (tier === null && inRows.n) return inRows.n;
  return (await collect((await context.blobs(tier)).list())).reduce((sum, { length }) => sum + length, 0);
}

async function expectWhole(crawl, versions) {
  expect(await crawl.verify()).toMatchObject({ ok: true, checked: versions, unreferenced: 0 });
}

async function movesAndDeletes(store, options, destination) {
  const { crawl, site, change } = await changingSite(
    store,
    { ...edition('first', 4), '/copy': page('first 0') },
    options,
  );
  await change(edition('second', 3));
  await change(edition('third', 2));
  const [corpus, before] = [await exported(crawl), await bytesIn(store)];

  const trial = await crawl.archive({ ...AT_ONCE, ...destination, dryRun: true });
  expect([await bytesIn(store), await bytesIn(store, destination.to)]).toEqual([before, 0]);
  const summary = await crawl.archive({ ...AT_ONCE, ...destination });
  expect([trial.moved.bodies, summary.moved.bodies]).toEqual([4, 4]);
  expect(summary.freedBytes).toBe(trial.moved.bytes);
  expect(await bytesIn(store)).toBe(before - summary.freedBytes);
  // The copy still has the first version's body.
  expect((await crawl.history(site.url('/0'))).map(({ archivedIn }) => archivedIn)).toEqual([
    null,
    destination.to,
    null,
  ]);
  expect(await (await crawl.pageAt(site.url('/1'), 1)).html()).toBe(page('first 1'));
  await expectWhole(crawl, 10);
  expect(await crawl.archive({ ...AT_ONCE, ...destination })).toMatchObject({ moved: { bodies: 0 }, freedBytes: 0 });

  const { deleted } = await crawl.archive({ keep: 0, dryRun: true });
  expect(deleted).toMatchObject({ versions: 5, bodies: 4 });
  expect((await crawl.archive({ keep: 0, grace: 0 })).deleted).toEqual(deleted);
  expect(await bytesIn(store, destination.to)).toBe(0);
  expect((await crawl.why(site.url('/0'))).attempts).toEqual([]);
  expect(await exported(crawl)).toEqual(corpus);
  await expectWhole(crawl, 5);
}

/** Dependencies whose cold storage calls `meanwhile` between copying a batch and committing it. */
async function interrupted(store, meanwhile) {
  const deps = await archiveDepsOf(contextOf(store));
  const blobs = async (tier) => {
    const real = await deps.blobs(tier);
    const openWriter = (...given) => {
      const writer = real.openWriter(...given);
      return { ...writer, copy: (...what) => writer.copy(...what).finally(meanwhile) };
    };
    return tier === null ? real : { ...real, openWriter };
  };
  return { ...deps, blobs };
}

describeOnBothStores('archiving', (newStore) => {
  test.each(['a folder', 'the database'])('frees space in %s, and keeps what is current', async (kind) => {
    const store = newStore();
    const blobs = kind === 'a folder' ? join(store.folder, 'hot') : 'db';
    await movesAndDeletes(store, { blobs }, { to: join(store.folder, 'cold') });
    expect(store.notices.filter(({ code }) => code === 'vacuum-failed')).toEqual([]);
  });

  test('a page that returns to an archived body needs no cold storage', async () => {
    const store = newStore();
    const to = join(store.folder, 'cold');
    const { crawl, site, change } = await changingSite(store, edition('first', 2));
    await change(edition('second', 2));
    await crawl.archive({ ...AT_ONCE, to });
    renameSync(to, `${to}-unplugged`);
    await change(edition('first', 1));
    expect(await (await crawl.page(site.url('/0'))).html()).toBe(page('first 0'));
    await expect((await crawl.pageAt(site.url('/1'), 1)).html()).rejects.toThrow(`archived to ${to}`);
    const texts = (await collect(crawl.feed({ with: 'text' }))).map(({ text }) => text !== null);
    expect(texts).toEqual([true, false, true, true, true]);
  });

  test('a body that becomes current while it is being copied stays', async () => {
    const store = newStore();
    const to = join(store.folder, 'cold');
    const { crawl, site, change } = await changingSite(store, edition('first', 2));
    await change(edition('second', 2));
    const deps = await interrupted(store, () => change(edition('first', 1)));
    expect((await archive(deps, checkArchiveOptions({ ...AT_ONCE, to }))).moved.bodies).toBe(1);
    expect((await crawl.history(site.url('/0'))).at(-1)).toMatchObject({ current: true, archivedIn: null });
    await expectWhole(crawl, 5);
  });

  test('two runs at once move each body once', async () => {
    const store = newStore();
    const options = { ...AT_ONCE, to: join(store.folder, 'cold') };
    const { crawl, change } = await changingSite(store, edition('first', 3));
    await change(edition('second', 3));
    const deps = await interrupted(store, () => crawl.archive(options));
    expect((await archive(deps, checkArchiveOptions(options))).moved.bodies).toBe(0);
    await expectWhole(crawl, 6);
  });

  test("a running worker's file is not taken from it, and dropped bodies leave it at once", async () => {
    const store = newStore();
    const pages = edition('first', 2);
    const folder = join(store.folder, 'hot');
    const { crawl, site } = await changingSite(store, pages, { blobs: folder });
    const stop = new AbortController();
    const working = crawl.work({ untilDone: false, signal: stop.signal });
    const other = await store.open();
    for (const name of ['second', 'third', 'fourth']) {
      Object.assign(pages, edition(name, 2));
      await other.recrawl();
      await vi.waitFor(async () => expect((await other.status()).cycles[0].status).toBe('completed'), 20_000);
      if (name === 'third') await other.archive({ ...AT_ONCE, to: join(store.folder, 'cold') });
    }
    const context = contextOf(store);
    await (await context.database()).run('DELETE FROM versions WHERE version = 3');
    const bodiesToDelete = ['third 0', 'fourth 0', 'first 0'].map((name) => ({ hash: sha256(page(name)) }));
    await inRun(await archiveDepsOf(context), async (run) => {
      const { bodies, files } = await deleteBodies(run, bodiesToDelete);
      expect(bodies).toBe(1);
      await reclaimFiles(run, { graceMs: 0, purge: files });
    });
    const stored = readdirSync(folder)
      .map((name) => gunzipSync(readFileSync(join(folder, name))))
      .join('');
    expect([stored.includes(prose('third 0')), stored.includes(prose('fourth 0'))]).toEqual([false, true]);
    stop.abort();
    await working;
    expect(await (await other.page(site.url('/0'))).html()).toBe(page('fourth 0'));
    await expectWhole(other, 6);
  });

  test('a damaged body stays, and holds up no other', async () => {
    const store = newStore();
    const blobs = join(store.folder, 'hot');
    const { crawl, change } = await changingSite(store, edition('first', 3), { blobs });
    const path = join(blobs, readdirSync(blobs)[0]);
    await change(edition('second', 3));
    writeFileSync(path, readFileSync(path).subarray(0, -10));
    const summary = await crawl.archive({ ...AT_ONCE, to: join(store.folder, 'cold') });
    expect(summary).toMatchObject({ moved: { bodies: 2 }, unreadable: 1 });
    expect(existsSync(path)).toBe(true);
  });
});

test('ages count from when a version was superseded, and emptied files outlast the grace period', async () => {
  const [store, clock] = [newStore(), movableClock()];
  const to = join(store.folder, 'cold');
  const { crawl, site, change } = await changingSite(store, edition('first', 1), { clock });
  for (const name of ['second', 'third', 'fourth']) {
    clock.move(40 * DAY_MS);
    await change(edition(name, 1));
  }
  const options = { to, olderThan: '30d', keep: '60d', grace: '1d' };
  expect(await crawl.archive(options)).toMatchObject({ moved: { bodies: 1 }, deleted: { bodies: 1 }, freedBytes: 0 });
  const kept = await crawl.history(site.url('/0'));
  expect(kept.map(({ version, archivedIn }) => [version, archivedIn])).toEqual([
    [2, to],
    [3, null],
    [4, null],
  ]);
  clock.move(DAY_MS);
  expect((await crawl.archive(options)).freedBytes).toBeGreaterThan(0);
  expect(readdirSync(join(store.store, 'warc'))).toHaveLength(2);
});

test('wrong options change nothing', async () => {
  const store = newStore();
  const { crawl, change } = await changingSite(store, edition('first', 1));
  await change(edition('second', 1));
  const to = join(store.folder, 'cold');
  const wrong = [
    {},
    { olderThan: '30d' },
    { to, olderThan: '30' },
    { to, storageClass: 'GLACIER' },
    { to: 'ftp://127.0.0.1/cold' },
    { to: join(store.store, 'warc') },
    { keep: 0, dryrun: true },
  ];
  for (const options of wrong) await expect(crawl.archive(options)).rejects.toMatchObject({ code: 'invalid-usage' });
  await expect(crawl.archive({ keep: 0, to: join(store.store, 'crawl.db') })).rejects.toThrow(/must be a folder/);
  await expectWhole(crawl, 2);
});

describeWith(['s3'], 'archiving in S3', (servers) => {
  test('frees space, and keeps what is current', async () => {
    const { url } = servers.s3;
    await movesAndDeletes(newStore(), { blobs: `${url}/hot` }, { to: `${url}/cold`, storageClass: 'STANDARD' });
  });
});

test('a backup keeps its history when the original deletes its own, and shares only what it cannot read', async () => {
  const store = newStore();
  const [to, whole, partial] = ['cold', 'whole', 'partial'].map((name) => join(store.folder, name));
  const { crawl, change } = await changingSite(store, edition('first', 2));
  await change(edition('second', 2));
  await crawl.archive({ ...AT_ONCE, to });
  expect(await crawl.backup(whole)).toMatchObject({ bodies: 4, archivedFiles: 0 });
  renameSync(to, `${to}-unplugged`);
  expect(await crawl.backup(partial)).toMatchObject({ bodies: 2, archivedFiles: 1 });
  renameSync(`${to}-unplugged`, to);
  await crawl.archive({ keep: 0, grace: 0 });
  await expectWhole(await store.open({ store: whole }), 4);
});
