import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { newIdentity } from '../../src/engine/worker/identity.ts';
import { openCrawl } from '../../src/index.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { hostsOf } from '../../src/store/frontier/claim.ts';
import { join as joinCrawl, lockWorker } from '../../src/store/frontier/workers.ts';
import { manualClock } from '../support/clocks.ts';
import { collect, newStore } from '../support/crawl.ts';
import { describeWith } from '../support/servers.ts';
import { page, startSite } from '../support/site.ts';
import { seedFlags, succeed, until } from './commands.ts';
import { startRelay } from './relay.ts';
import { startSites } from './sites.ts';

/** The heartbeat, the lease's end, the poll of the crawl's rules, the main loop and the schedules. */
const LOOPS_OF_A_WORKER = 5;

describeWith(['postgres', 'redis'], 'workers on PostgreSQL', (servers) => {
  async function databaseOf({ store, schema }) {
    const db = await openPostgres(store, { schema, create: false });
    onTestFinished(() => db.close());
    return db;
  }

  /** A worker that is given nothing but the store. */
  async function bareWorker({ store, schema }, options = {}) {
    const crawl = await openCrawl({ store, schema, ...options });
    onTestFinished(() => crawl.close());
    return crawl;
  }

  test('that start together make the store once, and the views show their crawl', async () => {
    const site = await startSite({ '/': page('Home', '/a', '/missing'), '/a': page('Café') });
    const store = newStore(servers.postgres.url);
    await Promise.all([1, 2, 3, 4].map(() => store.crawl(site.url())));
    expect(site.paths().sort()).toEqual(['/', '/a', '/missing']);

    const db = await databaseOf(store);
    expect(await db.all('SELECT format FROM crawl')).toHaveLength(1);
    const jobs = await db.all('SELECT * FROM crawl_jobs');
    expect(jobs).toMatchObject([{ status: 'completed', ended_at: expect.any(Date) }]);
    const attempts = await db.all('SELECT status FROM crawl_attempts ORDER BY status');
    expect(attempts.map(({ status }) => status)).toEqual([200, 200, 404, 404]);
    expect(await db.get('SELECT * FROM crawled_pages WHERE url = ?', [site.url('/a')])).toEqual({
      url: site.url('/a'),
      cycle: jobs[0].cycle,
      status: 200,
      title: 'Café',
      description: null,
      raw_html: page('Café'),
      content_hash: expect.stringMatching(/^[\da-f]{64}$/),
      crawled_at: expect.any(Date),
    });
  });

  test('hold one each of two hosts', async () => {
    const sites = await startSites({ hosts: 2, delayMs: 100 });
    onTestFinished(sites.stop);
    const store = newStore(servers.postgres.url);
    await (await store.open({ allowNet: 'loopback', delay: '100ms' })).seed(sites.seeds);
    const db = await databaseOf(store);
    const held = () => db.get('SELECT count(owner) AS hosts, count(DISTINCT owner) AS holders FROM hosts');
    for (const holders of [1, 2]) {
      void (await bareWorker(store)).work();
      await expect.poll(held, { timeout: 30_000 }).toEqual({ hosts: 2, holders });
    }
    expect(sites.offences).toEqual([]);
  });

  test('share --max-pages exactly', async () => {
    const sites = await startSites({ hosts: 8, delayMs: 20 });
    onTestFinished(sites.stop);
    const { flags } = newStore(servers.postgres.url);
    await succeed(['crawl', ...flags, ...seedFlags(sites, 20), '--workers', '3', '--max-pages', '150']);
    expect(new Set(sites.requests.map(({ url }) => url)).size).toBe(150);
    expect(sites.requests).toHaveLength(150);
    expect(sites.offences).toEqual([]);
  });

  test('share --ip-concurrency through Redis', async () => {
    let [inFlight, most] = [0, 0];
    let answer = () => {};
    const mayAnswer = new Promise((resolve) => {
      answer = resolve;
    });
    const site = await startSite((path) => async (request) => {
      most = Math.max(most, ++inFlight);
      await mayAnswer;
      inFlight--;
      return path === '/robots.txt' ? 404 : page(request.headers.host + path, '/1', '/2', '/3');
    });
    const store = newStore(servers.postgres.url);
    const first = await store.open({ redis: servers.redis.url, ipConcurrency: 2, allowNet: 'loopback' });
    await first.seed(Array.from({ length: 20 }, (_, i) => site.url().replace(site.hostname, `site-${i}.localhost`)));
    // A worker holds eight hosts for each request that it may have in flight, so neither can take all.
    const workers = await Promise.all([1, 2].map(() => bareWorker(store, { concurrency: 2 })));
    const working = Promise.all(workers.map((worker) => worker.work()));
    // Nothing is answered until both have hosts to ask, and have renewed their leases since.
    const db = await databaseOf(store);
    await until(async () => inFlight >= 2 && (await db.all('SELECT 1 FROM workers WHERE hosts > 0')).length === 2);
    answer();
    const summaries = await working;
    expect(summaries.map(({ fetched }) => fetched > 0)).toEqual([true, true]);
    expect(site.paths()).toHaveLength(80);
    expect(most).toBe(2);
  });

  test('ask little while there is nothing to fetch, and wake for a seed', async () => {
    const site = await startSite({ '/': page('Home'), '/later': page('Later') });
    const store = newStore(servers.postgres.url);
    const crawl = await store.crawl(site.url());
    const relay = await startRelay(servers.postgres.port);
    const clock = manualClock();
    const viaRelay = { ...store, store: `postgres://postgres@127.0.0.1:${relay.port}/postgres` };
    const worker = await bareWorker(viaRelay, { clock });
    const working = worker.work({ untilDone: false });
    const db = await databaseOf(store);
    await until(() => db.get('SELECT 1 FROM workers'));
    // Each of its loops sets a timer when it has asked all that it wants to.
    const pass = async (seconds) => {
      for (let quarter = 0; quarter < 4 * seconds; quarter++) {
        await until(() => clock.waiting() >= LOOPS_OF_A_WORKER);
        clock.advance(250);
      }
    };
    await pass(1);
    const before = relay.statements();
    await pass(6);
    expect((relay.statements() - before) / 6).toBeLessThan(15);
    clock.release();
    await crawl.seed([site.url('/later')]);
    await until(async () => (await collect(crawl.records())).length === 2);

    // It holds nothing, so an outage does not spoil its stop.
    await until(async () => !(await db.get('SELECT 1 FROM hosts WHERE owner IS NOT NULL')));
    await relay.stop();
    await worker.close();
    expect(await working).toMatchObject({ ended: 'stopped', fetched: 1 });
  });

  test('refuse to start without a secret, a file or the folder of bodies that the crawl uses', async () => {
    const site = await startSite({ '/': page('Home') });
    const store = newStore(servers.postgres.url);
    const [blocklist, blobs] = [join(store.folder, 'blocked.txt'), join(store.folder, 'bodies')];
    const secret = { header: 'Authorization: Bearer hunter2' };
    writeFileSync(blocklist, 'example.org\n');
    const crawl = await store.crawl(site.url(), { ...secret, blocklist, blobs });
    await crawl.seed([site.url('/more')]);
    const refusal = async (options) => (await bareWorker(store, options)).work().catch((error) => error);
    const naming = (what) => ({ message: expect.stringContaining(what) });

    expect(await refusal({})).toMatchObject(naming('--header'));
    rmSync(blobs, { recursive: true });
    mkdirSync(blobs);
    expect(await refusal(secret)).toMatchObject(naming(blobs));
    rmSync(blocklist);
    expect(await refusal(secret)).toMatchObject(naming(blocklist));
    expect(site.paths()).toEqual(['/']);
  });

  test('learn of a claim that is committed only after its connection was lost', async () => {
    const store = newStore(servers.postgres.url);
    await (await store.open()).seed(['http://127.0.0.1/']);
    const db = await databaseOf(store);
    const identity = newIdentity(1);
    await joinCrawl(db, identity);
    let asking = null;
    await db.transaction(async (tx) => {
      await lockWorker(tx, identity.id);
      await tx.run('UPDATE hosts SET owner = ?', [identity.id]);
      asking = hostsOf(db, identity.id);
      await until(() => db.get('SELECT 1 FROM pg_locks WHERE NOT granted'));
    });
    expect(await asking).toMatchObject([{ host: '127.0.0.1' }]);
  });
});
