import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { waitForDataNodes } from '../../src/store/citus.ts';
import { openPostgres } from '../../src/store/drivers/postgres/postgres-database.ts';
import { readChanges } from '../../src/store/feed/changes.ts';
import { confirmPendingWork, readPendingWork } from '../../src/store/frontier/claim.ts';
import { migrate } from '../../src/store/migrations/migrate.ts';
import { startFaultyCitus } from '../cluster/citus-cluster.ts';
import { newStore, outcomesOf } from '../support/crawl.ts';
import { describeIfInstalled } from '../support/servers.ts';
import { page, startSite } from '../support/site.ts';

const OUTAGE = { code: 'store-unavailable' };
const HOSTS = Array.from({ length: 20 }, (_, i) => ({ host: `${i}.test` }));
const insertInto = (table, columns, values) => ({
  columns: { host: 'text' },
  sql: `INSERT INTO ${table} (host, ${columns}) SELECT r.host, ${values} FROM rows r`,
});

describeIfInstalled(['citus'], 'the PostgreSQL driver on Citus', () => {
  let citus = null;
  /** Hosts whose rows lie on the first data node, and on the second. */
  const [first, second] = [[], []];

  async function open(url = citus.crawlerUrl) {
    const db = await openPostgres(url, { schema: 'treadlight', create: true });
    onTestFinished(() => db.close());
    return db;
  }

  beforeAll(async () => {
    citus = await startFaultyCitus({ shards: 2 });
    const db = await openPostgres(citus.crawlerUrl, { schema: 'treadlight', create: true });
    await migrate(db);
    const onSecond = `SELECT FROM pg_dist_shard_placement WHERE nodeport = ${citus.nodes[1].port}
      AND shardid = get_shard_id_for_distribution_column('hosts', ?::text)`;
    for (const row of HOSTS) ((await db.get(onSecond, [row.host])) ? second : first).push(row);
    await db.close();
  });
  afterAll(() => citus?.stop());

  test('a data node that dies is an outage, at any point of a transaction', async () => {
    const db = await open();
    const node = citus.nodes[1];
    const write = (tx, rows) => tx.bulk(insertInto('hosts', 'crashes', '0'), rows);
    for (const [before, after] of [
      [second, (tx) => tx.all('SELECT * FROM hosts')],
      [second, (tx) => tx.run('DELETE FROM hosts')],
      [second, (tx) => tx.bulk(insertInto('traps', 'pattern, cut_at', "'', 0"), HOSTS)],
      [second, () => {}],
      [HOSTS, () => {}],
    ]) {
      const transaction = db.transaction(async (tx) => {
        await write(tx, before);
        await node.kill();
        await after(tx);
      });
      await expect(transaction).rejects.toMatchObject(OUTAGE);
      await expect(db.all('SELECT * FROM hosts')).rejects.toMatchObject(OUTAGE);
      await node.restart();
      await citus.recover();
      expect(await db.all('SELECT * FROM hosts')).toEqual([]);
    }
  });

  test('a shard that is no longer where a statement looks for it is an outage', async () => {
    const db = await open();
    const { id } = await db.get("SELECT get_shard_id_for_distribution_column('hosts', ?::text) AS id", [
      second[0].host,
    ]);
    const rename = (from, to) =>
      citus.nodes[1].sql(
        `SET citus.enable_manual_changes_to_shards = on; ALTER TABLE treadlight.${from} RENAME TO ${to}`,
      );
    await rename(`hosts_${id}`, 'moved');
    await expect(db.all('SELECT * FROM hosts')).rejects.toMatchObject(OUTAGE);
    await rename('moved', `hosts_${id}`);
    expect(await db.all('SELECT * FROM hosts')).toEqual([]);
  });

  test('a crawl does not end while its last link is in doubt', async () => {
    const writer = await open();
    const crashed = citus.crashInCommit('inbox_');
    const commit = writer.transaction(async (tx) => {
      await tx.bulk(insertInto('inbox', 'cycle, urgent', '1, 0'), first);
      await tx.bulk(insertInto('traps', 'pattern, cut_at', "'', 0"), second);
    });
    await expect(commit).rejects.toMatchObject(OUTAGE);
    await crashed;

    const other = await open();
    expect(await readPendingWork(other)).toMatchObject({ busy: false });
    await Promise.all([
      expect(confirmPendingWork(other)).rejects.toMatchObject(OUTAGE),
      expect(writer.all('SELECT * FROM inbox')).rejects.toMatchObject(OUTAGE),
    ]);
    // A role that may recover the commit does not wait for Citus to do it.
    expect(await confirmPendingWork(await open(citus.url))).toMatchObject({ busy: true });
    expect(await writer.all('SELECT * FROM inbox')).toHaveLength(first.length);
  });

  test('the feed skips no change whose cursor is in doubt', async () => {
    const reader = await open();
    await reader.bulk(insertInto('changes', 'key, at, version, cycle, change', "'', 0, 1, 1, 'added'"), HOSTS);
    const crashed = citus.crashInCommit('UPDATE treadlight.changes_');
    await expect(readChanges(reader, 0, 100)).rejects.toMatchObject(OUTAGE);
    await crashed;

    const other = await open();
    expect(await other.all('SELECT id FROM changes WHERE feed_position IS NOT NULL')).toHaveLength(second.length);
    await expect(readChanges(other, 0, 100)).rejects.toMatchObject(OUTAGE);
    await citus.recover();
    expect((await readChanges(other, 0, 100)).map(({ cursor }) => cursor)).toEqual(HOSTS.map((_, i) => i + 1));
  });

  test('a data node that refuses the role is no outage', async () => {
    const { directory, sql } = citus.nodes[1];
    async function allow(rule) {
      writeFileSync(join(directory, 'data', 'pg_hba.conf'), `host all postgres 127.0.0.1/32 trust\n${rule}\n`);
      await sql('SELECT pg_reload_conf()');
    }
    async function expectRefusal(cause) {
      const refusal = { code: 'store-unusable', message: expect.stringMatching(`${cause}.*pg_dist_authinfo`) };
      await expect((await open()).all('SELECT * FROM hosts')).rejects.toMatchObject(refusal);
      await expect(waitForDataNodes(await open())).rejects.toMatchObject(refusal);
    }
    onTestFinished(() => allow('host all all 127.0.0.1/32 trust'));
    await citus.sql("ALTER ROLE crawler PASSWORD 'right'");
    await allow('');
    await expectRefusal('no pg_hba.conf entry');
    await allow('host all crawler 127.0.0.1/32 scram-sha-256');
    await expectRefusal('no password supplied');
    await citus.sql("INSERT INTO pg_dist_authinfo VALUES (0, 'crawler', 'password=wrong')");
    await expectRefusal('password authentication failed');
    await citus.sql("UPDATE pg_dist_authinfo SET authinfo = 'password=right'");
    expect(await (await open()).all('SELECT * FROM hosts')).toEqual([]);
  });

  test('a database with no data nodes holds the shards itself, unless it is told not to', async () => {
    async function database(name, setup) {
      await citus.sql(`CREATE DATABASE ${name}`);
      await citus.sql(`CREATE EXTENSION citus; GRANT CREATE ON DATABASE ${name} TO crawler; ${setup}`, name);
      return citus.crawlerUrl.replace(/postgres$/, name);
    }
    const site = await startSite({ '/': page('Home', '/a'), '/a': page('A') });
    const crawl = await newStore(await database('alone', '')).crawl(site.url());
    expect(await outcomesOf(crawl, site)).toEqual({ '/': 'stored', '/a': 'stored' });

    const waiting = await database('waiting', `SELECT citus_set_coordinator_host('127.0.0.1', ${citus.port})`);
    await expect(migrate(await open(waiting))).rejects.toMatchObject({
      code: 'store-unusable',
      message: expect.stringContaining('citus_add_node'),
    });
  });
});
