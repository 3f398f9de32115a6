import { onTestFinished, vi } from 'vitest';
import { page, startSite } from '../support/site.ts';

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

/** Resolves once `site` has had no request for as long as `other` took to get 25. */
export async function fallsSilent(site, other) {
  for (let before = -1; before !== site.requests.length; ) {
    before = site.requests.length;
    await moreRequests(other, 25);
  }
}
