import { onTestFinished, vi } from 'vitest';

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** Waits until `check` stops throwing. */
export const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 40 });

/** Works until the result is called, or the test ends. */
export function keepWorking(crawl, options = {}) {
  const stopping = new AbortController();
  const working = crawl.work({ untilDone: false, ...options, signal: stopping.signal });
  const stop = () => {
    stopping.abort();
    return working;
  };
  onTestFinished(stop);
  return stop;
}

/** Each cycle's status by its label. */
export async function cyclesOf(crawl) {
  return Object.fromEntries((await crawl.cycles()).map(({ label, status }) => [label, status]));
}

/** Runs one more cycle, and resolves to the paths that it asked `site` for, sorted. */
export async function again(crawl, site, options = {}) {
  const before = site.paths().length;
  await crawl.recrawl(options);
  await crawl.work();
  return site.paths().slice(before).sort();
}
