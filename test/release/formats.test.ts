import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openCrawl } from '../../src/index.ts';
import { FORMAT } from '../../src/store/schema/create-tables.ts';
import { describeWith } from '../support/servers.ts';
import { page, startSite } from '../support/site.ts';
import { contentsOf } from './contents.mjs';
import { FIXTURES, restoreFolder, restoreSchema } from './fixture-stores.ts';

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

test('every older format has its stores', () => {
  for (let format = 1; format < FORMAT; format++) expect(FORMATS).toContain(`format-${format}`);
});

test.each(FORMATS)('a folder store of %s opens whole, and takes more work', async (format) => {
  await expectOpensWhole(restoreFolder(format), join(FIXTURES, format, 'sqlite.json'));
});

describeWith(['postgres'], 'a PostgreSQL store', (servers) => {
  test.each(FORMATS)('of %s opens whole, and takes more work', async (format) => {
    const { url } = servers.postgres;
    restoreSchema(format, url);
    await expectOpensWhole(url, join(FIXTURES, format, 'postgres.json'));
  });
});
