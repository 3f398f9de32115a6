import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { requestRefilter } from '../../src/store/control/control.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../src/store/drivers/sqlite/sqlite-database.ts';
import { frontierOf } from '../../src/store/frontier/frontier.ts';
import { formatOf, migrate } from '../../src/store/migrations/migrate.ts';
import { MIGRATIONS } from '../../src/store/migrations/migrations.ts';
import { describeWith } from '../support/servers.ts';

const ADD_URLS = {
  columns: { host: 'text', key: 'text', foundOn: 'text', weight: 'double precision', place: 'bigint' },
  sql: `INSERT INTO urls (host, key, url, kind, depth, cycle, outcome, found_on, weight, place)
    SELECT r.host, r.key, r.key, 'page', 0, 1, 'queued', r.foundOn, coalesce(r.weight, 1), r.place FROM rows r
    WHERE true ON CONFLICT DO NOTHING RETURNING key`,
};

function contract(openNamed) {
  let stores = 0;
  let opened = [];
  let db = null;
  const open = async (name = `store${stores}`) => {
    const each = await openNamed(name);
    opened.push(each);
    return each;
  };
  const used = async () => (await db.get("SELECT used FROM budgets WHERE name = 'b'"))?.used;
  beforeEach(async () => {
    stores++;
    db = await open();
    await migrate(db);
  });
  afterEach(async () => {
    await Promise.all(opened.map((each) => each.close()));
    opened = [];
  });

  test('processes that start together migrate once', async () => {
    const together = await Promise.all([1, 2, 3, 4].map(() => open('together')));
    await Promise.all(together.map(migrate));
    expect(await together[0].all('SELECT format FROM crawl')).toEqual([{ format: MIGRATIONS.length }]);
  });

  test('a refilter request is pending work until it is finished', async () => {
    const frontier = frontierOf(db);
    await db.transaction((tx) => requestRefilter(tx, ['a.test']));
    expect(await frontier.pendingWork()).toEqual({ busy: false, mustRefilter: true, nextDueInMs: null });
    for (const request of await frontier.refilter.requests(0)) await frontier.refilter.finish(request);
    expect((await frontier.pendingWork()).mustRefilter).toBe(false);
  });

  test('a store from a newer release is refused', async () => {
    await db.run('UPDATE crawl SET format = format + 1');
    await expect(formatOf(db, db.label)).rejects.toMatchObject({ code: 'store-too-new' });
  });

  test('values come back as they went in, and sums are numbers', async () => {
    const name = `'"\\ ? $1 {a,b} NOW_MS é😀`;
    expect(await db.run('INSERT INTO budgets VALUES (?, ?)', [name, Number.MAX_SAFE_INTEGER])).toBe(1);
    expect(await db.all(`SELECT name, sum(used) AS "allUsed", 'it''s?' AS text FROM budgets GROUP BY name`)).toEqual([
      { name, allUsed: Number.MAX_SAFE_INTEGER, text: "it's?" },
    ]);
    expect(await db.get('SELECT 1 FROM budgets WHERE name = ?', ['other'])).toBeUndefined();
  });

  test('NOW_MS is whole milliseconds since the epoch', async () => {
    const { now } = await db.get('SELECT GREATEST(NOW_MS + ?, LEAST(1, 2)) AS now', [3_600_000]);
    expect(Number.isInteger(now)).toBe(true);
    expect(Math.round((now - Date.now()) / 600_000)).toBe(6);
  });

  test('bulk statements insert, update and select, with undefined as NULL', async () => {
    const rows = [
      { host: 'a', key: 'NULL', foundOn: '"\\{é}', weight: 0.25, place: -(2 ** 50) },
      { host: 'b', key: '' },
    ];
    expect(await db.bulk(ADD_URLS, rows)).toHaveLength(2);
    expect(await db.bulk(ADD_URLS, [...rows, { host: 'a', key: 'new' }])).toEqual([{ key: 'new' }]);
    expect(await db.bulk(ADD_URLS, [])).toEqual([]);
    const columns = { host: 'text', key: 'text' };
    const where = 'WHERE urls.host = r.host AND urls.key = r.key';
    await db.bulk({ columns, sql: `UPDATE urls SET depth = 7 FROM rows r ${where}` }, rows.slice(1));
    const select = `SELECT depth, found_on, urls.weight, urls.place FROM rows r, urls ${where}`;
    expect(await db.bulk({ columns, sql: select }, rows)).toEqual([
      { depth: 0, found_on: '"\\{é}', weight: 0.25, place: -(2 ** 50) },
      { depth: 7, found_on: null, weight: 1, place: null },
    ]);
  });

  test('bytes survive', async () => {
    const sketch = Buffer.from([0, 255, 92, 0]);
    const sql = "INSERT INTO contents (hash, file, start, length, sketch) SELECT 'h', 'f', 0, 0, r.sketch FROM rows r";
    await db.bulk({ columns: { sketch: 'bytea' }, sql }, [{ sketch }]);
    expect(await db.all('SELECT sketch FROM contents WHERE sketch = ?', [sketch])).toEqual([{ sketch }]);
  });

  test('a transaction that throws leaves nothing', async () => {
    const failing = db.transaction(async (tx) => {
      await tx.run("INSERT INTO budgets VALUES ('b', 1)");
      await tx.run("INSERT INTO budgets VALUES ('b', 2)");
    });
    await expect(failing).rejects.toThrow(/unique/i);
    expect(await used()).toBeUndefined();
  });

  test('an exclusive lock keeps transactions apart', async () => {
    await db.run("INSERT INTO budgets VALUES ('b', 0)");
    const other = await open();
    const add = (each) =>
      each.transaction(async (tx) => {
        await tx.lock('budget', 'exclusive');
        await tx.run('UPDATE budgets SET used = ?', [(await tx.get('SELECT used FROM budgets')).used + 1]);
      });
    await Promise.all(Array.from({ length: 30 }, (_, i) => add(i % 2 ? db : other)));
    expect(await used()).toBe(30);
  });

  test('triggers keep the counts and the past outcomes', async () => {
    await db.bulk(
      ADD_URLS,
      ['a', 'b', 'c', 'd'].map((host) => ({ host, key: '/' })),
    );
    await db.run("UPDATE urls SET outcome = 'stored', content_hash = 'h', version = 1 WHERE host < 'c'");
    await db.run("UPDATE urls SET cycle = 2, outcome = 'failed', reason = 'status' WHERE host = 'a'");
    await db.run("DELETE FROM urls WHERE host = 'd'");
    const counts = await db.all(`SELECT cycle, outcome, reason, has_content, sum(latest) AS latest, sum(past) AS past
      FROM counts GROUP BY 1, 2, 3, 4 ORDER BY 1, 2`);
    expect(counts.map(Object.values)).toEqual([
      [1, 'queued', '', 0, 1, 0],
      [1, 'stored', '', 1, 1, 1],
      [2, 'failed', 'status', 1, 1, 0],
    ]);
    expect(await db.all('SELECT cycle, host, outcome, version FROM past_outcomes')).toEqual([
      { cycle: 1, host: 'a', outcome: 'stored', version: 1 },
    ]);
  });

  test('wake reaches a listener', async () => {
    const listener = vi.fn();
    db.onWake(listener);
    db.wake();
    await vi.waitFor(() => expect(listener).toHaveBeenCalled(), 10_000);
  });

  test('a closed database says so', async () => {
    await db.close();
    db.wake();
    await expect(db.get('SELECT 1')).rejects.toMatchObject({ code: 'closed' });
  });
}

describe('the database contract on SQLite', () => {
  const root = mkdtempSync(join(tmpdir(), 'treadlight-'));
  afterAll(() => rmSync(root, { recursive: true }));
  contract((name) => openSqlite(join(root, name), systemClock));
});

describeWith(['postgres'], 'the database contract on PostgreSQL', (servers) => {
  contract((schema) => openPostgres(servers.postgres.url, { schema, create: true }));
});
