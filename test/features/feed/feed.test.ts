import { expect, onTestFinished, test, vi } from 'vitest';
import { announce } from '../../../src/store/feed/announce.ts';
import { collect, describeOnBothStores, newStore } from '../../support/crawl.ts';
import { describeWith } from '../../support/servers.ts';
import { page, prose, redirect } from '../../support/site.ts';
import {
  applied,
  briefly,
  changingSite,
  contextOf,
  drain,
  edition,
  exported,
  sha256,
} from '../history/changing-site.ts';

describeOnBothStores('the feed', (newStore) => {
  test('holds exactly the changes, each with the version that it announced', async () => {
    const { crawl, change } = await changingSite(newStore(), edition('first', 5));
    expect(briefly(await drain(crawl))).toEqual([0, 1, 2, 3, 4].map((i) => `added /${i}`));
    await change({ '/0': page('second'), '/1': 410, '/2': 500, '/3': redirect('/4'), '/new': page('new') });
    const changes = await drain(crawl);
    expect(briefly(changes).sort()).toEqual(['added /new', 'changed /0', 'removed /1', 'removed /3']);
    await change({ '/1': page('back') });
    expect(briefly(await drain(crawl))).toEqual(['added /1']);
    expect(await drain(crawl)).toEqual([]);

    const all = await collect(crawl.feed({ with: ['text'] }));
    expect(applied(all)).toEqual(await exported(crawl));
    const [first, removal, back] = all.filter(({ url }) => url.endsWith('/1'));
    expect(first).toMatchObject({ version: 1, title: 'first 1', outcome: 'stored', status: 200 });
    expect(first.text).toContain(prose('first 1'));
    expect(sha256(await first.body())).toBe(first.contentHash);
    expect(removal).toMatchObject({ outcome: 'gone', status: 410, hasContent: false, title: null, text: null });
    expect(back).toMatchObject({ version: 2, title: 'back' });
    expect(new Set([first.cycle, removal.cycle, back.cycle]).size).toBe(3);
  });

  test('tells when a duplicate becomes the original', async () => {
    const { crawl, site, change } = await changingSite(newStore(), {
      '/a': page('x'),
      '/b': page('x'),
      '/c': page('x'),
    });
    const before = await drain(crawl);
    await change({ '/a': 410 });
    const after = await drain(crawl);
    expect(after).toMatchObject([
      { change: 'removed', url: site.url('/a') },
      { change: 'changed', url: site.url('/b'), version: 1, duplicateOf: null },
      { change: 'changed', url: site.url('/c'), version: 1, duplicateOf: site.url('/b') },
    ]);
    expect(applied([...before, ...after])).toEqual(await exported(crawl));
  });

  test('gives again what was not acknowledged, to each consumer apart', async () => {
    const { crawl } = await changingSite(newStore(), edition('first', 4));
    const [first, second] = await collect(crawl.feed({ consumer: 'one' }));
    await second.ack();
    await first.ack();
    expect(briefly(await drain(crawl, { consumer: 'one' }))).toEqual(['added /2', 'added /3']);
    expect(await drain(crawl, { consumer: "two's" })).toHaveLength(4);
    await crawl.seekFeed('one', first.cursor);
    expect(await drain(crawl, { consumer: 'one' })).toHaveLength(3);

    const start = await crawl.changes({ limit: 3 });
    const rest = await crawl.changes({ after: start.cursor });
    expect([start.changes.length, start.more, rest.changes.length, rest.more]).toEqual([3, true, 1, false]);
    for (const wrong of [{ after: 99 }, { after: 'x' }, { consumer: ' ' }, { with: 'pictures' }]) {
      await expect(collect(crawl.feed(wrong))).rejects.toMatchObject({ code: 'invalid-usage' });
    }
  });

  test('follows until the crawl is closed', async () => {
    const { crawl, change } = await changingSite(newStore(), edition('first', 1));
    const seen = [];
    const following = (async () => {
      for await (const each of crawl.feed({ follow: true })) seen.push(each);
    })();
    await change(edition('second', 1));
    await vi.waitFor(() => expect(briefly(seen)).toEqual(['added /0', 'changed /0']), 20_000);
    await crawl.close();
    await following;
  });

  test('still brings a late consumer to the corpus after history was deleted', async () => {
    const { crawl, change } = await changingSite(newStore(), edition('first', 3));
    const early = await drain(crawl);
    await change({ '/0': page('second'), '/1': 410 });
    await change({ '/0': page('third') });
    await crawl.archive({ keep: 0, grace: 0 });
    const late = await drain(crawl, { with: 'text' });
    expect(briefly(late)).toEqual(['removed /1', 'changed /0']);
    expect(applied([...early, ...late])).toEqual(await exported(crawl));
  });
});

describeWith(['postgres', 'redis'], 'the feed with servers', (servers) => {
  test('skips no change that commits after a later one', async () => {
    const store = newStore(servers.postgres.url);
    const { crawl, change } = await changingSite(store, edition('first', 2));
    await drain(crawl);
    const db = await contextOf(store).database();
    const row = await db.get("SELECT host, key, cycle, version FROM urls WHERE short_url LIKE '%/0'");
    await db.transaction(async (tx) => {
      await announce(tx, [{ ...row, change: 'changed', at: Date.now() }]);
      await change({ '/1': page('second') });
      expect(briefly(await drain(crawl))).toEqual(['changed /1']);
    });
    expect(briefly(await drain(crawl))).toEqual(['changed /0']);
  });

  test('a follower outlives an outage of the database', async () => {
    const store = newStore(servers.postgres.url);
    const { crawl, change } = await changingSite(store, edition('first', 1));
    const feed = crawl.feed({ consumer: 'index', follow: true });
    await (await feed.next()).value.ack();
    const next = feed.next();
    await servers.postgres.kill();
    await vi.waitFor(() => expect(store.notices.map(({ code }) => code)).toContain('store-away'), 20_000);
    await servers.postgres.restart();
    await vi.waitFor(() => expect(store.notices.map(({ code }) => code)).toContain('store-back'), 20_000);
    await change(edition('second', 1));
    expect((await next).value).toMatchObject({ change: 'changed', title: 'second 0' });
  });

  test('is relayed into a Redis Stream, and resumes', async () => {
    const { Redis } = await import('ioredis');
    const redis = new Redis(servers.redis.url);
    onTestFinished(() => redis.disconnect());
    const { crawl, change } = await changingSite(newStore(), edition('first', 3));
    const to = servers.redis.url;
    await redis.set('taken', 'by a string');
    await expect(crawl.relayFeed({ to, stream: 'taken' })).rejects.toThrow(/WRONGTYPE/);
    expect(await crawl.relayFeed({ to })).toMatchObject({ relayed: 3 });
    await change({ '/1': 410 });
    expect(await crawl.relayFeed({ to })).toMatchObject({ relayed: 1 });
    const entries = await redis.xrange('treadlight:feed', '-', '+');
    expect(applied(entries.map(([, fields]) => JSON.parse(fields.at(-1))))).toEqual(await exported(crawl));
  });
});
