import { expect, test } from 'vitest';
import { filledStore } from '../../support/filled-store.ts';

test('a store with too many URLs is listed by host, and a small host in it is still sorted', async () => {
  const { crawl, db, add } = await filledStore();
  for (const path of ['b', 'c', 'a']) await add(`https://small.example/${path}`);
  await db.run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
    INSERT INTO urls (host, key, short_url, kind, depth, cycle, outcome)
    SELECT 'large.example', 'key' || i, 'S/' || i, 'page', 0, 1, 'queued' FROM n`);

  const whole = await crawl.listRecords({ all: true, sort: 'url', limit: 2 });
  expect(whole).toEqual({ items: [expect.anything(), expect.anything()], next: expect.any(String) });
  expect((await crawl.listRecords({ all: true, sort: 'url', cursor: whole.next })).items).toHaveLength(100);
  const small = await crawl.listRecords({ all: true, sort: 'url', order: 'desc', host: 'small.example' });
  expect([small.total, ...small.items.map(({ url }) => url.at(-1))]).toEqual([3, 'c', 'b', 'a']);
});
