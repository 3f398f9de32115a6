import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CommitBuffer } from '../../src/engine/commit/commit-buffer.ts';
import { Committer } from '../../src/engine/commit/committer.ts';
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

test('a busy worker commits at once when none of its hosts can go on without that', () => {
  const clock = manualClock();
  const hosts = new Map([
    ['left', { phase: 'left' }],
    ['waits', { phase: 'active', isWaitingForCommit: true }],
    ['fetches', { phase: 'active', isWaitingForCommit: false }],
  ]);
  const commitBuffer = new CommitBuffer(clock, false);
  const worker = { clock, hosts, commitBuffer, budgets: [], state: { saturated: true }, identity: {}, frontier: {} };
  const committer = new Committer(worker, { commitIntervalMs: 250, openWriter() {} });
  committer.beginRound();
  commitBuffer.commitWithin(0);
  expect(committer.dueAt()).toBe(clock.monotonic() + 250);
  hosts.get('fetches').phase = 'left';
  expect(committer.dueAt()).toBe(clock.monotonic());
});

test.each([false, true])('small pages that arrive together keep their own bytes (with a hook: %s)', async (hasHook) => {
  const bodyOf = (host, path) => page(`${host}${path}`) + `${host}${path} `.repeat(200 * Number(path.slice(1)));
  const answer = (host) => (path) => (/^\/\d+$/.test(path) ? bodyOf(host, path) : 404);
  const sites = await Promise.all([1, 2, 3, 4].map((host) => startSite(answer(host), { host })));
  const kept = [];
  const options = hasHook ? { extract: (fetched) => void kept.push(fetched) } : {};
  const crawl = await newStore().crawl(
    sites.flatMap((site) => paths(20).map(site.url)),
    options,
  );
  const pages = [...(await collect(crawl.records())), ...kept];
  expect(pages).toHaveLength(hasHook ? 160 : 80);
  for (const each of pages) {
    const { hostname, pathname } = new URL(each.url);
    expect((await each.html()) === bodyOf(hostname.at(-1), pathname), each.url).toBe(true);
  }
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
