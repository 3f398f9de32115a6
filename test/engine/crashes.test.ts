import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { expectWhole, seedFlags, start, succeed, until } from '../cluster/commands.ts';
import { startSites } from '../cluster/sites.ts';
import { newStore, outcomesOf } from '../support/crawl.ts';
import { QUICK } from '../support/shell.ts';
import { page, startSite } from '../support/site.ts';

const DELAY_MS = 40;

async function growingSites() {
  const sites = await startSites({ hosts: 6, delayMs: DELAY_MS });
  onTestFinished(sites.stop);
  return sites;
}

test('a crawl that is killed again and again ends whole, and stays polite', { timeout: 120_000 }, async () => {
  const sites = await growingSites();
  const { flags } = newStore();
  // How many more requests each process lives to see: before, during and after its first commits.
  for (const more of [1, 37, 5, 64, 18]) {
    const goal = sites.requests.length + more;
    const { child, done } = start(['crawl', ...seedFlags(sites, DELAY_MS), ...flags]);
    await vi.waitUntil(() => sites.requests.length >= goal, { timeout: 50_000, interval: 2 });
    child.kill('SIGKILL');
    await done;
  }
  sites.stopGrowing();
  await succeed(['crawl', ...flags]);
  await expectWhole(flags, sites);
  expect(sites.offences).toEqual([]);
});

test('--workers and a second process share one folder, and --max-pages holds for a run as a whole', async () => {
  const sites = await growingSites();
  const store = newStore();
  await succeed(['crawl', ...seedFlags(sites, DELAY_MS), ...store.flags, '--workers', '2', '--max-pages', '25']);
  expect(sites.requests).toHaveLength(25);

  const runs = [start(['crawl', '--workers', '2', ...store.flags]), start(['work', '--until-done', ...store.flags])];
  const crawl = await store.open();
  await until(async () => (await crawl.status()).workers.filter(({ hosts }) => hosts > 0).length === 3);
  sites.stopGrowing();
  expect(await Promise.all(runs.map(({ done }) => done))).toMatchObject([{ code: 0 }, { code: 0 }]);
  await expectWhole(store.flags, sites);
  expect(sites.offences).toEqual([]);
  expect(new Set(sites.requests.map(({ url }) => url)).size).toBe(sites.requests.length);
});

test('a URL that kills its worker ends as poison, and its neighbours live', { timeout: 120_000 }, async () => {
  const near = await startSite((path) => (path === '/' ? page('home', '/a', '/poison', '/b') : page(path)));
  const far = await startSite((path) => (path === '/' ? page('far', '/c', '/d') : page(`far ${path}`)), { host: 2 });
  const store = newStore();
  const hooks = join(store.folder, 'hooks.mjs');
  writeFileSync(
    hooks,
    "export const extract = ({ url }) => url.endsWith('/poison') && process.kill(process.pid, 'SIGKILL');",
  );
  const command = [
    'crawl',
    near.url(),
    far.url(),
    ...QUICK,
    '--allow-net',
    '127.0.0.2',
    '--no-sitemaps',
    '--hooks',
    hooks,
    ...store.flags,
  ];
  let deaths = 0;
  while (deaths < 10 && (await start(command).done).code === null) deaths++;
  const { '/poison': poison, ...others } = await outcomesOf(await store.open(), near);
  expect(poison).toBe('dead poison');
  // With less evidence, a few kills from outside would condemn a harmless page.
  expect(deaths).toBeGreaterThanOrEqual(7);
  expect(Object.values(others)).toEqual(Array(6).fill('stored'));
});
