import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { shell } from '../support/shell.ts';

const URL = 'http://127.0.0.1:1/';

test('the help lists every command, on standard output', async () => {
  const { code, stdout, stderr } = await shell().run([]);
  expect([code, stderr]).toEqual([0, '']);
  for (const name of Object.keys(COMMANDS)) expect(stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
});

test.each([
  [['crwal'], 2, 'Did you mean "crawl"?'],
  [[URL], 2, 'put "crawl" before'],
  [['crawl'], 2, 'no crawl to resume'],
  [['seed'], 2, 'No seeds'],
  [['seed', URL, '--max-dept', '1'], 2, 'Did you mean --max-depth?'],
  [['seed', URL, '--delay', '5'], 2, '--delay takes a duration'],
  [['seed', URL, '--store', '--json'], 2, 'the value is missing'],
  [['seed', '--seeds', 'absent.txt'], 2, 'absent.txt'],
  [['seed', 'ftp://127.0.0.1/'], 2, 'ftp://127.0.0.1/'],
  [['dead'], 2, 'treadlight dead --help'],
  [['why'], 2, "'URL'"],
  [['status'], 1, 'crawl-data'],
  [['work'], 1, 'crawl-data'],
  [['export', '--out', 'pages.jsonl'], 1, 'crawl-data'],
])('%j gets one line, and changes nothing', async (args, code, cause) => {
  const { run, cwd } = shell();
  const result = await run(args);
  expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(/^treadlight: .*\n$/) });
  expect(result.stderr).toContain(cause);
  expect(readdirSync(cwd)).toEqual([]);
});

test('flags beat variables, which beat the config file, and only what was given is kept', async () => {
  const { run, json, cwd } = shell();
  writeFileSync(join(cwd, 'more.txt'), `${URL}listed\n`);
  const config = `store: here\nseeds: [more.txt, "${URL}"]\nmax-depth: 1\nretries: 1\ndelay: 1m\nsitemaps: true\n`;
  writeFileSync(join(cwd, 'crawl.yaml'), config);
  const env = {
    TREADLIGHT_RETRIES: '2',
    TREADLIGHT_DELAY: '2m',
    TREADLIGHT_EXCLUDE: '["/a", "/b"]',
    TREADLIGHT_ODD: 'x',
  };
  const seeded = await json(['seed', '--config', 'crawl.yaml', '--delay', '3m', '--no-sitemaps'], { env });
  expect(seeded).toEqual({ read: 2, changed: 2 });
  const settings = await json(['settings', '--unset', 'max-depth'], { env: { TREADLIGHT_STORE: 'here' } });
  const kept = Object.fromEntries(settings.filter(({ kept }) => kept).map(({ name, value }) => [name, value]));
  expect(kept).toEqual({ retries: 2, delay: '3m', exclude: ['/a', '/b'], sitemaps: false });
  expect((await run(['seed', '--remove', '--seeds', '-', '--store', 'here'], { input: URL })).stdout).toContain(
    'Removed 1 seed',
  );
});

test('a wrong variable or config key is named', async () => {
  const { run, cwd } = shell();
  writeFileSync(join(cwd, 'crawl.json'), '{"maxDeph": 1}');
  expect((await run(['seed', URL, '--config', 'crawl.json'])).stderr).toMatch(/crawl\.json: .*"maxDepth"/);
  expect((await run(['seed', URL], { env: { TREADLIGHT_DELAY: 'soon' } })).stderr).toContain('TREADLIGHT_DELAY');
});
