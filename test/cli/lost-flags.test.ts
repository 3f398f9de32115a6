import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { newStore } from '../support/crawl.ts';

/** The real npm, with the arguments that PowerShell would give it. */
function npmStart(words, config = {}) {
  const outsideNpm = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name));
  const env = { ...Object.fromEntries(outsideNpm), ...config };
  return spawnSync('npm', ['start', ...words], { env, encoding: 'utf8' });
}

test('flags that npm kept are named, and nothing is done', { timeout: 120_000 }, () => {
  const { status, stderr } = npmStart(['archive', '--keep', '1d', '--dry-run', `--store=${newStore().store}`]);
  expect(status).toBe(2);
  expect(stderr).toMatch(/^treadlight: npm kept --store, --keep, --dry-run for itself.*npm\.cmd start --/m);
});

test("npm's own settings are not taken for lost flags", { timeout: 120_000 }, () => {
  const config = { npm_config_scope: '@acme', npm_config_json: 'false' };
  expect(npmStart(['--', 'help', 'crawl'], config)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('--scope'),
  });
});
