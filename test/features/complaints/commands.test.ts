import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QUICK, shell } from '../../support/shell.ts';
import { page, startSite } from '../../support/site.ts';

const entriesOf = (stderr) => stderr.trimEnd().split('\n').map(JSON.parse);

test('a complaint is answered from the command line', async () => {
  const { run, json } = shell();
  const site = await startSite({ '/': page('home'), '/robots.txt': 'User-agent: *\nCrawl-delay: 0.05' });
  const crawled = await run(['crawl', site.url(), ...QUICK.slice(0, -2), '--no-sitemaps', '--log-format', 'json']);
  expect(entriesOf(crawled.stderr)).toContainEqual(expect.objectContaining({ level: 'warn', code: 'no-contact' }));

  expect((await run(['status'])).stdout).toMatch(/^Size: [\d.]+ KB in the database, [\d.]+ \w+ in blob files$/m);
  const audit = await json(['audit', site.hostname]);
  expect(audit.log.map(({ url }) => url)).toEqual([site.url('/robots.txt'), site.url()]);
  const { stdout } = await run(['audit', site.hostname, '--since', '1h']);
  expect(stdout).toMatch(/robots.txt\n.*\n\n2 requests to 127/);
  expect(stdout).toContain('its Crawl-delay of 50ms wins');
  expect((await run(['host', site.hostname, '--delay', '20s'])).stdout).toBe('127.0.0.1: delay 20s (its own)\n');
  expect(await json(['block', site.hostname, '--reason', 'asked', '--purge'])).toMatchObject({ purged: { urls: 1 } });
  expect((await run(['block'])).stdout).toMatch(/127.0.0.1 .* asked/);
});

test('wrong usage gets one line, in the log format asked for, and creates no store', async () => {
  const { run, cwd } = shell();
  const [missing, unknown] = await Promise.all([
    run(['pause'], { env: { TREADLIGHT_LOG_FORMAT: 'json' } }),
    run(['block', '--purge', '--log-format', 'json']),
  ]);
  expect([missing.code, unknown.code]).toEqual([1, 2]);
  expect(entriesOf(missing.stderr)).toMatchObject([{ level: 'error', code: 'store-missing' }]);
  expect(entriesOf(unknown.stderr)).toMatchObject([{ level: 'error', code: 'invalid-usage' }]);
  expect(existsSync(join(cwd, 'crawl-data'))).toBe(false);
});
