import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decodeText, detectCharset } from '../../src/parse/charset.ts';
import { readPage } from '../../src/parse/read-page.ts';
import { bytes } from './page-samples.ts';

const utf16 = (text) => Buffer.from(text, 'utf16le').toString('latin1');
const utf16be = (text) => Buffer.from(text, 'utf16le').swap16().toString('latin1');

test.each([
  ['meta', '<meta charset=windows-1251><title>\xc4\xe0', null, 'windows-1251', 'Да'],
  ['a late meta', `<script>${' '.repeat(5000)}</script><meta charset=koi8-r><title>\xe4\xc1`, null, 'koi8-r', 'Да'],
  ['header over meta', '<meta charset=koi8-r><title>\xc4\xe0', 'text/html;Charset="CP1251"', 'windows-1251', 'Да'],
  ['mark over header', '\xef\xbb\xbf<title>\xc3\xa9', 'text/html; charset=koi8-r', 'utf-8', 'é'],
  ['latin-1', '<title>\x80 5', 'text/html; charset=iso-8859-1', 'windows-1252', '€ 5'],
  ['an unknown label', '<meta charset=gbk><title>\xd6\xd0', 'text/html; charset=utf-88', 'gbk', '中'],
  ['undeclared UTF-8', '<title>\xc3\xa9', 'text/html', 'utf-8', 'é'],
  ['undeclared UTF-8, cut short', '<title>\xc3\xa9</title>\xe2\x82', null, 'utf-8', 'é'],
  ['undeclared legacy bytes', '<title>caf\xe9', null, 'windows-1252', 'café'],
  ['UTF-16', utf16('\ufeff<title>é'), 'text/html; charset=utf-8', 'utf-16le', 'é'],
  ['UTF-16 without a mark', utf16be('<title>é'), null, 'utf-16be', 'é'],
  ['UTF-16 claimed in ASCII', '<meta charset=utf-16><title>\xc3\xa9', null, 'utf-8', 'é'],
  ['an XML declaration', '<?xml version="1.0" encoding="ISO-8859-2"?><title>\xb1', null, 'iso-8859-2', 'ą'],
  [
    'ISO-2022-JP with a < inside a character',
    '<title>\x1b$B<B\x1b(B',
    'text/html;charset=iso-2022-jp',
    'iso-2022-jp',
    '実',
  ],
  ['Shift_JIS with ASCII trail bytes', '<meta charset=sjis><title>\x95\x5c', null, 'shift_jis', '表'],
])('%s', (_, page, header, charset, title) => {
  expect(readPage(bytes(page), 'html', header)).toMatchObject({ charset, title });
});

test('plain text cannot declare itself with a meta element', () => {
  expect(detectCharset(bytes('<meta charset=koi8-r>'), 'text', 'text/plain')).toBe('windows-1252');
});

test('decoding drops the mark and replaces bad bytes', () => {
  expect(decodeText(bytes('\xef\xbb\xbfa\xff'), 'utf-8')).toBe('a\ufffd');
});

test.skipIf(!process.env.TREADLIGHT_TEST_DATA)('the html5lib encoding cases', () => {
  const cases = JSON.parse(readFileSync(join(process.env.TREADLIGHT_TEST_DATA, 'encoding/cases.json'), 'utf8'));
  const found = cases.map(({ id, htmlBase64 }) => [id, detectCharset(Buffer.from(htmlBase64, 'base64'), 'html', null)]);
  expect(found.length).toBeGreaterThan(80);
  expect(found).toEqual(cases.map(({ id, encoding }) => [id, encoding]));
});
