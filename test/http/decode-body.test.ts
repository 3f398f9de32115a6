import { createHash } from 'node:crypto';
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBody } from '../../src/http/codecs/decode-body.ts';

const line = (_, i) => `<p>${createHash('sha1').update(String(i)).digest('hex')}</p>\n`;
const PAGE = Buffer.from(Array.from({ length: 2000 }, line).join(''));
const GZIP = gzipSync(PAGE);
const brotli = (input) => brotliCompressSync(input, { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } });
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const CODECS = [
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', brotli],
];

function decode(coding, wire, { maxBytes = 1 << 20, type = 'text/html' } = {}) {
  const headers = ['Content-Type', type, ...(coding ? ['Content-Encoding', coding] : [])];
  const { body, ...flags } = decodeBody({ status: 200, statusText: 'OK', headers, wire }, maxBytes);
  return { ...flags, text: body.toString('latin1') };
}
const whole = (body, coded) => ({
  text: body.toString('latin1'),
  coded,
  tooLarge: false,
  damaged: false,
  unreadable: false,
});

test.each(CODECS)('reads %s (%#) under any label', (_, compress) => {
  for (const label of ['gzip', 'X-GZIP', 'deflate', 'br', 'zstd'])
    for (const page of [PAGE, Buffer.from('<a href=/next>')])
      expect(decode(label, compress(page))).toEqual(whole(page, true));
});

test.each([
  ['stacked codings', 'deflate, br', brotli(deflateSync(PAGE))],
  ['a label stated twice', 'gzip, gzip', GZIP],
  ['gzip twice under one label', 'gzip', gzipSync(GZIP)],
  ['gzip without a label', '', GZIP],
  ['gzip under a nonsense label', 'UTF-8', GZIP],
  ['gzip without its trailer', 'gzip', GZIP.subarray(0, -8)],
  ['zlib without its trailer', 'deflate', deflateSync(PAGE).subarray(0, -4)],
  ['text after gzip', 'gzip', join(GZIP, '\n<!-- cached -->')],
  ['text after brotli', 'br', join(brotli(PAGE), '\n<!-- cached -->')],
  ['a blank line before gzip', 'gzip', join('\ufeff\r\n', GZIP)],
  ['two members and text', 'gzip', join(gzipSync(PAGE.subarray(0, 9)), gzipSync(PAGE.subarray(9)), 'x y')],
  ['a file name and text', 'gzip', join([31, 139, 8, 8, 0, 0, 0, 0, 0, 3], 'a.html\0', GZIP.subarray(10), 'x y')],
])('reads %s', (_, label, wire) => expect(decode(label, wire)).toEqual(whole(PAGE, true)));

test.each(['', 'gzip', 'deflate', 'br', 'zstd', 'UTF-8'])('leaves plain text labelled %j alone', (label) => {
  const starts = Array.from({ length: 95 }, (_, i) => join([32 + i], PAGE.subarray(0, 300)));
  for (const page of [PAGE, Buffer.alloc(0), Buffer.from('\ufeff<p>Hi', 'utf16le'), ...starts])
    expect(decode(label, page)).toEqual(whole(page, false));
});

test('an archive stays an archive', () => {
  expect(decode('', GZIP, { type: 'application/gzip' })).toEqual(whole(GZIP, false));
});

test.each(CODECS)('reads truncated %s (%#) as far as it goes', (label, compress) => {
  const wire = compress(PAGE);
  const { text, damaged } = decode(label, wire.subarray(0, wire.length >> 1));
  expect([damaged, text.length > PAGE.length / 3, PAGE.toString().startsWith(text)]).toEqual([true, true, true]);
});

test.each(CODECS)(
  '%s (%#) that is cut anywhere before its trailer is damaged, and not unreadable',
  (label, compress) => {
    const wire = compress(PAGE);
    for (const length of [4, 9, 12, 40, 200, wire.length - 9])
      expect(decode(label, wire.subarray(0, length)), `${length}`).toMatchObject({ damaged: true, unreadable: false });
  },
);

test('gzip that is truncated within its trailer is whole', () => {
  for (let missing = 1; missing <= 8; missing++)
    expect(decode('gzip', GZIP.subarray(0, -missing))).toEqual(whole(PAGE, true));
});

test.each([
  ['compress', GZIP.subarray(50)],
  ['gzip', GZIP.subarray(50)],
  ['gzip', join(GZIP.subarray(0, 10), Buffer.alloc(500, 0xff))],
  ['zstd, gzip', gzipSync(GZIP.subarray(50))],
  ['UTF-8', join([0x28, 0xb5, 0x2f, 0xfd, 0x20, 0x29, 0x49, 1, 0], 'A short text is kept in one raw block....')],
])('what cannot be undone under the label %j (%#) is unreadable', (label, wire) => {
  expect(decode(label, wire)).toMatchObject({ damaged: true, unreadable: true });
});

test('a binary file under a nonsense label is whole', () => {
  expect(decode('binary', GZIP.subarray(50), { type: 'application/zip' })).toEqual(whole(GZIP.subarray(50), false));
});

test("takes gzip for whole with zlib's checksum, or when it is left open after the end of the page", () => {
  const html = '<html><p>High water is at noon.</p></html>\n';
  const flushed = (text) => gzipSync(text, { finishFlush: constants.Z_SYNC_FLUSH });
  const byHand = join(Buffer.from('1f8b080000000000', 'hex'), deflateSync(html));
  for (const wire of [byHand, flushed(html)])
    expect(decode('gzip', wire)).toMatchObject({ text: html, damaged: false });
  for (const wire of [join(byHand.subarray(0, -4), 'AAAA'), flushed(html.slice(0, 30))])
    expect(decode('gzip', wire).damaged).toBe(true);
});

test('reads up to a corrupt block, and notices a wrong checksum', () => {
  const corrupt = join(gzipSync(PAGE, { finishFlush: constants.Z_FULL_FLUSH }), Buffer.alloc(500, 0xff));
  const { text, damaged } = decode('gzip', corrupt);
  expect([damaged, text.length > PAGE.length - 50, PAGE.toString().startsWith(text)]).toEqual([true, true, true]);
  expect(decode('gzip', join(GZIP.subarray(0, -8), 'AAAA', GZIP.subarray(-4)))).toEqual({
    ...whole(PAGE, true),
    damaged: true,
  });
});

test.each([...CODECS, ['', (page) => page]])('caps %j (%#), keeping the start', (label, compress) => {
  expect(decode(label, compress(PAGE), { maxBytes: PAGE.length }).tooLarge).toBe(false);
  for (const maxBytes of [PAGE.length - 1, 5000])
    expect(decode(label, compress(PAGE), { maxBytes })).toMatchObject({
      tooLarge: true,
      text: PAGE.toString('latin1', 0, maxBytes),
    });
});

test('a small body that expands is stopped, even in an inner layer or without its trailer', () => {
  const expanding = gzipSync(Buffer.alloc(32 << 20, ' '), { level: 1 });
  for (const wire of [expanding, gzipSync(expanding), expanding.subarray(0, -20)])
    expect(decode('gzip', wire, { maxBytes: 2 << 20 })).toMatchObject({ tooLarge: true, text: '' });
});

test('no bytes make it throw, vary or outgrow its cap', () => {
  const sample = fc.constantFrom(Buffer.alloc(0), ...CODECS.map(([, compress]) => compress(PAGE.subarray(0, 600))));
  const wire = fc
    .tuple(sample, fc.nat(400), fc.uint8Array(), fc.nat(400))
    .map(([bytes, cut, noise, resume]) => join(bytes.subarray(0, cut), noise, bytes.subarray(resume)));
  fc.assert(
    fc.property(
      fc.constantFrom('', 'gzip', 'deflate', 'br', 'br,gzip'),
      wire,
      fc.nat(900),
      (label, bytes, maxBytes) => {
        const result = decode(label, bytes, { maxBytes });
        expect(result.text.length).toBeLessThanOrEqual(maxBytes);
        expect(decode(label, bytes, { maxBytes })).toEqual(result);
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});
