import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { bodyToStore } from '../../src/blobs/warc/body-to-store.ts';
import { codecFor } from '../../src/http/codecs/codecs.ts';
import { decodeBody } from '../../src/http/codecs/decode-body.ts';
import { describeIfInstalled } from '../support/servers.ts';
import { zstd, zstdInSmallBlocks } from '../support/zstd.ts';

const line = (_, i) => `<p>${createHash('sha1').update(String(i)).digest('hex')}</p>\n`;
const PAGE = Buffer.from(Array.from({ length: 8000 }, line).join(''));
const SKIPPABLE = Buffer.from('502a4d1803000000616263', 'hex');
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const headersOf = (coding) => ['Content-Type', 'text/html', 'Content-Encoding', coding];
const decode = (wire, { coding = 'zstd', maxBytes = 1 << 20 } = {}) =>
  decodeBody({ status: 200, statusText: 'OK', headers: headersOf(coding), wire }, maxBytes);
const isWhole = ({ body, damaged, tooLarge }, page = PAGE) => body.equals(page) && !damaged && !tooLarge;
const isStartOfPage = (body) => PAGE.subarray(0, body.length).equals(body);

/** A frame of one uncompressed block. `window` is the byte that states the size of the window. */
function rawFrame(text, { window = 0, isLast = true } = {}) {
  const block = (text.length << 3) | Number(isLast);
  return join([0x28, 0xb5, 0x2f, 0xfd, 0, window, block & 255, block >> 8, 0], text);
}

function streamed(wire, piece) {
  const pieces = Array.from({ length: Math.ceil(wire.length / piece) }, (_, i) =>
    wire.subarray(i * piece, (i + 1) * piece),
  );
  return buffer(Readable.from(pieces).pipe(codecFor('zstd').createDecoder()));
}

describeIfInstalled(['zstd'], 'Zstandard', () => {
  let wire = Buffer.alloc(0);
  beforeAll(() => {
    wire = zstd(PAGE);
  });

  test.each([
    ['a stream', () => wire],
    ['a stated size', () => zstd(PAGE, `--stream-size=${PAGE.length}`)],
    ['no checksum', () => zstd(PAGE, '--no-check', '-1')],
    ['the largest window', () => zstd(PAGE, '--zstd=wlog=23')],
    ['several frames', () => join(SKIPPABLE, zstd(PAGE.subarray(0, 9)), SKIPPABLE, zstd(''), zstd(PAGE.subarray(9)))],
  ])('reads %s, whole or in pieces', async (_, make) => {
    const coded = make();
    expect(isWhole(decode(coded))).toBe(true);
    for (const piece of [coded.length, 4099]) expect((await streamed(coded, piece)).equals(PAGE)).toBe(true);
  });

  test('reads a stream that comes byte by byte, and an empty one', async () => {
    expect(String(await streamed(join(zstd('one '), SKIPPABLE, zstd('two', '--stream-size=3')), 1))).toBe('one two');
    expect(decode(zstd(''))).toMatchObject({ body: Buffer.alloc(0), damaged: false, coded: true });
  });

  test.each([
    ['text after it', 'zstd', () => join(wire, '\n<!-- cached -->')],
    ['a line feed after it', 'zstd', () => join(wire, '\n')],
    ['a blank line before it', 'zstd', () => join('\ufeff\r\n', wire)],
    ['the label gzip', 'gzip', () => wire],
    ['the label br', 'br', () => wire],
    ['gzip around it', 'zstd, gzip', () => gzipSync(wire)],
    ['gzip within it', 'gzip, ZSTD', () => zstd(gzipSync(PAGE))],
    ['gzip in its place', 'zstd', () => gzipSync(PAGE)],
    ['no end to its checksum', 'zstd', () => wire.subarray(0, -4)],
    ['nothing wrong', 'zstd', () => wire],
  ])('reads a body with %s, and stores it decoded', (_, coding, make) => {
    const coded = make();
    const decoded = decode(coded, { coding });
    expect(isWhole(decoded)).toBe(true);
    const stored = bodyToStore({ headers: headersOf(coding), wire: coded }, decoded, false);
    expect([stored.coded, stored.bytes.equals(PAGE)]).toEqual([false, true]);
  });

  test('reads a cut stream as far as it goes, and calls it damaged but not unreadable', async () => {
    for (const length of [1, 3, 4, 5, 6, 9, 200, wire.length >> 1, wire.length - 5]) {
      const { body, ...flags } = decode(wire.subarray(0, length));
      expect([flags, isStartOfPage(body)], `${length}`).toMatchObject([{ damaged: true, unreadable: false }, true]);
      await expect(streamed(wire.subarray(0, length), 5000)).rejects.toThrow(/damaged/);
    }
    const small = zstdInSmallBlocks(PAGE);
    expect(decode(small.subarray(0, small.length >> 1)).body.length).toBeGreaterThan(PAGE.length * 0.45);
    expect(decode(join(wire, wire.subarray(0, 2))).damaged).toBe(true);
    expect(isWhole(decode(wire))).toBe(true);
  });

  test('takes a stream that is left open for whole only after the end of the page', () => {
    const open = (text) => decode(rawFrame(text, { isLast: false })).damaged;
    expect([open('<html>High water</html>\n'), open('<html>High water')]).toEqual([false, true]);
  });

  test('reads up to a corrupt block, and notices a wrong checksum', () => {
    const { body, damaged } = decode(join(wire.subarray(0, -5000), Buffer.alloc(5000)));
    expect([damaged, body.length > PAGE.length / 2, isStartOfPage(body)]).toEqual([true, true, true]);
    expect(decode(join(wire.subarray(0, -4), 'AAAA'))).toMatchObject({ damaged: true, unreadable: false });
  });

  test('refuses a window of over 8 MB, in any frame', async () => {
    const [largest, larger] = [13 << 3, (13 << 3) + 1].map((window) => rawFrame('hello', { window }));
    expect(isWhole(decode(largest), Buffer.from('hello'))).toBe(true);
    const oneSegment = Buffer.from('28b52ffda001008000290000', 'hex');
    for (const coded of [larger, join(SKIPPABLE, larger), zstd(PAGE, '--long=27'), join(oneSegment, 'hello')]) {
      expect(decode(coded)).toMatchObject({ unreadable: true });
      await expect(streamed(coded, 3)).rejects.toThrow(/damaged/);
    }
    expect(decode(join(largest, larger))).toMatchObject({ body: Buffer.from('hello'), damaged: true });
  });

  test('stops at the cap, keeping the start', async () => {
    expect(isWhole(decode(wire, { maxBytes: PAGE.length }))).toBe(true);
    for (const maxBytes of [PAGE.length - 1, 5000]) {
      const { body, tooLarge } = decode(wire, { maxBytes });
      expect([tooLarge, body.length, isStartOfPage(body)]).toEqual([true, maxBytes, true]);
    }
    // Each block of 4 bytes stands for 128 KB, which makes 32 GB.
    const bomb = join(Buffer.from('28b52ffd0068', 'hex'), Buffer.alloc(1 << 20, '02001020', 'hex'));
    expect(decode(bomb)).toMatchObject({ tooLarge: true });
    for await (const piece of Readable.from([bomb]).pipe(codecFor('zstd').createDecoder())) {
      expect(piece.length).toBe(128 * 1024);
      break;
    }
  });

  test('stops in a stream of very many tiny blocks, and reads the next', () => {
    const blocks = (count, hex) =>
      join(Buffer.from('28b52ffd0000', 'hex'), Buffer.alloc((count * hex.length) / 2, hex, 'hex'), [1, 0, 0]);
    const { body, damaged } = decode(blocks(200_000, '08000061'));
    expect([damaged, body.length < 110_000]).toEqual([true, true]);
    expect(decode(blocks(200_000, '000000'))).toMatchObject({ unreadable: true });
    expect(isWhole(decode(blocks(5000, '08000061')), Buffer.alloc(5000, 'a'))).toBe(true);
  });

  test('no bytes make it throw, vary or outgrow its cap', () => {
    const sample = zstdInSmallBlocks(PAGE.subarray(0, 2500));
    const at = fc.nat(sample.length);
    fc.assert(
      fc.property(at, fc.uint8Array(), at, fc.nat(4000), (cut, noise, resume, maxBytes) => {
        const bytes = join(sample.subarray(0, cut), noise, sample.subarray(resume));
        const [first, second] = [0, 1].map(() => decode(bytes, { maxBytes }));
        expect(first.body.length).toBeLessThanOrEqual(maxBytes);
        expect([second.body.equals(first.body), second.damaged]).toEqual([true, first.damaged]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
