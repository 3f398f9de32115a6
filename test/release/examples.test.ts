import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { newStore, recordsOf, temporaryFolder } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

test('titles.mjs crawls a site, and mirror-feed.mjs follows its store', async () => {
  const site = await startSite({ '/': page('Home') });
  const cwd = temporaryFolder();
  const run = (name, ...args) => promisify(execFile)(process.execPath, [example(name), ...args], { cwd });
  expect((await run('titles.mjs', site.url())).stdout).toBe(`${site.url()} Home\n`);
  for (const _ of ['first', 'again']) {
    await run('mirror-feed.mjs', 'titles-data', 'titles.json');
    expect(JSON.parse(readFileSync(join(cwd, 'titles.json'), 'utf8'))).toEqual({ [site.url()]: 'Home' });
  }
});

test('hooks.mjs filters, orders and extracts', async () => {
  const site = await startSite({
    '/': page('Home', '/about', '/cart', '/news/1'),
    '/about': 'Two words',
    '/news/1': 'News',
  });
  const crawl = await newStore().crawl(site.url(), { hooks: example('hooks.mjs') });
  expect(site.paths()).toEqual(['/', '/news/1', '/about']);
  expect((await recordsOf(crawl, site))['/about'].data).toEqual({ words: 2 });
});
