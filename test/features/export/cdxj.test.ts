import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { destinationOf } from '../../../src/features/export/output.ts';
import { cdxjLine, surtKey, writeCdxj } from '../../../src/features/export/warc/cdxj.ts';
import { LineSorter } from '../../../src/features/export/warc/line-sorter.ts';
import { temporaryFolder } from './folder.ts';

const capture = (url) => ({
  url,
  fetchedAt: Date.parse('2026-01-02T03:04:05.678Z'),
  mime: 'text/html; charset=utf-8',
  status: 200,
  digest: 'sha256:ab',
  filename: 'é.warc.gz',
  offset: 5,
  length: 7,
});

test.each([
  ['https://www.Example.com/A/?b=1&a=2#f', 'com,example)/a?a=2&b=1'],
  ['http://user:pw@a.example.com:8080', 'com,example,a:8080)/'],
  ['http://example.com/%7Ea b/é?', 'com,example)/~a%20b/%c3%a9'],
  ['http://127.0.0.1:81/x', '1,0,0,127:81)/x'],
])('the key of %s', (url, key) => expect(surtKey(url)).toBe(key));

test('a line has a key, a timestamp and ASCII JSON', () => {
  expect(cdxjLine(capture('http://a.test/'))).toBe(
    'test,a)/ 20260102030405 {"url":"http://a.test/","mime":"text/html","status":"200","digest":"sha256:ab","length":"7","offset":"5","filename":"\\u00e9.warc.gz"}',
  );
});

test.each([500, 20_000, 1e9])('the index is sorted when %d characters are held', async (maxHeld) => {
  const folder = temporaryFolder();
  const lines = Array.from({ length: 400 }, (_, n) => cdxjLine(capture(`http://a.test/${(n * 7919) % 397}`)));
  const index = new LineSorter(maxHeld, folder);
  for (const line of lines) await index.add(line);
  await writeCdxj(index, destinationOf({}, { out: join(folder, 'index.cdxj') }));
  await index.close();
  expect(readFileSync(join(folder, 'index.cdxj'), 'utf8')).toBe(`${lines.sort().join('\n')}\n`);
  expect(readdirSync(folder)).toEqual(['index.cdxj']);
});
