import { copyFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { openLocalFolder } from '../../../src/features/export/folder.ts';
import { pruneMarkdownFolder, writeMarkdownFolder } from '../../../src/features/export/markdown-folder.ts';
import { markdownPath } from '../../../src/features/export/markdown-path.ts';
import { temporaryFolder } from './folder.ts';

const page = (path, more = {}) => ({ url: `https://a.test${path}`, markdown: 'Text\n', ...more });

test.each([
  ['https://a.test/', 'a.test/index'],
  ['https://a.test:8080/Docs/Intro.html?v=2', 'a.test_8080/docs/intro-v-2'],
  ['https://a.test/caf%C3%A9/%E6%9D%B1%E4%BA%AC', 'a.test/cafe/東京'],
  ['https://con.test/nul/..%2f..%2fx/%00%ff', '_con.test/_nul/x/00-ff'],
])('%s is named %s', (url, name) => {
  expect(markdownPath(url).replace(/-[0-9a-f]{20}\.md$/, '')).toBe(name);
});

test('names are safe, and differ even where case is folded', () => {
  const piece = fc.constantFrom(
    '/',
    'a',
    'A',
    '.',
    '.md',
    '%2e',
    '%2f',
    '%5c',
    '%',
    '?',
    ':',
    'CON',
    ' ',
    'é',
    'e\u0301',
    '東'.repeat(99),
  );
  const host = fc.constantFrom('a.test', '[::1]:81', '..a', 'aux', `${'x'.repeat(59)}.test`);
  const owners = new Map();
  fc.assert(
    fc.property(host, fc.array(piece, { maxLength: 30 }), (name, pieces) => {
      const url = new URL(`http://${name}/${pieces.join('')}`).href;
      const path = markdownPath(url);
      expect(path).toMatch(/^\w[\w.-]*(?<!\.)\/([\p{Ll}\p{Lo}\d_-]+\/)*[\p{Ll}\p{Lo}\d_-]+\.md$/u);
      expect(path).not.toMatch(/(^|\/)(con|aux)[./]/);
      expect(path.length).toBeLessThanOrEqual(231);
      expect(owners.get(path) ?? url).toBe(url);
      owners.set(path, url);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('front matter reads back, and only changed files are rewritten', async () => {
  const folder = temporaryFolder();
  const first = page('/a', { title: 'x: "y"\n---\n\u0085', language: 'no', description: null });
  await writeMarkdownFolder([first, page('/a/b')], await openLocalFolder(folder));
  const path = join(folder, markdownPath(first.url));
  const [, matter, body] = readFileSync(path, 'utf8').split(/^---\n/m);
  expect(parse(matter, { version: '1.1' })).toEqual({
    generator: 'treadlight',
    url: first.url,
    title: first.title,
    language: 'no',
  });
  expect(body).toBe('\nText\n');
  const { ino } = statSync(path);
  expect(await writeMarkdownFolder([first, page('/a/b', { markdown: 'New' })], await openLocalFolder(folder))).toEqual({
    written: 1,
    unchanged: 1,
  });
  expect(statSync(path).ino).toBe(ino);
});

test('pruning removes only our own files for pages that are gone', async () => {
  const folder = temporaryFolder();
  const at = (path) => join(folder, markdownPath(page(path).url));
  await writeMarkdownFolder(
    ['/kept', '/old/東京', '/replaced'].map((path) => page(path)),
    await openLocalFolder(folder),
  );
  copyFileSync(at('/old/東京'), join(folder, 'my-copy.md'));
  writeFileSync(at('/replaced'), 'My own notes');
  expect(await pruneMarkdownFolder(await openLocalFolder(folder), async (url) => !url.endsWith('/kept'))).toBe(1);
  expect([at('/kept'), at('/replaced'), join(folder, 'my-copy.md')].map(existsSync)).toEqual([true, true, true]);
  expect(readdirSync(join(folder, 'a.test'))).not.toContain('old');
});
