import { expect, test } from 'vitest';
import { changedWords } from '../../../src/features/history/changed-words.ts';
import { textDiff } from '../../../src/features/history/text-diff.ts';

function marked(before, after) {
  const diff = textDiff(before, after, { before: 'old', after: 'new' });
  return changedWords(diff).map(({ start, end }) => diff.slice(start, end));
}

test.each([
  ['It costs 10 euros.', 'It costs 12 euros.', ['10', '12']],
  ['A heron stands in the reeds', 'A heron flies over the reeds', ['stands in', 'flies over']],
  ['- one two\n+ three four', '- one 2\n+ three four five', ['two', '2', 'five']],
  ['会議は月曜日です', '会議は火曜日です', ['月', '火']],
  ['😀 good day', '😀 good night', ['day', 'night']],
  ['Nothing in common here', 'An altogether new line', []],
  ['kept', 'kept\nonly added', []],
  ['same', 'same', []],
])('marks the words by which %j and %j differ', (before, after, words) => {
  expect(marked(before, after)).toEqual(words);
});
