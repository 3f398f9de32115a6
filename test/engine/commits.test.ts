import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sqlite } from '../../src/store/drivers/sqlite/binding.ts';
import { manualClock } from '../support/clocks.ts';
import { collect, newStore } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

const paths = (count) => Array.from({ length: count }, (_, i) => `/${i}`);
const coded = (body, coding = 'gzip') => ({ headers: { 'content-encoding': coding }, body });
/** With 9 MB of empty blocks after its header. */
const padded = (gzip) =>
  Buffer.concat([gzip.subarray(0, 10), Buffer.alloc(9e6, '000000ffff', 'hex'), gzip.subarray(10)]);
const until = (check) => vi.waitUntil(check, { timeout: 40_000, interval: 10 });

test('a host that waits for the links of its last page does not wait for the next regular commit', async () => {
  const site = await startSite((path) =>
    Number(path.slice(1)) < 20 ? page(path, `/${Number(path.slice(1)) + 1}`) : 404,
  );
  const clock = manualClock({ passesUpTo: 10 });
  const crawl = await newStore().open({ clock });
  await crawl.seed([site.url('/0')]);
  const working = crawl.work();
  await until(() => site.paths().length === 21);
  expect(clock.monotonic()).toBeLessThan(250);
  clock.release();
  await working;
});

test('a page is committed while another request hangs', async () => {
  const site = await startSite({ '/': page('home', '/hangs'), '/hangs': () => {} });
  const other = await startSite({ '/': page('other') }, { host: 2 });
  const crawl = await newStore().open();
  await crawl.seed([site.url()]);
  void crawl.work();
  await until(() => site.paths().includes('/hangs'));
  await crawl.seed([other.url()]);
  await expect.poll(async () => (await crawl.page(other.url()))?.outcome, { timeout: 20_000 }).toBe('stored');
});

test('bodies of every size and coding are stored as they were sent, over many commits', async () => {
  const bodies = new Map();
  const answer = (host) => (path) => {
    const n = Number(path.slice(1));
    if (Number.isNaN(n)) return 404;
    const body = page(`${host}${path}`, `/${Math.min(n + 1, 11)}`) + randomBytes(n * 30_000).toString('hex');
    bodies.set(`${host}${path}`, body);
    // The last is labelled with the wrong coding, so it is stored decoded.
    return [body, coded(gzipSync(body)), coded(gzipSync(body), 'br')][n % 3];
  };
  const sites = await Promise.all([1, 2, 3, 4].map((host) => startSite(answer(host), { host })));
  const crawl = await newStore().crawl(sites.map((site) => site.url('/0')));
  const records = await collect(crawl.records());
  expect(records).toHaveLength(48);
  for (const record of records) {
    const { hostname, pathname } = new URL(record.url);
    expect((await record.html()) === bodies.get(hostname.at(-1) + pathname), record.url).toBe(true);
  }
});

test.each([
  ['large when decoded', 6, (path) => gzipSync(page(path) + ' '.repeat(9_000_000))],
  ['large only as they came', 2, (path) => padded(gzipSync(page(path)))],
])('fetching stops while the store takes no commits, with bodies that are %s', async (_, fillBuffer, bodyOf) => {
  const store = newStore();
  let lock = null;
  const site = await startSite((path) => {
    if (path === '/robots.txt') return 404;
    lock ??= new Sqlite(join(store.store, 'crawl.db')).exec('BEGIN IMMEDIATE');
    return coded(bodyOf(path));
  });
  const clock = manualClock({ passesUpTo: 10 });
  const crawl = await store.open({ clock });
  const unlock = () => {
    lock.close();
    clock.release();
  };
  onTestFinished(unlock);
  await crawl.seed(paths(2 * fillBuffer + 3).map(site.url));
  const working = crawl.work();
  await until(() => site.paths().length >= fillBuffer);
  // A worker that went on would ask for the next page long before this process had served so many others.
  const other = await startSite({}, { host: 2 });
  for (let i = 0; i < 100; i++) await (await fetch(other.url())).text();
  // One buffer is being committed, and the next is full.
  expect(site.paths().length).toBeLessThanOrEqual(2 * fillBuffer);
  unlock();
  await working;
  expect(await collect(crawl.records())).toHaveLength(2 * fillBuffer + 3);
});
