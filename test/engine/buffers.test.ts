import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { keptBody } from '../../src/blobs/kept-body.ts';
import { Ledger } from '../../src/engine/commit/ledger.ts';
import { Slabs } from '../../src/engine/commit/slabs.ts';
import { withScratch } from '../../src/engine/visit/scratch.ts';
import { systemClock } from '../../src/model/clock.ts';

const filled = (count, from) => Array.from({ length: count }, (_, i) => Buffer.alloc(200_000, from + i));
const areEqual = (kept, given) => kept.every((bytes, i) => bytes.equals(given[i]));

test('bodies in slabs stay whole until their commit lets them go', () => {
  const slabs = new Slabs();
  const keep = (bodies) => bodies.map((body) => slabs.keep(body));
  const first = keep(filled(12, 0));
  const release = slabs.seal();
  const second = keep(filled(12, 50));
  expect(areEqual(first, filled(12, 0))).toBe(true);
  release();
  const third = keep(filled(12, 100));
  expect(areEqual([...second, ...third], [...filled(12, 50), ...filled(12, 100)])).toBe(true);
  expect(first.some(({ buffer }) => buffer === third.at(-1).buffer)).toBe(true);
});

test('the scratch buffer has one borrower at a time, and comes back after a failure', async () => {
  const lent = async (room) => room !== undefined;
  expect(await Promise.all([withScratch(lent), withScratch(lent)])).toEqual([true, false]);
  await expect(withScratch(() => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect(await withScratch(lent)).toBe(true);
});

test('a body that is kept decoded outlives the buffer that it was unpacked into', () => {
  const room = Buffer.from('mislabelled');
  const response = { headers: ['content-encoding', 'br'], wire: gzipSync(room) };
  const { bytes } = keptBody(response, { body: room, coded: true }, false);
  room.fill(0);
  expect(String(bytes)).toBe('mislabelled');
});

test.each([
  ['large when decoded', 9, 9_000_000],
  ['large only as it came', 9_000_000, 9],
])('bodies that are %s fill the ledger', (_, packedSize, size) => {
  const ledger = new Ledger(systemClock);
  const bytes = Buffer.alloc(packedSize);
  const fullness = Array.from({ length: 5 }, () => {
    ledger.finish({ body: { body: { bytes, coded: true } }, version: { size } });
    return ledger.isFull;
  });
  expect(fullness).toEqual([false, false, false, false, true]);
});
