import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collect, describeOnBothStores } from '../support/crawl.ts';
import { shell } from '../support/renderer.mjs';
import { page, prose, startSite } from '../support/site.ts';

const WORKER = fileURLToPath(new URL('../support/rendering-worker.mjs', import.meta.url));
const DELAY_MS = 30;

function startWorker({ store, schema }) {
  const child = spawn(process.execPath, [WORKER, JSON.stringify({ store, schema, allowNet: '127.0.0.0/24' })], {
    stdio: 'inherit',
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, ended: once(child, 'close') };
}

describeOnBothStores('two workers that render', (newStore) => {
  test('stay polite to a CDN that is crawled too, and to two sites that load from each other, through kill -9', async () => {
    let [isGrowing, loadEachOther] = [true, false];
    const next = (n) => (isGrowing ? [`/${n + 1}`] : []);
    const answer = (host) => (path) => {
      const [, n, part] = path.split('/');
      if (path === '/robots.txt') return 404;
      if (part === 'own') return page(`${host} ${n}`, ...next(Number(n)));
      if (part || path === '/lib.js') return prose(`${host} ${path}`);
      if (host === 3) return page(`cdn ${n}`, ...next(Number(n)));
      return shell(
        `/${n}/own`,
        sites[loadEachOther ? 2 - host : host - 1].url(`/${n}/for-${host}`),
        cdn.url(`/${n}/for-${host}`),
        cdn.url('/lib.js'),
      );
    };
    const sites = await Promise.all([1, 2, 3].map((host) => startSite(answer(host), { host })));
    const cdn = sites[2];
    const store = newStore();
    const crawl = await store.open({ delay: `${DELAY_MS}ms` });
    await crawl.seed(sites.slice(0, 2).map((site) => site.url('/0')));
    const workers = [startWorker(store), startWorker(store)];
    const loadsBy = (site, { child }) =>
      site.requests.filter(({ headers }) => headers['x-process'] === `${child.pid}`).length;
    const until = (check) => vi.waitUntil(check, { timeout: 50_000, interval: 5 });
    // A worker may lease any free host that it loads from, so the sites are first left to settle on one worker each.
    const latestBy = (site) => site.requests.findLast(({ path }) => path.endsWith('/own'))?.headers['x-process'];
    await until(() => latestBy(sites[0]) && latestBy(sites[1]) && latestBy(sites[0]) !== latestBy(sites[1]));
    loadEachOther = true;
    const goals = sites.flatMap((site) => workers.map((worker) => [site, worker, loadsBy(site, worker)]));
    await until(() => goals.every(([site, worker, before]) => loadsBy(site, worker) > before));
    await crawl.seed([cdn.url('/0')]);
    const latestOnCdn = () => cdn.paths().slice(cdn.paths().indexOf('/1') + 1);
    await until(() => cdn.paths().includes('/1') && latestOnCdn().some((path) => path.includes('for')));
    workers[0].child.kill('SIGKILL');
    isGrowing = false;
    expect((await workers[1].ended)[0]).toBe(0);

    for (const site of sites) {
      expect(site.requests.filter(({ overlaps }) => overlaps)).toEqual([]);
      expect(Math.min(...site.gaps())).toBeGreaterThanOrEqual(DELAY_MS - 1);
    }
    expect(cdn.paths().filter((path) => path === '/lib.js').length).toBeLessThanOrEqual(2);
    for (const record of await collect(crawl.records({ all: true }))) {
      expect(record).toMatchObject({ outcome: 'stored', reason: null, rendered: record.host !== cdn.hostname });
      const path = new URL(record.url).pathname;
      if (record.rendered)
        expect(await (await crawl.page(record.url)).text()).toContain(prose(`3 ${path}/for-${record.host.at(-1)}`));
    }
  }, 120_000);
});
