import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { openSqlite } from '../../src/store/drivers/sqlite/sqlite-database.ts';
import { collect, newStore, temporaryFolder } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

vi.setConfig({ testTimeout: 120_000 });
const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const PAGES = 12;
const canMount = spawnSync('unshare', ['--mount', 'mount', '-t', 'tmpfs', 'tmpfs', tmpdir()]).status === 0;

const run = (...args) =>
  new Promise((resolve) =>
    execFile(process.execPath, [MAIN, ...args], (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );

function mount(...args) {
  const folder = join(temporaryFolder(), 'a disk? 100%');
  mkdirSync(folder);
  execFileSync('mount', [...args, folder]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
  return folder;
}

function fill(disk) {
  expect(() => {
    for (const block = Buffer.alloc(1 << 20); ; ) appendFileSync(join(disk, 'filler'), block);
  }).toThrow(/ENOSPC/);
}

/** Pages of 150 KB that do not compress. In the second cycle the even ones change. */
async function changingSite() {
  const bodies = new Map();
  const state = { cycle: 1, onRequest() {} };
  const site = await startSite(async (path) => {
    const n = Number(path.slice(1));
    if (Number.isNaN(n)) return 404;
    const name = `zebra ${n} cycle ${n % 2 ? 1 : state.cycle}`;
    const next = n + 1 < PAGES ? [`/${n + 1}`] : [];
    if (!bodies.has(name)) bodies.set(name, `${page(name, ...next)}<!--${randomBytes(150_000).toString('base64')}-->`);
    await state.onRequest();
    return bodies.get(name);
  });
  return { site, state };
}

/** A store of two cycles, and a third that ended as `ending` says. */
async function storeIn(disk, ending) {
  const { site, state } = await changingSite();
  const store = join(disk, 'store');
  const open = (options) => newStore().open({ store, ...options });
  const crawl = await open();
  await crawl.seed([site.url('/0')]);
  await crawl.work();
  state.cycle = 2;
  await crawl.recrawl();
  await crawl.work();
  await crawl.close();
  if (ending !== 'a clean close') {
    state.cycle = 3;
    const child = spawn(process.execPath, [MAIN, 'recrawl', '--store', store], { stdio: 'ignore' });
    let requests = 0;
    state.onRequest = async () => {
      if (++requests !== 6) return;
      // These rows are only in the log, and the database has to grow to take them.
      await run(
        'seed',
        ...Array.from({ length: 60 }, (_, i) => site.url(`/missing${i}?${'x'.repeat(500)}`)),
        '--store',
        store,
      );
      if (ending === 'kill -9') child.kill('SIGKILL');
      else fill(disk);
    };
    expect(await once(child, 'exit')).toEqual(ending === 'kill -9' ? [null, 'SIGKILL'] : [1, null]);
    expect(statSync(join(store, 'crawl.db-wal')).size).toBeGreaterThan(0);
    state.onRequest = () => {};
  }
  return { site, store, open, cycles: ending === 'a clean close' ? 2 : 3 };
}

async function expectReadable(crawl, { site, cycles, open }) {
  expect((await crawl.status()).withContent).toBe(PAGES);
  expect(await crawl.cycles()).toHaveLength(cycles);
  expect((await crawl.why(site.url('/1'))).attempts.length).toBeGreaterThan(1);
  expect(await collect(crawl.records())).toHaveLength(PAGES);
  expect(await crawl.search('zebra', { limit: 50 })).toHaveLength(PAGES);
  const backup = join(temporaryFolder(), 'backup');
  await crawl.backup(backup);
  const restored = await open({ store: backup });
  expect(await restored.cycles()).toHaveLength(cycles);
  await expectWhole(restored);
}

async function expectWhole(crawl) {
  const records = await collect(crawl.records());
  expect(records).toHaveLength(PAGES);
  for (const record of records) expect(await record.html()).toContain(record.title);
  expect((await crawl.verify()).problems).toEqual([]);
}

test('SQLite is told to flush the cache of the drive, which macOS does only on request', async () => {
  const db = await openSqlite(temporaryFolder(), systemClock);
  expect(await db.get('PRAGMA fullfsync').finally(db.close)).toEqual({ fullfsync: 1 });
});

describe.skipIf(!canMount)('on a mount of its own (this needs root on Linux)', () => {
  test.each(['a clean close', 'a death by the full disk', 'kill -9'])('a full disk, after %s', async (ending) => {
    const disk = mount('-t', 'tmpfs', '-o', 'size=32m', 'tmpfs');
    const made = await storeIn(disk, ending);
    // Its 32 KB would otherwise be free for the next process.
    rmSync(join(made.store, 'crawl.db-shm'), { force: true });
    fill(disk);
    const crawl = await made.open();
    await expectReadable(crawl, made);
    const exported = await run('export', '--store', made.store);
    expect(exported.stdout.trim().split('\n')).toHaveLength(PAGES);
    await expect(crawl.pause()).rejects.toMatchObject({ code: 'storage-full' });

    // The first file holds more that stays than there is room for.
    const { deleted, freedBytes } = await crawl.archive({ keep: 0, grace: 0 });
    expect(deleted.bodies).toBeGreaterThanOrEqual(PAGES / 2);
    expect(freedBytes).toBe(deleted.bytes);
    await expectWhole(crawl);

    rmSync(join(disk, 'filler'));
    await crawl.recrawl();
    await crawl.work();
    await expectWhole(crawl);
    expect(existsSync(join(made.store, 'reserve'))).toBe(true);
  });

  test('history whose rows lie all over the database is deleted within the reserve', async () => {
    const disk = mount('-t', 'tmpfs', '-o', 'size=32m', 'tmpfs');
    const { store, open } = await storeIn(disk, 'a clean close');
    const db = await openSqlite(store, systemClock);
    const columns = (await db.all("SELECT name FROM pragma_table_info('attempts') WHERE pk = 0")).map(
      ({ name }) => name,
    );
    const changed = { host: "'host' || (i % 1000)", key: 'hex(randomblob(100))', started_at: 'i' };
    await db.run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000)
      INSERT INTO attempts (${columns}) SELECT ${columns.map((name) => changed[name] ?? name)}
      FROM n, (SELECT * FROM attempts LIMIT 1)`);
    await db.close();
    fill(disk);
    expect((await (await open()).archive({ keep: '1d', grace: 0 })).deleted.attempts).toBe(8000);
  });

  test.each([
    ['a clean close', []],
    ['kill -9', []],
    ['kill -9', ['crawl.db-shm']],
  ])('a read-only mount, after %s, without %j', async (ending, lost) => {
    const disk = temporaryFolder();
    const made = await storeIn(disk, ending);
    for (const name of lost) rmSync(join(made.store, name));
    const store = join(mount('--bind', '-o', 'ro', disk), 'store');
    const crawl = await made.open({ store });
    await expectReadable(crawl, made);
    for (const write of [
      () => crawl.pause(),
      () => crawl.archive({ keep: 0 }),
      () => crawl.seed([made.site.url('/x')]),
    ]) {
      await expect(write()).rejects.toThrow(/read-only file system/);
    }
    await expectWhole(crawl);
  });

  test('a reader on a read-only mount sees what is written later by another way', async () => {
    const disk = temporaryFolder();
    const { site, store, open } = await storeIn(disk, 'a clean close');
    const reader = await open({ store: join(mount('--bind', '-o', 'ro', disk), 'store') });
    expect(await collect(reader.records({ all: true }))).toHaveLength(PAGES);
    expect(await run('seed', site.url('/later'), '--store', store)).toMatchObject({ code: 0 });
    expect(await collect(reader.records({ all: true }))).toHaveLength(PAGES + 1);
  });
});
