import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { postgresProgram } from '../../scripts/servers.mjs';
import { openCrawl } from '../../src/index.ts';
import { MIGRATIONS } from '../../src/store/migrations/migrations.ts';
import { temporaryFolder } from '../support/crawl.ts';
import { describeWith } from '../support/servers.ts';
import { page, startSite } from '../support/site.ts';
import { contentsOf } from './contents.mjs';

const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));
const FORMATS = readdirSync(FIXTURES).filter((name) => name.startsWith('format-'));

async function expectOpensWhole(store, expectedFile) {
  const crawl = await openCrawl({ store, create: false });
  onTestFinished(() => crawl.close());
  const expected = JSON.parse(readFileSync(expectedFile, 'utf8'));
  expect(await contentsOf(crawl)).toMatchObject(expected);
  expect(await crawl.verify()).toMatchObject({ ok: true });

  // Its own site is long gone, so nothing may be sent there.
  await crawl.removeSchedule('yearly');
  await crawl.block('127.0.0.1');
  const site = await startSite({ '/': page('new') }, { host: 2 });
  await crawl.seed([site.url()]);
  await crawl.work();
  expect(await crawl.page(site.url())).toMatchObject({ outcome: 'stored' });
  expect((await crawl.status()).outcomes.queued).toBe(0);
}

test('every format has its stores', () => {
  expect(FORMATS).toHaveLength(MIGRATIONS.length);
});

test.each(FORMATS)('a folder store of %s opens whole, and takes more work', async (format) => {
  const store = temporaryFolder();
  cpSync(join(FIXTURES, format, 'sqlite'), store, { recursive: true });
  writeFileSync(join(store, 'crawl.db'), gunzipSync(readFileSync(join(store, 'crawl.db.gz'))));
  await expectOpensWhole(store, join(FIXTURES, format, 'sqlite.json'));
});

describeWith(['postgres'], 'a PostgreSQL store', (servers) => {
  test.each(FORMATS)('of %s opens whole, and takes more work', async (format) => {
    const { url, sql } = servers.postgres;
    await sql('DROP SCHEMA IF EXISTS treadlight CASCADE');
    const input = gunzipSync(readFileSync(join(FIXTURES, format, 'postgres.sql.gz')));
    execFileSync(postgresProgram('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', url], { input });
    await expectOpensWhole(url, join(FIXTURES, format, 'postgres.json'));
  });
});
