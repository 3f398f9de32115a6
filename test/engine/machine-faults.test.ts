import { execFile } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { collect, movableClock, newStore } from '../support/crawl.ts';
import { page, prose, startSite } from '../support/site.ts';

const COMMAND = [process.execPath, fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))];
/** Without this, root may write anywhere. */
const UNPRIVILEGED = process.getuid?.() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : [];

const run = ([program, ...args]) =>
  new Promise((resolve) =>
    execFile(program, args, (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr })),
  );

function chain(name, length, words = 0) {
  return (path) => {
    const n = Number(path.slice(1));
    return Number.isNaN(n)
      ? 404
      : `${prose(name + n, words)}${page(name + n, ...(n + 1 < length ? [`/${n + 1}`] : []))}`;
  };
}

async function seededStore(sites, options = {}) {
  const store = newStore();
  const crawl = await store.open(options);
  await crawl.seed(sites.map(({ url }) => url('/0')));
  await crawl.close();
  return store;
}

async function expectEndsWhole(store, pages) {
  const crawl = await store.crawl([]);
  expect((await collect(crawl.records({ all: true }))).map(({ outcome }) => outcome)).toEqual(
    Array(pages).fill('stored'),
  );
  expect((await run([...COMMAND, 'verify', ...store.flags])).code).toBe(0);
}

describe.skipIf(process.platform !== 'linux')('a fault of the machine loses nothing', () => {
  test.each([
    ['the database', 0],
    ['a body file', 20_000],
  ])('no room for %s', async (_, words) => {
    const site = await startSite(chain('a', 30, words));
    const store = await seededStore([site]);
    const result = await run(['prlimit', '--fsize=1000000', ...COMMAND, 'crawl', ...store.flags]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^treadlight: .*Free some space.*\n$/) });
    await expectEndsWhole(store, 30);
  });

  test('a read-only folder', async () => {
    const site = await startSite(chain('a', 3));
    const store = await seededStore([site]);
    const paths = [store.store, ...readdirSync(store.store).map((name) => join(store.store, name))];
    for (const path of paths) chmodSync(path, 0o555);
    const result = await run([...UNPRIVILEGED, ...COMMAND, 'crawl', ...store.flags]);
    for (const path of paths) chmodSync(path, 0o755);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^treadlight: .*writable.*\n$/) });
    expect(site.requests).toEqual([]);
    await expectEndsWhole(store, 3);
  });

  test('too few file descriptors to start', async () => {
    // Enough for Node itself. Version 20 then runs out while it loads modules, and 24 when the store is opened.
    const result = await run(['prlimit', '--nofile=23', ...COMMAND, 'seed', 'http://a.invalid/', ...newStore().flags]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^treadlight: .*ulimit -n.*\n$/) });
  });

  test('too few file descriptors', async () => {
    const sites = await Promise.all(
      Array.from({ length: 150 }, (_, i) => startSite(chain(`site ${i} `, 2), { host: i + 1 })),
    );
    const store = await seededStore(sites);
    expect(await run(['prlimit', '--nofile=64', ...COMMAND, 'crawl', ...store.flags])).toMatchObject({ code: 0 });
    expect(sites.flatMap((site) => site.paths())).toHaveLength(300);
    await expectEndsWhole(store, 300);
  });
});

test.each([3_600_000, -3_600_000])(
  'a clock that jumps by %i ms during a crawl costs no politeness and no page',
  async (jump) => {
    const clock = movableClock();
    const pages = chain('a', 6);
    const site = await startSite((path) => {
      if (path === '/2') clock.move(jump);
      return pages(path);
    });
    const store = newStore();
    const crawl = await store.crawl(site.url('/0'), { clock, delay: '50ms' });
    expect((await crawl.status()).outcomes.stored).toBe(6);
    expect(Math.min(...site.gaps()) + 2).toBeGreaterThanOrEqual(50);
  },
);

test('a clock that was set back between runs is named as a cause of the wait', async () => {
  const site = await startSite(chain('a', 3));
  const clock = movableClock(Date.now() + 3_600_000);
  const store = newStore();
  await store.crawl(site.url('/0'), { clock, maxPages: 1 });
  await store.crawl([]);
  expect(store.notices).toMatchObject([{ code: 'due-later', message: expect.stringContaining('clock') }]);
  expect((await (await store.crawl([], { clock })).status()).outcomes.stored).toBe(3);
});
