import { onTestFinished, vi } from 'vitest';
import { openContext } from '../../src/app/open-context.ts';
import { page, startSite } from './site.ts';

export const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 25 });

/** A site whose pages never run out. */
export function startEndlessSite(host, robots = 404) {
  return startSite(
    (path) => {
      if (path === '/robots.txt') return robots;
      const n = Number(path.slice(2)) || 0;
      return page(`${host} ${path}`, `/p${2 * n + 1}`, `/p${2 * n + 2}`);
    },
    { host },
  );
}

/** Workers that wait for work until the test ends, and an operator who shares only the store with them. */
export async function startWorkers(store, seeds, { count = 2, ...options } = {}) {
  const operator = await store.open(options);
  await operator.seed(seeds);
  const stop = new AbortController();
  const crawls = await Promise.all(Array.from({ length: count }, () => store.open(options)));
  const runs = Promise.all(crawls.map((crawl) => crawl.work({ untilDone: false, signal: stop.signal })));
  const stopWorkers = () => {
    stop.abort();
    return runs;
  };
  onTestFinished(stopWorkers);
  return { operator, stopWorkers };
}

/** Resolves once the site has had this many more requests. */
export function moreRequests(site, count) {
  const wanted = site.requests.length + count;
  return vi.waitUntil(() => site.requests.length >= wanted, { timeout: 20_000, interval: 10 });
}

/** Resolves once every worker has renewed its lease this many more times. It reads the crawl's rules as often. */
export async function heartbeats({ store, schema }, count) {
  const context = openContext({ store, ...(schema && { schema }) });
  const leases = async () => (await context.database()).all('SELECT expires_at AS "until" FROM workers ORDER BY id');
  for (let beat = 0; beat < count; beat++) {
    const before = await leases();
    const haveRenewed = async () => (await leases()).every(({ until }, i) => until !== before[i]?.until);
    await vi.waitUntil(haveRenewed, { timeout: 20_000, interval: 25 });
  }
  await context.close();
}
