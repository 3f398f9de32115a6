import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decodeBrotliInto, gunzipInto } from '../../src/http/codecs/decode-into.ts';

const PAGE = 'A page of some length. '.repeat(100);
const whole = gzipSync(PAGE);
const flipped = (at) =>
  Buffer.from(whole).fill(
    whole.at(at) ^ 1,
    (at + whole.length) % whole.length,
    ((at + whole.length) % whole.length) + 1,
  );

test.each([
  ['cut short', whole.subarray(0, -9), 4096],
  ['without its trailer', whole.subarray(0, -8), 4096],
  ['with a wrong checksum', flipped(-6), 4096],
  ['damaged', flipped(20), 4096],
  ['followed by text', Buffer.concat([whole, Buffer.from('<!-- cached -->')]), 4096],
  ['too large', whole, 100],
])('a stream that is %s is declined, and the next one is read', (_, input, room) => {
  expect(gunzipInto(input, Buffer.alloc(room))).toBeNull();
  expect(String(gunzipInto(whole, Buffer.alloc(4096)))).toBe(PAGE);
});

test('every member is read', () => {
  expect(String(gunzipInto(Buffer.concat([whole, whole]), Buffer.alloc(8192)))).toBe(PAGE + PAGE);
});

const brotli = brotliCompressSync(PAGE);

test.each([
  ['cut short', brotli.subarray(0, -1), 4096],
  ['plain text', Buffer.from(`<!doctype html>${PAGE}`), 4096],
  ['followed by text', Buffer.concat([brotli, Buffer.from('<!-- cached -->')]), 4096],
  ['too large', brotli, 100],
])('brotli that is %s is declined, and the next stream is read', (_, input, room) => {
  expect(decodeBrotliInto(input, Buffer.alloc(room))).toBeNull();
  expect(String(decodeBrotliInto(brotli, Buffer.alloc(4096)))).toBe(PAGE);
});
