import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readConfigFile } from '../../src/parse/user-files/config-file.ts';
import { folderWith } from '../tooling/folder-with.ts';
import { SAVED_FORMS } from './saved-forms.ts';

const read = (name, content) => readConfigFile(join(folderWith({ [name]: content }), name));

test.each(SAVED_FORMS)('the samples saved as %s', async (_, save) => {
  for (const name of ['config.json', 'config.yaml']) {
    expect(await read(name, save(readFileSync(`test/fixtures/input/${name}`, 'utf8')))).toEqual({
      delay: '2s',
      maxDepth: 3,
      sitemaps: false,
      exclude: ['/café/*', 're:\\.pdf$'],
      contact: 'https://example.com/bot#about',
    });
  }
});

test.each([
  ['a.json', '// ours\n{\n\t"mode": "off", /* it\'s\nfine */\n\t"paths": ["/*/x//y",], // end\n}'],
  ['a.json', "{ mode: 'off', paths: ['/*/x//y'] }"],
  ['a.json', '{“mode”:\u00a0“off”, “paths”: [“/*/x//y”]}'],
  ['a.json', '```json\n{"mode":"off","paths":["/*/x//y"]}\n```\n'],
  ['config', 'mode: off\npaths: [/*/x//y]'],
  ['a.yml', '---\nmode:\u00a0“off” # ours\npaths:\n\t- /*/x//y\n---\n'],
])('%s typed as %j', async (name, text) => {
  expect(await read(name, text)).toEqual({ mode: 'off', paths: ['/*/x//y'] });
});

test('a file of comments sets nothing', async () => {
  expect(await read('a.yaml', '# delay: 2s\n')).toEqual({});
});

test.each([
  ['a.json', '/* one\ntwo */{\n"a": "x" "b": 2}', /a\.json, line 3: /],
  ['a.json', '{\n"a": 1,\n"a": 2}', /line 3: this key is given twice/],
  ['a.json', '{\n"a": 1\n', /line 2: /],
  ['a.json', '{\n"store": "C:\\new"}', /line 2: a backslash/],
  ['a.json', '["a"]', /line 1: these are not settings/],
  ['a.json', ' \n', /a\.json is empty/],
  ['a.json', 'PK\x03\x04', /Save it as JSON or YAML/],
  ['a.yaml', 'a: 1\nexclude:\n  - *.pdf', /line 3: .*Put it in quotes/],
  ['a.yaml', 'a: 1\n---\nb: 2', /line 2: a second document/],
])('%s holding %j is refused', async (name, text, message) => {
  await expect(read(name, text)).rejects.toMatchObject({
    code: 'invalid-file',
    message: expect.stringMatching(message),
  });
});

test('a missing file, a folder and a huge file are named', async () => {
  const folder = folderWith({ huge: '#\n'.repeat(600_000) });
  await expect(readConfigFile(join(folder, 'none'))).rejects.toThrow(/none does not exist/);
  await expect(readConfigFile(folder)).rejects.toThrow(/is a folder/);
  await expect(readConfigFile(join(folder, 'huge'))).rejects.toThrow(/huge is over 1 MB/);
});
