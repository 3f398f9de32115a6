import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startPgbouncer } from '../../scripts/servers.mjs';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { migrate } from '../../src/store/migrations/migrate.ts';
import { expectWhole, seedFlags, start, succeed, until } from '../cluster/commands.ts';
import { startRelay } from '../cluster/relay.ts';
import { startSites } from '../cluster/sites.ts';
import { describeIfInstalled, describeWith } from '../support/servers.ts';

async function open(url, schema = 'public') {
  const db = await openPostgres(url, { schema, create: true });
  onTestFinished(() => db.close());
  return db;
}

async function otherProgram(url) {
  const client = new pg.Client({ connectionString: url, application_name: 'other' });
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

describeIfInstalled(['pgbouncer'], 'roles and poolers', () => {
  describeWith(['postgres'], 'before PostgreSQL', (servers) => {
    async function pooler(settings) {
      const started = await startPgbouncer({ postgres: servers.postgres, settings });
      onTestFinished(started.stop);
      return started;
    }

    test('in transaction mode, crawls share one session with another program and leave nothing in it', async () => {
      const { url } = await pooler({ pool_mode: 'transaction', default_pool_size: 1 });
      const other = await otherProgram(url);
      const session = async () =>
        (
          await other.query(`SELECT name, setting FROM pg_settings WHERE name NOT LIKE 'plpgsql.%'
            UNION ALL SELECT name, statement FROM pg_prepared_statements
            UNION ALL SELECT 'listens', pg_listening_channels() ORDER BY 1`)
        ).rows;
      const before = await session();
      for (const schema of ['one', `T"wo'; $1`]) {
        const db = await open(url, schema);
        db.onWake(() => {});
        await migrate(db);
        await db.run('INSERT INTO hosts (host) VALUES (?)', [schema]);
        await expect(db.run('INSERT INTO hosts (host) VALUES (?)', [schema])).rejects.toThrow(/duplicate/);
        await db.run('VACUUM (SKIP_LOCKED) bodies');
        db.wake();
        expect(await db.all("SELECT host, current_setting('enable_seqscan') AS scans FROM hosts")).toEqual([
          { host: schema, scans: 'off' },
        ]);
      }
      expect(await session()).toEqual(before);
    });

    test('with pool_mode=session, statements are prepared and hints arrive', async () => {
      const db = await open(`${(await pooler()).url}?pool_mode=session`);
      expect((await db.get('SELECT count(*) AS n FROM pg_prepared_statements')).n).toBeGreaterThan(0);
      const woken = vi.fn();
      db.onWake(woken);
      await until(() => woken.mock.calls.length === 1);
      db.wake();
      await until(() => woken.mock.calls.length === 2);
    });

    test('what a pooler refuses for good is no outage', async () => {
      const { url } = await pooler({ auth_type: 'md5' });
      const as = (login) => url.replace('postgres@', `${login}@`);
      for (const [given, remedy] of [
        [as('postgres:wrong'), /PGPASSWORD/],
        [as('nobody:wrong'), /PGPASSWORD/],
        [`${as('postgres:throwaway')}_absent`, /database/],
        [`${as('postgres:throwaway')}?options=-cwork_mem%3D8MB`, /Remove options/],
        [(await pooler({ pool_mode: 'statement' })).url, /pool_mode/],
      ]) {
        await expect(open(given)).rejects.toMatchObject({
          code: 'store-unusable',
          message: expect.stringMatching(remedy),
        });
      }
    });

    test('the limits of a role are lifted, and one in the URL is kept and named', async () => {
      const { url, sql } = servers.postgres;
      const limits = { statement_timeout: '1min', lock_timeout: '1min', idle_session_timeout: '1h' };
      const given = { ...limits, default_transaction_isolation: 'serializable' };
      await sql('CREATE DATABASE limited');
      for (const [name, value] of Object.entries(given)) await sql(`ALTER DATABASE limited SET ${name} = '${value}'`);
      for (const base of [url, (await pooler({ pool_mode: 'transaction' })).url]) {
        const db = await open(base.replace(/postgres$/, 'limited'));
        const setting = async (name) => (await db.get('SELECT current_setting(?) AS value', [name])).value;
        for (const name of Object.keys(limits)) expect(await setting(name)).toBe('0');
        expect(await setting('transaction_isolation')).toBe('read committed');
      }
      const hasty = await open(`${url}?options=-cstatement_timeout%3D500`);
      await expect(hasty.get('SELECT pg_sleep(60)')).rejects.toMatchObject({
        code: 'store-unusable',
        message: expect.stringContaining('statement timeout'),
      });
    });

    test('long statements go on under SET role and in a full pooler, while a silent connection fails', async () => {
      const { url, sql } = servers.postgres;
      await sql('CREATE ROLE owner; CREATE USER member IN ROLE owner; ALTER ROLE member SET role = owner');
      const quick = async (settings) => open(`${(await pooler(settings)).url}?connect_timeout=1&sslmode=disable`);
      const relay = await startRelay((await pooler({ pool_mode: 'transaction' })).port);
      onTestFinished(relay.stop);
      const silenced = await open(`postgres://postgres@127.0.0.1:${relay.port}/postgres`);
      const roomy = await quick({ pool_mode: 'transaction' });
      const full = await quick({ pool_mode: 'transaction', default_pool_size: 1 });
      const queued = await quick({ pool_mode: 'transaction', default_pool_size: 1 });
      await Promise.all([queued.get('SELECT 1'), queued.get('SELECT 1')]);
      const patient = [
        await open(url.replace('postgres@', 'member@')),
        await quick({ default_pool_size: 1 }),
        await quick({ max_client_conn: 1 }),
        full,
        queued,
        queued,
      ];
      await sql('CREATE TABLE gate (); GRANT SELECT ON gate TO owner');
      const gate = await otherProgram(url);
      await gate.query('BEGIN; LOCK gate');
      const long = Promise.all([...patient.map((db) => db.all('SELECT FROM gate')), roomy.run('VACUUM gate')]);
      long.catch(() => {});
      await gate.query('SELECT pg_sleep(3.5)');
      relay.silence();
      await expect(silenced.get('SELECT 1')).rejects.toMatchObject({ code: 'store-unavailable' });
      await gate.query('COMMIT');
      expect(await long).toEqual([...patient.map(() => []), 0]);
    });

    test('crawls in both modes outlive a restart of PostgreSQL', async () => {
      const { postgres } = servers;
      const crawls = [];
      for (const mode of ['session', 'transaction']) {
        const { url } = await pooler({ pool_mode: mode, server_login_retry: 1 });
        const store = ['--store', url, '--schema', mode];
        const sites = await startSites({ hosts: 2, delayMs: 50 });
        onTestFinished(sites.stop);
        await succeed(['seed', ...store, ...seedFlags(sites, 50)]);
        crawls.push({ store, sites, worker: start(['work', ...store, '--until-done']) });
      }
      const visited = (since) => until(() => crawls.every(({ sites }) => sites.allVisitedSince(since, 3)));
      await visited(0);
      await postgres.kill();
      await expect(open(crawls[0].store[1])).rejects.toMatchObject({ code: 'store-unavailable' });
      await postgres.restart();
      await visited(performance.now());
      for (const { sites } of crawls) sites.stopGrowing();
      for (const { store, sites, worker } of crawls) {
        const { code, stderr } = await worker.done;
        expect(code, stderr).toBe(0);
        expect(sites.offences).toEqual([]);
        await expectWhole(store, sites);
      }
    });
  });
});
