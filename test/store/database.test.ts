import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { requestRefilter } from '../../src/store/control/control.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../src/store/drivers/sqlite/sqlite-database.ts';
import { CountChanges } from '../../src/store/frontier/counts.ts';
import { frontierOf } from '../../src/store/frontier/frontier.ts';
import { writeRobots } from '../../src/store/frontier/robots.ts';
import { LAST_VISIT, urlUpdate } from '../../src/store/frontier/update-urls.ts';
import { formatOf, migrate } from '../../src/store/migrations/migrate.ts';
import { decodeEntries } from '../../src/store/past-outcomes.ts';
import { FORMAT } from '../../src/store/schema/create-tables.ts';
import { describeOnCitus, describeWith } from '../support/servers.ts';

const ADD_URLS = {
  columns: { host: 'text', key: 'text', foundOn: 'text', weight: 'double precision', place: 'bigint' },
  sql: `INSERT INTO urls (host, key, short_url, kind, depth, cycle, outcome, found_on_suffix, weight, place)
    SELECT r.host, r.key, r.key, 'page', 0, 1, 'queued', r.foundOn, r.weight, r.place FROM rows r
    WHERE true ON CONFLICT DO NOTHING RETURNING key`,
};

const HASH = '005c'.repeat(16);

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
    await Promise.all(together.map((each) => migrate(each)));
    expect(await together[0].all('SELECT format FROM crawl')).toEqual([{ format: FORMAT }]);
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
    const select = `SELECT depth, found_on_suffix AS found_on, urls.weight, urls.place FROM rows r, urls ${where}`;
    const selected = await db.bulk({ columns, sql: select }, rows);
    expect(selected.sort((a, b) => a.depth - b.depth)).toEqual([
      { depth: 0, found_on: '"\\{é}', weight: 0.25, place: -(2 ** 50) },
      { depth: 7, found_on: null, weight: null, place: null },
    ]);
  });

  test('a plain insert keeps every value, whichever of them its rows share', async () => {
    const plain = { ...ADD_URLS, sql: ADD_URLS.sql.replace(/WHERE true.*/, '') };
    const rows = Array.from({ length: 203 }, (_, n) => ({
      host: n < 70 ? 'a' : `host${n % 3}`,
      key: `key${String(n).padStart(3, '0')}`,
      foundOn: n === 40 ? undefined : n < 128 ? "it's r.key?" : null,
      weight: n >= 96 && n < 160 ? n / 4 : 0.5,
      place: n % 64 === 63 ? null : 2 ** 40 + (n >> 5),
    }));
    await db.bulk(plain, rows);
    const stored = await db.all('SELECT host, key, found_on_suffix AS "foundOn", weight, place FROM urls ORDER BY key');
    expect(stored).toEqual(rows.map((row) => ({ ...row, foundOn: row.foundOn ?? null })));
  });

  test('upserts, updates and selects of many rows give each its own values and result', async () => {
    const rows = Array.from({ length: 150 }, (_, n) => ({ host: `host${n % 3}`, key: `key${n}`, weight: n / 4, n }));
    const sorted = (found) => found.map((row) => Object.values(row).join()).sort();
    const [even, odd] = [0, 1].map((rest) => rows.filter(({ n }) => n % 2 === rest));
    await db.bulk(ADD_URLS, even);
    expect(sorted(await db.bulk(ADD_URLS, rows))).toEqual(odd.map(({ key }) => key).sort());
    const columns = { host: 'text', key: 'text', n: 'bigint' };
    const where = 'WHERE urls.host = r.host AND urls.key = r.key';
    const update = `UPDATE urls SET depth = r.n FROM rows r ${where} AND r.n > 9 RETURNING urls.key, urls.depth`;
    const updated = odd.filter(({ n }) => n > 9).map(({ key, n }) => [key, n]);
    expect(sorted(await db.bulk({ columns, sql: update }, odd))).toEqual(sorted(updated));
    const select = 'SELECT r.n AS n, u.depth, u.weight FROM rows r, urls u WHERE u.host = r.host AND u.key = r.key';
    const found = await db.bulk({ columns, sql: select }, [{ host: 'host0', key: 'missing', n: -1 }, ...rows]);
    expect(found.sort((a, b) => a.n - b.n)).toEqual(
      rows.map(({ n, weight }) => ({ n, depth: n % 2 === 1 && n > 9 ? n : 0, weight })),
    );
  });

  test('a bulk statement that fails at one of many rows leaves none', async () => {
    const plain = { ...ADD_URLS, sql: ADD_URLS.sql.replace(/WHERE true.*/, '') };
    const rows = Array.from({ length: 100 }, (_, n) => ({ host: 'a', key: `key${n % 50}` }));
    await expect(db.bulk(plain, rows)).rejects.toThrow(/unique/i);
    expect(await db.all('SELECT key FROM urls')).toEqual([]);
  });

  test('a bulk statement finds the rows of any host name', async () => {
    const rows = ["it's", '"\\', '{a,b}', 'NULL', '$& $1 ?', ' é😀 ', 'NOW_MS', ''].map((host) => ({
      host,
      key: host,
    }));
    await db.bulk(ADD_URLS, rows);
    const sql = 'SELECT u.key FROM rows r, urls u WHERE u.host = r.host';
    const found = await db.bulk({ columns: { host: 'text' }, sql }, rows);
    expect(found.map(({ key }) => key).sort()).toEqual(rows.map(({ key }) => key).sort());
  });

  test('bytes and hashes survive', async () => {
    const row = { hash: HASH, sketch: Buffer.from([0, 255, 92, 0]) };
    const sql = `INSERT INTO contents (hash, file, start, length, sketch)
      SELECT r.hash, 'f', 0, 0, r.sketch FROM rows r`;
    await db.bulk({ columns: { hash: 'hash', sketch: 'bytea' }, sql }, [row]);
    const select = 'SELECT hash, sketch FROM contents WHERE sketch = ? AND hash = HASH(?)';
    expect(await db.all(select, [row.sketch, row.hash])).toEqual([row]);
  });

  test('a transaction that throws leaves nothing', async () => {
    const failing = db.transaction(async (tx) => {
      await tx.run("INSERT INTO budgets VALUES ('b', 1)");
      await tx.run("INSERT INTO budgets VALUES ('b', 2)");
    });
    await expect(failing).rejects.toThrow(/unique/i);
    expect(await used()).toBeUndefined();
  });

  test('a long upsert keeps any text as it is, and robots.txt files that are read together stay apart', async () => {
    const texts = ["it's", 'back\\slash', "'); --", '$1', '?', 'NOW_MS', 'NULL', '', '日本'];
    const files = Array.from({ length: 250 }, (_, i) => ({
      origin: `http://site${i}.test`,
      host: texts[i % texts.length],
      status: 200,
      rules: { note: texts[i % texts.length] },
      fetchedAt: i,
      cycle: 1,
    }));
    await db.transaction((tx) => writeRobots(tx, files));
    const origins = [...files.map(({ origin }) => origin), 'http://unknown.test', files[0].origin];
    expect(await Promise.all(origins.map(frontierOf(db).rules.robots))).toEqual([...files, null, files[0]]);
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

  test('an update of URLs keeps the counts and the past outcomes', async () => {
    const [a, b, c] = ['a', 'b', 'c'].map((host) => ({ host, key: host, hash: HASH }));
    const store = urlUpdate({
      columns: { hash: 'hash' },
      set: "outcome = 'stored', content_hash = r.hash, version = 1",
    });
    const fail = urlUpdate({ set: "cycle = 2, outcome = 'failed', reason = 'status'", returning: LAST_VISIT });
    await db.transaction(async (tx) => {
      await tx.bulk(ADD_URLS, [a, b, c]);
      const added = new CountChanges();
      added.add({ cycle: 1, outcome: 'queued', reason: null, hasContent: 0 }, 3);
      await added.write(tx);
      await store(tx, [a, b]);
      await fail(tx, [a]);
    });
    const counts = await db.all(`SELECT cycle, outcome, reason, has_content, sum(latest) AS latest, sum(past) AS past
      FROM counts GROUP BY 1, 2, 3, 4 ORDER BY 1, 2`);
    expect(counts.map(Object.values)).toEqual([
      [1, 'queued', '', 0, 1, 0],
      [1, 'stored', '', 1, 1, 1],
      [2, 'failed', 'status', 1, 1, 0],
    ]);
    const past = await db.all('SELECT host, entries FROM past_outcomes');
    expect(past.map(({ host, entries }) => [host, decodeEntries(entries)])).toMatchObject([
      ['a', [{ cycle: 1, outcome: 'stored', version: 1 }]],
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

describeOnCitus('the database contract on Citus', (cluster) => {
  contract((name) => openPostgres(cluster.url, { schema: `contract_${name}`, create: true }));
});
