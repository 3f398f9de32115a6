import { expect, test } from 'vitest';
import { nextCommitAt } from '../../src/engine/worker/commit-time.ts';

function wait({ saturated, tookMs, starving = 0, wantedBy = Number.POSITIVE_INFINITY }) {
  const worker = { ledger: { wantedBy }, hosts: { size: 10 }, starving, saturated };
  return nextCommitAt(worker, { commitIntervalMs: 250, erase() {} }, { at: 0, tookMs });
}

test('only a busy worker spaces slow commits out, and never for long', () => {
  expect([10, 100, 5000].map((tookMs) => wait({ saturated: true, tookMs }))).toEqual([250, 500, 1500]);
  expect(wait({ saturated: false, tookMs: 5000 })).toBe(250);
});

test('a busy worker commits at once when all its hosts wait for that', () => {
  expect(wait({ saturated: true, tookMs: 5000, starving: 10, wantedBy: 0 })).toBe(0);
});
