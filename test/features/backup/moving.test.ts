import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { postgresProgram } from '../../../scripts/servers.mjs';
import { systemClock } from '../../../src/core/clock.ts';
import { openPostgres } from '../../../src/store/drivers/postgres/postgres-database.ts';
import { openSqlite } from '../../../src/store/drivers/sqlite/sqlite-database.ts';
import { tempFolder } from '../../blobs/records.ts';
import { expectWhole, seedFlags, start, succeed, until } from '../../cluster/commands.ts';
import { startSites } from '../../cluster/sites.ts';
import { describeWith } from '../../support/servers.ts';

async function closedLater(opening) {
  const db = await opening;
  onTestFinished(() => db.close());
  return db;
}

/** A crawl that has committed some pages, and goes on. */
async function runningCrawl(store, openDatabase, flags = []) {
  const sites = await startSites({ hosts: 3, delayMs: 20 });
  onTestFinished(sites.stop);
  await succeed(['seed', ...store, ...seedFlags(sites, 20), ...flags]);
  const worker = start(['work', ...store]);
  const db = await closedLater(openDatabase());
  await until(async () => (await db.get('SELECT count(*) AS n FROM contents')).n >= 20);
  async function kill() {
    worker.child.kill('SIGKILL');
    await worker.done;
    sites.stopGrowing();
  }
  return { sites, db, kill };
}

async function runningFolder(flags = []) {
  const folder = tempFolder();
  return { folder, ...(await runningCrawl(['--store', folder], () => openSqlite(folder, systemClock), flags)) };
}

/** The copy holds no lease, is sound, and ends whole without fetching again what it has. */
async function expectResumes(store, db, sites) {
  expect(await db.all('SELECT id FROM workers UNION ALL SELECT host FROM hosts WHERE owner IS NOT NULL')).toEqual([]);
  await succeed(['verify', ...store]);
  const held = new Set((await db.all('SELECT url FROM crawled_pages')).map(({ url }) => url));
  expect(held.size).toBeGreaterThanOrEqual(20);
  const before = sites.requests.length;
  await succeed(['work', '--until-done', ...store]);
  expect(sites.requests.slice(before).filter(({ url }) => held.has(url))).toEqual([]);
  await expectWhole(store, sites);
}

test.for([[[]], [['--blobs', 'db']]])(
  'a backup of a running crawl resumes without the original (%j)',
  async ([flags]) => {
    const { folder, sites, kill } = await runningFolder(flags);
    const to = join(tempFolder(), 'backup');
    await succeed(['backup', '--store', folder, '--to', to]);
    await kill();
    rmSync(folder, { recursive: true });
    await expectResumes(['--store', to], await closedLater(openSqlite(to, systemClock)), sites);
  },
);

test('a backup overwrites nothing, and one that fails leaves nothing', async () => {
  const { folder, kill } = await runningFolder();
  await kill();
  const to = tempFolder();
  writeFileSync(join(to, 'mine'), '');
  expect(await start(['backup', '--store', folder, '--to', to]).done).toMatchObject({ code: 2 });
  rmSync(join(to, 'mine'));
  for (const name of readdirSync(folder, { recursive: true }))
    if (name.endsWith('.warc.gz')) rmSync(join(folder, name));
  expect(await start(['backup', '--store', folder, '--to', to]).done).toMatchObject({ code: 1 });
  expect(readdirSync(to)).toEqual([]);
  expect(existsSync(join(folder, 'crawl.db'))).toBe(true);
});

describeWith(['postgres', 's3'], 'moving to and within PostgreSQL', (servers) => {
  const openSchema = (schema, url = servers.postgres.url) => openPostgres(url, { schema, create: false });

  test.for(['db', 's3'])('a copy with bodies in %s keeps the feed’s positions, and resumes', async (schema) => {
    const { folder, sites, db, kill } = await runningFolder();
    await kill();
    const blobs = schema === 's3' ? `${servers.s3.url}/copy` : 'db';
    const command = ['copy', '--store', folder, '--to', servers.postgres.url, '--schema', schema, '--blobs', blobs];
    await succeed(command);
    const copy = await closedLater(openSchema(schema));
    const feed = (position) => `SELECT ${position} AS position, key FROM changes ORDER BY id`;
    expect(await copy.all(feed('feed_position'))).toEqual(await db.all(feed('id')));
    expect(await start(command).done).toMatchObject({ code: 2, stderr: expect.stringContaining('already holds') });
    await expectResumes(['--store', servers.postgres.url, '--schema', schema], copy, sites);
    expect(await db.all('SELECT id FROM workers')).toHaveLength(1);
    await succeed(['verify', '--store', folder]);
  });

  test('a killed copy refuses other commands, and can be run again with other blobs', async () => {
    const { folder, kill } = await runningFolder();
    await kill();
    const command = ['copy', '--store', folder, '--to', servers.postgres.url, '--schema', 'killed'];
    const copy = await closedLater(openSchema('killed'));
    // An S3 server that never answers holds the copy at its first body.
    const silent = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => silent.close().closeAllConnections());
    await once(silent, 'listening');
    const endpoint = `http://127.0.0.1:${silent.address().port}`;
    const stuck = start([...command, '--blobs', 's3://bucket/copy'], {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
    });
    await once(silent, 'request');
    stuck.child.kill('SIGKILL');
    await stuck.done;
    expect(await start(['status', '--store', servers.postgres.url, '--schema', 'killed']).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`is an unfinished copy of ${folder}. To finish it, run the same "copy" command`),
    });
    await succeed(command);
    expect((await copy.get('SELECT count(raw_html) AS n FROM crawled_pages')).n).toBeGreaterThanOrEqual(20);
  });

  test('a running crawl in PostgreSQL is copied as of one moment', async () => {
    const { url } = servers.postgres;
    const { sites, kill } = await runningCrawl(['--store', url, '--schema', 'first'], () => openSchema('first'));
    await succeed(['copy', '--store', url, '--from-schema', 'first', '--to', url, '--schema', 'second']);
    await kill();
    await expectResumes(['--store', url, '--schema', 'second'], await closedLater(openSchema('second')), sites);
  });

  test('the pg_dump recipe of docs/guides/cluster.md restores a running crawl', async () => {
    const { url, sql } = servers.postgres;
    const { sites, kill } = await runningCrawl(['--store', url], () => openSchema('treadlight'));
    await sql('CREATE DATABASE restored');
    const restored = url.replace(/postgres$/, 'restored');
    const manual = readFileSync(new URL('../../../docs/guides/cluster.md', import.meta.url), 'utf8');
    const [recipe] = /^pg_dump [^`]*/m.exec(manual);
    const PATH = `${dirname(postgresProgram('pg_dump'))}:${process.env.PATH}`;
    await promisify(execFile)('sh', ['-ec', recipe], {
      cwd: tempFolder(),
      env: { PATH, STORE: url, NEW_STORE: restored },
    });
    await kill();
    await succeed(['work', '--until-done', '--store', restored]);
    await expectWhole(['--store', restored], sites);
  });
});
