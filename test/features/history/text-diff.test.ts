import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { textDiff } from '../../../src/features/history/text-diff.ts';

const diff = (before, after) => textDiff(before, after, { before: 'old', after: 'new' });
const text = (lines) => lines.map((line) => `${line}\n`).join('');

test('shows changed lines in context, and nothing for the same lines', () => {
  expect(diff('a\nb\nc', 'a\nB\nc')).toBe('--- old\n+++ new\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n');
  expect(diff('', 'a')).toBe('--- old\n+++ new\n@@ -0,0 +1,1 @@\n+a\n');
  expect(diff('a\n', 'a')).toBe('');
});

test('applying the diff gives the new text', () => {
  const texts = fc.array(fc.constantFrom('a', 'b', 'ab', 'é', '', '-d'), { maxLength: 30 }).map(text);
  fc.assert(
    fc.property(texts, texts, (before, after) => before === after || applyPatch(before, diff(before, after)) === after),
    { seed: 1 },
  );
});

test('changes that are far apart get a hunk each', () => {
  const version = (...changed) => text(Array.from({ length: 30 }, (_, n) => (changed.includes(n) ? 'x' : n)));
  expect(diff(version(), version(1, 8, 16, 29)).match(/^@@.*/gm)).toEqual([
    '@@ -1,12 +1,12 @@',
    '@@ -14,7 +14,7 @@',
    '@@ -27,4 +27,4 @@',
  ]);
});

test('large texts with little in common give one true hunk', { timeout: 30_000 }, () => {
  const version = (mark) => text(Array.from({ length: 50_000 }, (_, n) => (n < 10 || n > 49_990 ? n : mark + n)));
  const patch = diff(version('a'), version('b'));
  expect(patch.match(/^@@.*/gm)).toEqual(['@@ -8,49987 +8,49987 @@']);
  expect(applyPatch(version('a'), patch) === version('b')).toBe(true);
});
