import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startLab } from '../../bench/lab/start.mjs';
import { folderWith } from './folder-with.ts';

test.runIf(process.platform === 'linux')("the benchmark's referee counts each kind of fault", async () => {
  const lab = await startLab({ hosts: 3, refuseEvery: 3, latencyMs: 5, delayMs: 60_000 }, folderWith({}));
  onTestFinished(() => lab.stop());
  const [rude, refusing, polite] = readFileSync(lab.seeds, 'utf8').split('\n');
  for (const path of ['', 'robots.txt', '', 'private/1', 'sitemap.xml', 'none'])
    await (await fetch(rude + path)).text();
  expect(await (await fetch(`${polite}robots.txt`)).text()).toContain('Disallow: /private/');
  await expect(fetch(refusing)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });

  expect(lab.expected).toBe(2);
  const counts = { pages: 1, beforeRobots: 1, repeats: 1, disallowed: 1, sitemapGuesses: 1, notFound: 1, tooSoon: 5 };
  expect(await lab.report()).toMatchObject({ ...counts, overlaps: 0 });
});
