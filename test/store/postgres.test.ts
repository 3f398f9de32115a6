import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startPostgres } from '../../scripts/servers.mjs';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { readTarget } from '../../src/store/drivers/postgres/target.ts';
import { frontierOf } from '../../src/store/frontier/frontier.ts';
import { lockWorker } from '../../src/store/frontier/workers.ts';
import { formatOf, migrate } from '../../src/store/migrations/migrate.ts';
import { startRelay } from '../cluster/relay.ts';
import { describeIfInstalled, describeWith } from '../support/servers.ts';

async function open(url, schema = 'public', create = true) {
  const db = await openPostgres(url, { schema, create });
  onTestFinished(() => db.close());
  return db;
}

const failureOf = (promise) =>
  promise.then(
    () => null,
    (error) => error,
  );

test('a URL may name several hosts, and its label has no password', () => {
  const target = readTarget('postgresql://me:p%2Fa@ss@one:5433,[::1],%2Frun%2Fpg/my%20db?sslmode=disable', 's');
  expect(target).toMatchObject({ user: 'me', password: 'p/a@ss', database: 'my db', transports: [false] });
  expect(target.servers.map(({ host }) => host)).toEqual(['one', '::1', '/run/pg']);
  expect(target.label).not.toContain('a@ss');
});

test.each([
  'postgres://me:hunter2/x@db/crawl',
  'postgres://me:12/hunter2@db/crawl',
  'postgres://me:hunter2%@db/crawl',
  'postgres://me:hunter2/crawl',
  'postgres://me:hunter2@db:99999/crawl',
  'postgres://me:hunter2@db/crawl?sslmode=verify-ca',
  'postgres://me:hunter2@db/crawl?sslrootcert=missing.pem',
])('%s is refused without showing the password', (url) => {
  expect(() => readTarget(url, 's')).toThrow(
    expect.objectContaining({ code: 'invalid-setting', message: expect.not.stringContaining('hunter2') }),
  );
});

test.each(['', 'pg_catalog', '$user', 'é'.repeat(32), 'a\0b'])('the schema name %j is refused', (schema) => {
  expect(() => readTarget('postgres://me@db/crawl', schema)).toThrow(/--schema/);
});

describeWith(['postgres'], 'the PostgreSQL driver', (servers) => {
  test('any schema name stays text, and nothing is created unasked', async () => {
    const schema = `A "b"; 'c', ? $1 é`;
    const absent = await open(servers.postgres.url, schema, false);
    expect(await formatOf(absent, '')).toBe(0);
    await expect(migrate(absent)).rejects.toMatchObject({ code: 'store-missing' });
    const db = await open(servers.postgres.url, schema);
    await migrate(db);
    expect(await db.all("SELECT schemaname FROM pg_tables WHERE tablename = 'crawl'")).toContainEqual({
      schemaname: schema,
    });
    expect(await db.get('SELECT ?::text AS text', ['a\0b'])).toEqual({ text: 'a\ufffdb' });
  });

  test('a missing database, a wrong password and a closed port each name a remedy', async () => {
    const { url, port, directory, sql } = servers.postgres;
    await sql("CREATE USER guarded PASSWORD 'right'");
    const rules = 'host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n';
    writeFileSync(join(directory, 'data', 'pg_hba.conf'), rules);
    await sql('SELECT pg_reload_conf()');
    const as = (login) => `postgres://${login}@127.0.0.1:${port}/postgres`;
    const relay = await startRelay(port);
    await relay.stop();
    for (const [given, code, remedy] of [
      [`${url}_absent`, 'store-unusable', /createdb/],
      [as('guarded:hunter2'), 'store-unusable', /PGPASSWORD/],
      [as('guarded'), 'store-unusable', /PGPASSWORD/],
      [as('guarded:right'), 'store-unusable', /Grant/],
      [`${url}?sslmode=require`, 'store-unusable', /sslmode/],
      [`postgres://me:hunter2@127.0.0.1:${relay.port}/x`, 'store-unavailable', /is running/],
    ]) {
      const error = await failureOf(open(given, 'new'));
      expect(error).toMatchObject({ code, message: expect.stringMatching(remedy) });
      expect(error.message).not.toContain('hunter2');
    }
  });

  test('plans made for empty tables stay right when the tables have grown', async () => {
    const db = await open(servers.postgres.url, 'grown');
    await migrate(db);
    await db.run('VACUUM ANALYZE hosts');
    const claim = `UPDATE hosts SET due_at = NULL WHERE crashes NOT IN (SELECT 1) AND host IN (
      SELECT host FROM hosts WHERE due_at <= (SELECT NOW_MS) ORDER BY due_at LIMIT ? FOR UPDATE SKIP LOCKED)`;
    const mark = {
      columns: { host: 'text' },
      sql: 'UPDATE hosts SET shells = 1 FROM rows r WHERE hosts.host = r.host',
    };
    const rows = Array.from({ length: 1000 }, (_, i) => ({ host: `${i}` }));
    await db.run(claim, [3]);
    await db.bulk(mark, rows);
    await db.run('INSERT INTO hosts (host, due_at) SELECT n, n FROM generate_series(1, 5000) n');
    expect(await db.run(claim, [3])).toBe(3);
    const rowsRead = () =>
      db.transaction(async (tx) => {
        const read = async () =>
          (await tx.get("SELECT pg_stat_get_xact_tuples_returned('hosts_pkey'::regclass) AS n")).n;
        const before = await read();
        await tx.bulk(mark, rows);
        return (await read()) - before;
      });
    await vi.waitUntil(async () => (await rowsRead()) <= 3 * rows.length, 20_000);
  });

  test('a full disk is storage-full', async () => {
    const db = await open(servers.postgres.url);
    await expect(db.run('DO $$ BEGIN RAISE disk_full; END $$')).rejects.toMatchObject({ code: 'storage-full' });
  });

  test('a deadlock is retried, and locks belong to their schema', async () => {
    const [db, other] = [await open(servers.postgres.url), await open(servers.postgres.url, 'other')];
    let holding = 0;
    const cross = (first, second) =>
      db.transaction(async (tx) => {
        await tx.lock(first, 'exclusive');
        await other.transaction((elsewhere) => elsewhere.lock(first, 'exclusive'));
        holding++;
        await vi.waitUntil(() => holding >= 2, 10_000);
        await tx.lock(second, 'exclusive');
      });
    await Promise.all([cross('a', 'b'), cross('b', 'a')]);
    expect(holding).toBe(3);
  });

  test("a worker's long commit lets its heartbeat pass, and holds off its takeover", async () => {
    const db = await open(servers.postgres.url, 'long_commit');
    await migrate(db);
    const { workers } = frontierOf(db);
    const removal = { onlyIfExpired: false, crashed: true, delayMs: 0 };
    await workers.join({ id: 'w', name: 'n', machine: 'm', pid: 1, processStart: null, concurrency: 1 });
    await db.transaction(async (tx) => {
      await lockWorker(tx, 'w');
      expect(await workers.heartbeat('w', { hosts: 0, fetched: 0, rate: 0 })).toBe(true);
      expect(await workers.remove('w', removal)).toBe(false);
    });
    expect(await workers.remove('w', removal)).toBe(true);
  });

  test('a lease is renewed while every other connection waits', async () => {
    const db = await open(servers.postgres.url, 'busy');
    await migrate(db);
    let waiting = [];
    await db.transaction(async (tx) => {
      await tx.lock('gate', 'exclusive');
      waiting = Array.from({ length: 20 }, () => db.transaction((each) => each.lock('gate', 'shared')));
      expect(await db.run('UPDATE workers SET expires_at = NOW_MS WHERE id = ?', ['w'])).toBe(0);
    });
    await Promise.all(waiting);
  });

  test('a silent connection fails, while a long statement goes on', async () => {
    const relay = await startRelay(servers.postgres.port);
    onTestFinished(relay.stop);
    const silenced = await open(`postgres://postgres@127.0.0.1:${relay.port}/postgres`);
    const patient = await open(servers.postgres.url);
    const gate = await open(servers.postgres.url);
    let long = null;
    await gate.transaction(async (tx) => {
      await tx.lock('gate', 'exclusive');
      await tx.script('SET LOCAL idle_in_transaction_session_timeout = 0');
      long = patient.transaction((each) => each.lock('gate', 'shared').then(() => 'done'));
      await tx.script('SELECT pg_sleep(0.5)');
      relay.silence();
      await expect(silenced.get('SELECT 1')).rejects.toMatchObject({ code: 'store-unavailable' });
    });
    expect(await long).toBe('done');
    expect(await silenced.get('SELECT 1 AS one')).toEqual({ one: 1 });
  });
});

describeIfInstalled(['postgres'], 'PostgreSQL with TLS and a standby', () => {
  test('sslmode means what it does to libpq, and connections and hints follow the primary', async () => {
    const primary = await startPostgres({ tls: true, settings: { fsync: 'off' } });
    onTestFinished(primary.stop);
    const standby = await primary.startStandby();
    const usesTls = async (query) => {
      const db = await open(`${primary.url}?${query}`);
      return (await db.get('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')).ssl;
    };
    for (const query of ['', 'sslmode=require', `sslmode=verify-full&sslrootcert=${primary.caFile}`]) {
      expect(await usesTls(query)).toBe(true);
    }
    expect(await usesTls('sslmode=disable')).toBe(false);
    for (const query of ['sslmode=verify-full', `sslmode=require&sslrootcert=${standby.caFile}`]) {
      await expect(usesTls(query)).rejects.toMatchObject({ code: 'store-unusable' });
    }

    const url = `postgres://postgres@127.0.0.1:${standby.port},127.0.0.1:${primary.port}/postgres`;
    const [db, listening] = [await open(url), await open(url)];
    const woken = vi.fn();
    listening.onWake(woken);
    await vi.waitUntil(() => woken.mock.calls.length === 1, 10_000);
    await db.run('CREATE TABLE kept AS SELECT 7 AS n');
    await primary.kill();
    await expect(db.get('SELECT n FROM kept')).rejects.toMatchObject({ code: 'store-unavailable' });
    await standby.promote();
    expect(await db.get('SELECT n FROM kept')).toEqual({ n: 7 });
    await vi.waitUntil(() => woken.mock.calls.length === 2, 10_000);
    db.wake();
    await vi.waitUntil(() => woken.mock.calls.length === 3, 10_000);
  });
});
