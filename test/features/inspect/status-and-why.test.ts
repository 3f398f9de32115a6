import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { withDefaults } from '../../../src/core/settings/settings.ts';
import { listHosts } from '../../../src/features/inspect/hosts.ts';
import { describeOnBothStores, MARCH } from '../../support/filled-store.ts';

describeOnBothStores('status and why', (newStore) => {
  test('status gives counts, hosts, live workers, traps and overdue URLs', async () => {
    const { crawl, add, addPage, insert } = await newStore();
    await addPage('http://a.test/', 'home', { next_visit_at: 1 });
    await addPage('http://a.test/later', 'later', { next_visit_at: Date.now() + 1e9 });
    await add('http://a.test/1', { outcome: 'skipped', reason: 'robots' });
    await add('http://a.test/2', { outcome: 'skipped', reason: 'robots' });
    await add('http://b.test/', { outcome: 'deferred', reason: 'dns' });
    const worker = { name: 'box', machine: 'm', pid: 7, concurrency: 1, started_at: MARCH, hosts: 1, rate: 2.5 };
    await insert('workers', { ...worker, id: 'live', expires_at: Date.now() + 1e6 });
    await insert('workers', { ...worker, id: 'expired', expires_at: 1 });
    await insert('hosts', { host: 'a.test', owner: 'live', cycle: 1, fetched: 2, shells: 1, unrecorded: 9 });
    await insert('hosts', { host: 'b.test', deferred: 'dns', detail: 'no such name', retry_at: MARCH, due_at: MARCH });
    await insert('traps', { host: 'a.test', pattern: '/calendar/0', cut_at: MARCH });
    expect(await crawl.status()).toMatchObject({
      known: 5,
      withContent: 2,
      outcomes: { stored: 2, skipped: 2, deferred: 1, queued: 0 },
      reasons: { skipped: { robots: 2 }, deferred: { dns: 1 } },
      hosts: { active: 1, waiting: 0, deferred: 1 },
      deferredHosts: [{ host: 'b.test', reason: 'dns', detail: 'no such name' }],
      workers: [{ id: 'live', holding: ['a.test'] }],
      rate: 2.5,
      overdue: 1,
      cycles: [{ label: 'one', status: 'running', known: 5 }],
      traps: [{ pattern: '/calendar/0' }],
      shells: [{ host: 'a.test', pages: 1 }],
      unrecorded: [{ host: 'a.test', links: 9 }],
      paused: false,
    });
  });

  test('status gives the size of the database, of each node, and of the blob files', async () => {
    const { crawl, db, addPage, insert } = await newStore();
    await addPage('http://a.test/', 'home');
    const { length } = await db.get('SELECT length FROM files');
    await insert('files', { name: 'cold', owner: 'test', length: 1e6, tier: '/cold' });
    const before = (await crawl.status()).size;
    expect(before.blobBytes).toBe(length);
    await insert('bodies', { file: 'f', start: 0, part: 0, length: 2e6, stored_at: MARCH, bytes: randomBytes(2e6) });
    const { databaseBytes, blobBytes, nodes } = (await crawl.status()).size;
    expect(Math.round((databaseBytes - before.databaseBytes) / 1e6)).toBe(2);
    expect(blobBytes).toBeNull();
    if (!db.isDistributed) return expect(nodes).toEqual([]);
    const address = expect.stringMatching(/^127\.0\.0\.1:\d+$/);
    expect(nodes.map(({ node }) => node)).toEqual(['coordinator', address, address]);
    expect(nodes.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(databaseBytes);
    expect(nodes[0].bytes).toBe(before.nodes[0].bytes);
  });

  test('hosts are listed in any order, each with its queue and its live worker', async () => {
    const { db, add, insert } = await newStore();
    const worker = { name: 'box', machine: 'm', pid: 7, concurrency: 1, started_at: MARCH };
    await insert('workers', { ...worker, id: 'live', expires_at: Date.now() + 1e6 });
    await insert('workers', { ...worker, id: 'expired', expires_at: 1 });
    await insert('hosts', { host: 'a.test', owner: 'live', cycle: 1, fetched: 2 });
    await insert('hosts', { host: 'b.test', owner: 'expired', cycle: 1, fetched: 5, delay_ms: 9 });
    await insert('hosts', { host: 'c.test', cycle: 0, fetched: 7 });
    for (const [place, url] of ['a.test/1', 'a.test/2', 'b.test/'].entries()) await add(`http://${url}`, { place });
    const settings = withDefaults({ delay: 0 });
    const rules = async () => ({ settings, blocked: () => null });
    const list = (query) => listHosts({ database: async () => db, settings: async () => settings, rules }, query);
    expect((await list({})).items).toMatchObject([
      { host: 'a.test', queued: 2, worker: 'live', state: 'fetching' },
      { host: 'b.test', queued: 1, worker: null, state: 'ready' },
      { host: 'c.test', queued: 0, fetched: 0, state: 'idle' },
    ]);
    for (const [sort, order] of Object.entries({ host: 'cba', fetched: 'bac', delay: 'bca', next: 'cba' })) {
      const first = await list({ sort, order: 'desc', limit: 2 });
      const second = await list({ sort, order: 'desc', cursor: first.next });
      expect([...first.items, ...second.items].map(({ host }) => host[0]).join('')).toBe(order);
    }
  });

  test('why gives the path from the seed and every attempt, and calls a link in the inbox queued', async () => {
    const { crawl, add, insert, keyOf } = await newStore();
    const url = 'http://a.test/deep';
    await add('http://a.test/', { seed: 1 });
    await add('http://a.test/mid', { found_on: 'http://a.test/' });
    await add(url, { found_on: 'http://a.test/mid', outcome: 'dead', reason: 'status', detail: 'it kept failing' });
    const attempt = { ...keyOf(url), cycle: 1, worker: 'w', duration_ms: 3, sent: 1, bytes: 0, status: 0, error: '' };
    await insert('attempts', { ...attempt, short_url: '', started_at: MARCH + 1, status: 503 });
    await insert('attempts', { ...attempt, short_url: 'P/deep?as=asked', started_at: MARCH, error: 'reset' });
    expect(await crawl.why('HTTP://A.test/deep#top')).toMatchObject({
      url,
      outcome: 'dead',
      detail: 'it kept failing',
      path: ['http://a.test/', 'http://a.test/mid'],
      attempts: [
        { url: `${url}?as=asked`, status: null, error: 'reset', cycle: 'one', sent: true },
        { url, status: 503, error: null },
      ],
    });
    const link = { url: 'http://b.test/', key: keyOf('http://b.test/').key, depth: 3, foundOn: url };
    await insert('inbox', { id: 1, host: 'b.test', cycle: 1, urgent: 0, links: JSON.stringify([link]) });
    expect(await crawl.why('b.test')).toMatchObject({ url: link.url, outcome: 'queued', depth: 3, foundOn: url });
  });

  test('a seed is judged by the end of its redirects', async () => {
    const { crawl, add } = await newStore();
    const rows = {
      'https://bare.test/': { outcome: 'skipped', reason: 'no-https', redirect_to: 'http://bare.test/' },
      'http://bare.test/': { outcome: 'skipped', reason: 'noindex', status: 200 },
      'http://moved.test/': { outcome: 'redirect', status: 302, redirect_to: 'http://moved.test/missing' },
      'http://moved.test/missing': { outcome: 'failed', reason: 'status', status: 404 },
      'http://waiting.test/': {},
    };
    for (const [url, row] of Object.entries(rows)) await add(url, row);
    expect(
      await crawl.seedOutcomes(['https://bare.test/', 'http://moved.test/', 'http://waiting.test/']),
    ).toMatchObject([
      { state: 'fetched' },
      { state: 'failed', endUrl: 'http://moved.test/missing', status: 404 },
      { state: 'queued' },
    ]);
  });
});
