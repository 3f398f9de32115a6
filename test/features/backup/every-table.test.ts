import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../../src/core/clock.ts';
import { openPostgres } from '../../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../../src/store/drivers/sqlite/sqlite-database.ts';
import { newStore } from '../../support/crawl.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { page, startSite } from '../../support/site.ts';

/** What a copy changes on purpose: a whole table, or some of its columns. A new table must come out the same. */
const LEFT_OUT = /^(sqlite_.*|search_.*|bodies|files|workers|revoked_workers|media_workers|reservations)$/;
const REWRITTEN = {
  crawl: ['stored_settings', 'revision'],
  contents: ['file', 'start', 'length'],
  changes: ['feed_position'],
};

async function tablesOf(db) {
  const columns = await db.all(
    `SELECT t.name AS "table", c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
     WHERE t.type = 'table' ORDER BY t.rowid, c.cid`,
  );
  const tables = new Map();
  for (const { table, ...column } of columns) tables.set(table, [...(tables.get(table) ?? []), column]);
  return tables;
}

/** Every text is the hash of a stored body, which also satisfies the foreign keys. */
async function fillIfEmpty(db, table, columns) {
  if (await db.get(`SELECT 1 FROM ${table}`)) return;
  const { hash } = await db.get('SELECT hash FROM contents');
  const sample = ({ type }) =>
    /INT/.test(type) ? 1 : /DOUBLE/.test(type) ? 0.5 : /BLOB/.test(type) ? Buffer.of(0) : hash;
  await db.run(`INSERT INTO ${table} VALUES (${columns.map(() => '?')})`, columns.map(sample));
}

async function rowsOf(db, table, columns) {
  const names = columns.map(({ name }) => name).filter((name) => !REWRITTEN[table]?.includes(name));
  const rows = await db.all(`SELECT ${names.map((name) => `"${name}"`)} FROM ${table}`);
  return rows.map((row) => JSON.stringify(row)).sort();
}

/** The second copy is made from the first, which is on plain PostgreSQL. */
function carriesEveryRow(plainUrl, otherUrl) {
  test('carry every row of every table', async () => {
    const site = await startSite({ '/': page('Home', '/a', '/missing'), '/a': page('A') });
    const [folder, backup, cluster, other] = [newStore(), newStore(), newStore(plainUrl()), newStore(otherUrl())];
    const crawl = await folder.crawl(site.url());
    const source = await openSqlite(folder.store, systemClock);
    const tables = [...(await tablesOf(source))];
    const carried = tables.filter(([table]) => !LEFT_OUT.test(table));
    for (const [table, columns] of carried) await fillIfEmpty(source, table, columns);

    await crawl.backup(backup.store);
    await crawl.copyTo(cluster.store, { schema: cluster.schema });
    await (await cluster.open()).copyTo(other.store, { schema: other.schema });
    const copies = [
      await openSqlite(backup.store, systemClock),
      await openPostgres(cluster.store, { schema: cluster.schema, create: false }),
      await openPostgres(other.store, { schema: other.schema, create: false }),
    ];
    for (const db of [source, ...copies]) onTestFinished(() => db.close());
    for (const [table, columns] of carried) {
      for (const copy of copies) {
        expect(await rowsOf(copy, table, columns), table).toEqual(await rowsOf(source, table, columns));
      }
    }

    // Bodies are found through `contents` alone, so no other table may point into a blob file.
    // An unfinished purge goes by its hashes, and the file that it notes is only one more to look at.
    const pointing = tables.filter(([, columns]) => columns.some(({ name }) => /(^|_)file$/.test(name)));
    expect(pointing.map(([table]) => table).sort()).toEqual(['bodies', 'contents', 'purged_bodies']);
  });
}

describeWith(['postgres'], 'backup and copy', (servers) => {
  const plainUrl = () => servers.postgres.url;
  carriesEveryRow(plainUrl, plainUrl);
  describeOnCitus('on Citus', (cluster) => carriesEveryRow(plainUrl, () => cluster.url));
});
