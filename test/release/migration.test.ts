import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { postgresProgram } from '../../scripts/servers.mjs';
import { systemClock } from '../../src/core/clock.ts';
import { TreadlightError } from '../../src/core/errors.ts';
import { newIdentity } from '../../src/engine/worker/identity.ts';
import { openCrawl } from '../../src/index.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../src/store/drivers/sqlite/sqlite-database.ts';
import { decodeLinks } from '../../src/store/frontier/inbox-links.ts';
import { join as joinAsWorker } from '../../src/store/frontier/workers.ts';
import { formatOf, migrate } from '../../src/store/migrations/migrate.ts';
import { decodeEntries } from '../../src/store/past-outcomes.ts';
import { attemptUrlSql, foundOnSql, urlSql } from '../../src/store/short-urls.ts';
import { tablesIn } from '../../src/store/transfer/catalog.ts';
import { start, succeed } from '../cluster/commands.ts';
import { temporaryFolder } from '../support/crawl.ts';
import { describeOnCitus, describeWith } from '../support/servers.ts';
import { contentsOf } from './contents.mjs';
import { FIXTURES, restoreFolder, restoreSchema } from './fixture-stores.ts';

const canMount = spawnSync('unshare', ['--mount', 'mount', '-t', 'tmpfs', 'tmpfs', tmpdir()]).status === 0;

async function closedLater(opening) {
  const opened = await opening;
  onTestFinished(() => opened.close());
  return opened;
}

const connect = (store) =>
  closedLater(
    store.includes('://')
      ? openPostgres(store, { schema: 'treadlight', create: true })
      : openSqlite(store, systemClock),
  );

const script = (db, text) => db.transaction((tx) => tx.script(text));

/** Adds URLs of several shapes to a store of format 1, with attempts over some days, and `cycles` past outcomes each. */
async function enlarge(db, urls, cycles) {
  const numbers = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${urls})`;
  await script(
    db,
    `${numbers} INSERT INTO urls (host, key, url, kind, depth, found_on, weight, cycle, outcome, misses)
     SELECT 'h' || (i % 7) || '.test', 'k' || i,
       CASE i % 3 WHEN 0 THEN 'https://h' WHEN 1 THEN 'http://h' ELSE 'https://www.h' END || (i % 7) || '.test/é😀/' || i,
       'page', 1, CASE WHEN i % 4 > 0 THEN 'https://h' || (i % 7) || '.test/é😀/' END, 1 + i % 2, 3, 'failed', i % 5 FROM n;
     INSERT INTO attempts SELECT host, key, url || CASE WHEN misses = 0 THEN '?other' ELSE '' END, 3, 'w',
       1700000000000 + misses * CAST(86400000 AS BIGINT), 5, 0, NULL, 'timeout', 0 FROM urls WHERE cycle = 3;
     ${'UPDATE urls SET cycle = cycle + 1, fetched_at = 1700000000000 + cycle WHERE cycle >= 3;'.repeat(cycles)}`,
  );
}

const VIEWS = ['crawl_jobs', 'crawl_attempts', 'crawled_pages'];

/** Reads a table of format 2 with the columns and values of format 1. */
const AS_FORMAT_1 = {
  crawl: 'SELECT *, 1 AS format, stored_settings AS settings, is_accepting AS accepting FROM crawl',
  cycles: 'SELECT *, time_limit_ms AS deadline_ms FROM cycles',
  changes: 'SELECT *, feed_position AS position FROM changes',
  urls: `SELECT *, ${urlSql('u')} AS url, ${foundOnSql('u')} AS found_on, coalesce(weight, 1) AS weight,
    coalesce(strikes, 0) AS strikes, coalesce(misses, 0) AS misses FROM urls u`,
  attempts: `SELECT a.*, ${attemptUrlSql('a', 'u')} AS url, NULLIF(a.key, '') AS key, NULLIF(a.status, 0) AS status,
    NULLIF(a.error, '') AS error FROM attempts a LEFT JOIN urls u ON u.host = a.host AND u.key = a.key`,
};

const unpack = ({ host, key, entries }) =>
  decodeEntries(entries).map((past) => ({
    host,
    key,
    ...past,
    fetched_at: past.fetchedAt,
    redirect_to: past.redirectTo,
  }));

function withShortKeys(row) {
  const shorten = ([name, value]) => {
    if (typeof value !== 'string') return [name, value];
    if (name === 'chain') return [name, value.replace(/"([\w-]{15})[\w-]{7}"/g, '"$1"')];
    return [name, /(^|_)key$/.test(name) ? value.slice(0, 15) : value];
  };
  return Object.fromEntries(Object.entries(row).map(shorten));
}

/** Reads a store of format 1, and gives the check that a migration has kept every value of every table and view. */
async function expectationOf(db) {
  const tables = (await tablesIn(db)).filter((name) => !/_\d+$/.test(name));
  const lines = (rows, columns) => rows.map((row) => JSON.stringify(columns.map((name) => row[name]))).sort();
  const before = new Map();
  for (const name of [...tables, ...VIEWS])
    before.set(name, (await db.all(`SELECT * FROM ${name}`)).map(withShortKeys));
  return async (migrated) => {
    for (const [name, old] of before) {
      const rows = await migrated.all(AS_FORMAT_1[name] ?? `SELECT * FROM ${name}`);
      const columns = Object.keys(old[0] ?? {});
      expect(lines(name === 'past_outcomes' ? rows.flatMap(unpack) : rows, columns), name).toEqual(lines(old, columns));
    }
    expect((await tablesIn(migrated)).filter((name) => /^(format1_|transfer_)/.test(name))).toEqual([]);
  };
}

async function definitionsOf(store) {
  if (store.includes('://')) {
    const flags = ['--schema-only', '--schema=treadlight', '--exclude-table=treadlight.attempts_*[0-9]', store];
    return execFileSync(postgresProgram('pg_dump'), flags, { encoding: 'utf8' }).replace(/^\\(un)?restrict .*$/gm, '');
  }
  const rows = await (await connect(store)).all('SELECT name, sql FROM sqlite_master ORDER BY name');
  return rows.map(({ name, sql }) => `${name} ${sql?.replace(/--.*/g, '').replace(/\s+/g, ' ')}`);
}

/** `db`, whose transactions fail after the first `allowed`, when they have done all but commit. */
function failingAfter(db, allowed, error = new Error('stopped')) {
  let left = allowed;
  const transaction = (work) =>
    db.transaction(async (tx) => {
      const result = await work(tx);
      if (left-- === 0) throw error;
      return result;
    });
  return { ...db, transaction };
}

/** `oldStore` restores the fixture of format 1, and `emptyStore` gives a place with nothing in it. */
function migrationSuite({ oldStore, emptyStore }) {
  test('gives the tables, indexes and views of a fresh store', async () => {
    const fresh = await emptyStore();
    await migrate(await connect(fresh));
    const wanted = await definitionsOf(fresh);
    const store = oldStore();
    expect(await migrate(await connect(store))).toBe(true);
    expect(await definitionsOf(store)).toEqual(wanted);
  });

  test('keeps every value and makes rows small, though every transaction fails once', async () => {
    const store = oldStore();
    const old = await connect(store);
    await enlarge(old, 4, 30);
    await old.run('UPDATE cycles SET deadline_ms = 60000');
    const expectKept = await expectationOf(old);
    const db = await connect(store);
    await expect(migrate(failingAfter(db, 0))).rejects.toThrow('stopped');
    expect(await formatOf(db, '')).toBe(1);

    const notices = [];
    const options = { batchRows: 7, noticeEveryMs: 0, notify: (notice) => notices.push(notice) };
    let stops = 0;
    for (; (await migrate(failingAfter(db, 1), options).catch((error) => error.message)) === 'stopped'; stops++) {
      // The release that made it refuses any higher format.
      expect(await formatOf(db, '')).toBe(2);
    }
    expect(stops).toBeGreaterThan(25);
    await expectKept(await connect(store));
    expect(notices.filter(({ code }) => code === 'upgrade-progress').at(-1).message).toMatch(/100%, [\d,]+ of about/);
    expect(notices.at(-1).code).toBe('upgrade-finished');

    expect(
      await db.all("SELECT short_url, found_on_suffix, weight FROM urls WHERE key IN ('k3', 'k4') ORDER BY key"),
    ).toEqual([
      { short_url: 'S/é😀/3', found_on_suffix: 'é😀/', weight: 2 },
      { short_url: 'P/é😀/4', found_on_suffix: null, weight: null },
    ]);
    expect(await db.all("SELECT short_url FROM attempts WHERE key = 'k3'")).toEqual([{ short_url: '' }]);
    expect(await db.all("SELECT part FROM past_outcomes WHERE key = 'k3' ORDER BY part")).toEqual([
      { part: 0 },
      { part: 1 },
    ]);
  });

  test('shortens the keys of links that wait in the inbox', async () => {
    const store = oldStore();
    const old = await connect(store);
    const link = { host: 'h', url: 'http://h/', kind: 'page', depth: 1, foundOn: null, flags: 0, weight: 1, rank: 0 };
    const withKeys = (length) => ({
      ...link,
      key: 'a'.repeat(length),
      chain: { keys: ['b'.repeat(length)], newCookie: true },
    });
    await old.run("INSERT INTO inbox (host, cycle, urgent, links) VALUES ('h', 1, 0, ?)", [
      JSON.stringify([withKeys(22)]),
    ]);
    await migrate(old);
    const { links } = await (await connect(store)).get("SELECT links FROM inbox WHERE host = 'h'");
    expect(decodeLinks('h', links)).toEqual([withKeys(15)]);
  });

  test('gives out no id or cursor again', async () => {
    const store = oldStore();
    const old = await connect(store);
    const add = `INSERT INTO changes (host, key, change, version, cycle, at) VALUES ('h', 'k', 'added', 1, 1, 1) RETURNING id`;
    const { id } = await old.get(add);
    await old.run('DELETE FROM changes WHERE id = ?', [id]);
    await migrate(old);
    const db = await connect(store);
    expect(await db.get(add)).toEqual({ id: id + 1 });
    if (db.dialect === 'sqlite') return;
    expect(await db.get('SELECT position FROM feed_head')).toEqual(
      await db.get('SELECT max(feed_position) AS position FROM changes'),
    );
  });

  test('commands that are killed, and then two at once, end with every value', async () => {
    const store = oldStore();
    const old = await connect(store);
    await enlarge(old, 3000, 1);
    const expectKept = await expectationOf(old);
    const status = ['status', '--json', '--store', store];
    for (const waitMs of [0, 100, 200]) {
      const { child, done } = start(status);
      await Promise.race([once(child.stderr, 'readable'), done]);
      setTimeout(() => child.kill('SIGKILL'), waitMs);
      expect((await done).stderr).toMatch(waitMs === 0 ? /^Upgrading .* to format 2/ : /^(Upgrading|$)/);
    }
    const [first, second] = await Promise.all([succeed(status), succeed(status)]);
    expect(JSON.parse(first).outcomes).toEqual(JSON.parse(second).outcomes);
    await expectKept(await connect(store));
  });

  test('two that start together take turns', async () => {
    const store = oldStore();
    const expectKept = await expectationOf(await connect(store));
    await Promise.all([1, 2].map(async () => migrate(await connect(store), { batchRows: 3 })));
    await expectKept(await connect(store));
  });

  test('waits for the workers of the old release, but not for one that is dead', async () => {
    const store = oldStore();
    const db = await connect(store);
    await joinAsWorker(db, newIdentity(1));
    await expect(openCrawl({ store })).rejects.toThrow(
      `an older Treadlight is working on it (process ${process.pid} on`,
    );
    expect(await formatOf(db, '')).toBe(1);
    await db.run('UPDATE workers SET pid = ?', [spawnSync('true').pid]);
    await closedLater(openCrawl({ store }));
    expect(await formatOf(db, '')).toBe(2);
  });

  test('stops a process of the old release that has the store open, from its first transaction on', async () => {
    const store = oldStore();
    const old = await connect(store);
    // What that release runs before it archives or recrawls, commits, retries dead letters, and numbers the feed.
    const statements = [
      'SELECT settings FROM crawl',
      'SELECT revision FROM crawl LEFT JOIN cycles ON cycles.id = crawl.cycle AND crawl.accepting = 1',
      'UPDATE cycles SET deadline_at = NOW_MS + deadline_ms WHERE id = 0 RETURNING id',
      'SELECT id FROM changes WHERE position IS NULL',
    ];
    for (const statement of statements) await old.all(statement);
    await expect(migrate(failingAfter(await connect(store), 1))).rejects.toThrow('stopped');
    for (const statement of statements) await expect(old.all(statement), statement).rejects.toThrow('column');
  });

  test("keeps a user's tables, views on our views, and indexes on bodies", async () => {
    const store = oldStore();
    const old = await connect(store);
    await script(
      old,
      `CREATE VIEW mine AS SELECT p.url, p.content_hash, a.status FROM crawled_pages p JOIN crawl_attempts a ON a.url = p.url;
       CREATE TABLE notes AS SELECT 'mine' AS note; CREATE INDEX by_time ON bodies (stored_at)`,
    );
    const query = 'SELECT * FROM mine, notes ORDER BY 1, 3';
    const rows = await old.all(query);
    expect(rows.length).toBeGreaterThan(0);
    await migrate(old);
    const db = await connect(store);
    expect(await db.all(query)).toEqual(rows);
    await script(db, 'DROP INDEX by_time');
  });
}

describe('the migration of a folder of format 1', () => {
  migrationSuite({ oldStore: () => restoreFolder('format-1'), emptyStore: temporaryFolder });

  test('leaves the views indexed for a join by URL, and for one host', async () => {
    const store = restoreFolder('format-1');
    await migrate(await connect(store));
    const db = await connect(store);
    const planOf = async (query) => (await db.all(`EXPLAIN QUERY PLAN ${query}`)).map(({ detail }) => detail).join();
    expect(await planOf('SELECT title, a.status FROM crawled_pages JOIN crawl_attempts a USING (url)')).toContain(
      'INDEX (url=?)',
    );
    expect(await planOf("SELECT * FROM crawl_attempts WHERE host = 'h'")).toContain('attempts_by_host (host=?)');
  });
});

describeWith(['postgres'], 'the migration of a PostgreSQL store of format 1', (servers) => {
  function oldStore() {
    restoreSchema('format-1', servers.postgres.url);
    return servers.postgres.url;
  }
  async function emptyStore() {
    await servers.postgres.sql('DROP SCHEMA IF EXISTS treadlight CASCADE');
    return servers.postgres.url;
  }
  migrationSuite({ oldStore, emptyStore });

  test('keeps owners and grants, leaves unchanged tables in place, and works under a publication', async () => {
    const db = await connect(oldStore());
    const relations = [...(await tablesIn(db)), ...VIEWS];
    await script(
      db,
      `CREATE ROLE crawler; CREATE ROLE reader; CREATE ROLE "An analyst"; ALTER SCHEMA treadlight OWNER TO crawler;
       ${relations.map((name) => `ALTER TABLE ${name} OWNER TO crawler;`).join('')}
       ${['count_added', 'count_deleted', 'count_changed', 'keep_past_outcome'].map((name) => `ALTER FUNCTION ${name} OWNER TO crawler;`).join('')}
       GRANT SELECT ON ALL TABLES IN SCHEMA treadlight TO reader;
       GRANT SELECT ON crawled_pages, versions TO "An analyst" WITH GRANT OPTION;
       GRANT SELECT (title, url) ON urls TO "An analyst"; CREATE PUBLICATION everything FOR ALL TABLES;
       ALTER TABLE urls ENABLE ROW LEVEL SECURITY; ALTER VIEW crawled_pages SET (security_barrier = true)`,
    );
    onTestFinished(() => servers.postgres.sql('DROP PUBLICATION everything'));
    const files =
      "SELECT pg_relation_filenode('bodies') AS a, pg_relation_filenode('near_keys') AS b, pg_relation_filenode('search_pages') AS c";
    const before = await db.get(files);
    await migrate(db);
    expect(await db.get(files)).toEqual(before);
    const which = async (condition) =>
      (
        await db.all(`SELECT relname FROM pg_class WHERE relnamespace = 'treadlight'::regnamespace
          AND relkind IN ('r', 'p', 'v') AND relname !~ '^attempts_.*\\d$' AND ${condition} ORDER BY 1`)
      ).map(({ relname }) => relname);
    expect(await which("(relrowsecurity OR 'security_barrier=true' = ANY (reloptions))")).toEqual([
      'crawled_pages',
      'urls',
    ]);
    expect(await which("relowner <> 'crawler'::regrole")).toEqual([]);
    expect(await which("NOT has_table_privilege('reader', oid, 'SELECT')")).toEqual([]);
    expect(await which("has_table_privilege('An analyst', oid, 'SELECT WITH GRANT OPTION')")).toEqual([
      'crawled_pages',
      'versions',
    ]);
    expect(await which("has_any_column_privilege('An analyst', oid, 'SELECT')")).toEqual([
      'crawled_pages',
      'urls',
      'versions',
    ]);
  });

  test("moves every row, whatever a user's indexes and row policies", async () => {
    const db = await connect(oldStore());
    await enlarge(db, 30, 0);
    const expectKept = await expectationOf(db);
    const relations = [...(await tablesIn(db)), ...VIEWS];
    await script(
      db,
      `CREATE ROLE keeper; ALTER SCHEMA treadlight OWNER TO keeper;
       ${relations.map((name) => `ALTER TABLE ${name} OWNER TO keeper;`).join('')}
       ${['count_added', 'count_deleted', 'count_changed', 'keep_past_outcome'].map((name) => `ALTER FUNCTION ${name} OWNER TO keeper;`).join('')}
       CREATE INDEX ON attempts ((status / 100));
       DROP INDEX attempts_by_host; CREATE INDEX attempts_by_host ON attempts (host, started_at);
       ALTER TABLE versions ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
       CREATE POLICY removals ON versions USING (ended_by = 'removed')`,
    );
    await migrate(db, { batchRows: 3 });
    await expectKept(await connect(servers.postgres.url));
  });

  test('tells a role that may only read who can upgrade, and changes nothing', async () => {
    const db = await connect(oldStore());
    await script(
      db,
      `CREATE ROLE visitor LOGIN; GRANT USAGE ON SCHEMA treadlight TO visitor;
       GRANT SELECT ON ALL TABLES IN SCHEMA treadlight TO visitor`,
    );
    await expect(openCrawl({ store: servers.postgres.url.replace('postgres@', 'visitor@') })).rejects.toThrow(
      'needs an upgrade, which only its owner can make. Run "status" once as "postgres"',
    );
    expect(await formatOf(db, '')).toBe(1);
  });

  test('puts old attempts into the partitions of their weeks', async () => {
    const db = await connect(oldStore());
    await enlarge(db, 10, 0);
    await migrate(db);
    expect(await db.all("SELECT DISTINCT tableoid::regclass::text AS name FROM attempts WHERE worker = 'w'")).toEqual([
      { name: 'attempts_2023_11_13' },
    ]);
  });

  test('names the views that depend on a table that it replaces, and changes nothing', async () => {
    const db = await connect(oldStore());
    await script(db, 'CREATE VIEW direct AS SELECT url FROM urls');
    await expect(migrate(db)).rejects.toThrow('these depend on: view direct. Drop them');
    expect(await formatOf(db, '')).toBe(1);
  });

  test('says how to go on when the disk is full', async () => {
    const db = await connect(oldStore());
    const full = failingAfter(db, 3, new TreadlightError('storage-full', ''));
    await expect(migrate(full)).rejects.toThrow(/^No room to upgrade .* goes on where it stopped/);
    expect(await migrate(db)).toBe(true);
  });
});

describeOnCitus('a store of format 1 on Citus', (cluster) => {
  test('migrates, and stays undistributed', async () => {
    restoreSchema('format-1', cluster.url);
    const expectKept = await expectationOf(await connect(cluster.url));
    await succeed(['status', '--store', cluster.url]);
    const db = await connect(cluster.url);
    expect(db.isDistributed).toBe(false);
    await expectKept(db);
    await script(db, 'DROP SCHEMA treadlight CASCADE');
  });
});

describe.skipIf(!canMount)('a folder of format 1 on a mount of its own (this needs root on Linux)', () => {
  function mount(...args) {
    const folder = temporaryFolder();
    execFileSync('mount', [...args, folder]);
    onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
    return folder;
  }

  test('goes on after each full disk, and needs less room than its database takes', async () => {
    const made = restoreFolder('format-1');
    const old = await openSqlite(made, systemClock);
    await enlarge(old, 20_000, 1);
    const expectKept = await expectationOf(old);
    await old.close();
    const store = mount('-t', 'tmpfs', '-o', 'size=32m', 'tmpfs');
    execFileSync('cp', ['-r', `${made}/.`, store]);
    const size = statSync(join(store, 'crawl.db')).size;
    const fillers = [];
    expect(() => {
      for (;;) appendFileSync(join(store, `filler${fillers.push(0)}`), Buffer.alloc(1 << 19));
    }).toThrow(/ENOSPC/);
    let freed = 0;
    for (; ; freed++) {
      const crawl = await openCrawl({ store }).catch((error) => error);
      if (!(crawl instanceof Error)) {
        await crawl.close();
        break;
      }
      expect(crawl).toMatchObject({ code: 'storage-full', message: expect.stringContaining('No room to upgrade') });
      rmSync(join(store, `filler${fillers.length - freed}`), { force: true });
    }
    expect(freed).toBeGreaterThan(2);
    expect(freed << 19).toBeLessThan(size);
    await expectKept(await connect(store));
  });

  test('that is read-only is read through a temporary copy, which takes no writes', async () => {
    const store = mount('--bind', '-o', 'ro', restoreFolder('format-1'));
    const [backup, temporary] = [temporaryFolder(), temporaryFolder()];
    vi.stubEnv('TMPDIR', temporary);
    onTestFinished(() => void vi.unstubAllEnvs());
    const codes = [];
    const crawl = await closedLater(openCrawl({ store, onNotice: ({ code }) => codes.push(code) }));
    const expected = JSON.parse(readFileSync(join(FIXTURES, 'format-1/sqlite.json'), 'utf8'));
    expect(codes.filter((code) => code !== 'upgrade-progress')).toEqual(['upgrade-temporary']);
    expect((await crawl.status()).outcomes).toEqual(expected.outcomes);
    expect((await crawl.search('lichen')).map(({ url }) => url).sort()).toEqual(expected.found);
    expect(await crawl.verify()).toMatchObject({ ok: true });
    await expect(crawl.pause()).rejects.toThrow(`${store} is on a read-only file system`);
    await crawl.backup(backup);
    await crawl.close();
    expect(readdirSync(temporary)).toEqual([]);
    expect(await contentsOf(await closedLater(openCrawl({ store: backup })))).toMatchObject(expected);
  });
});
