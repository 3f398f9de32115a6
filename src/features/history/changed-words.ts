import { diffArrays } from 'diff';
import { joinMarks, type Mark } from '../../core/marks.ts';

/** A character of a script that has no spaces, a word, or any other single character. */
const TOKEN =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\p{M}*|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}]){1,100}|\S/gu;
/** Comparing takes quadratic time. Lines past these limits get no marks, and so show as replaced whole. */
const MAX_CHARACTERS = 200_000;
const MAX_EDITS = 1000;
const TIME_LIMIT_MS = 2000;
/** With less in common the lines were rewritten, and marks would only be noise. */
const MIN_SHARED = 0.3;

type Token = Mark & { text: string };

/** Without the sign that starts each line. */
function tokensOf(diff: string, { start, end }: Mark): Token[] {
  return [...diff.slice(start, end).matchAll(TOKEN)]
    .map(({ 0: text, index }) => ({ text, start: start + index, end: start + index + text.length }))
    .filter((token) => diff[token.start - 1] !== '\n');
}

/** The end of the run of lines from `start` that begin with `sign`. */
function endOfRun(diff: string, start: number, sign: string): number {
  let end = start;
  while (diff[end] === sign) end = diff.indexOf('\n', end) + 1;
  return end;
}

function marksOf(diff: string, removed: Mark, added: Mark, timeout: number): Mark[] {
  const [old, now] = [tokensOf(diff, removed), tokensOf(diff, added)];
  const comparator = (a: Token, b: Token): boolean => a.text === b.text;
  const runs = diffArrays(old, now, { comparator, maxEditLength: MAX_EDITS, timeout }) ?? [];
  const shared = runs.reduce((sum, run) => sum + (run.added || run.removed ? 0 : run.count), 0);
  if (shared < MIN_SHARED * Math.min(old.length, now.length)) return [];
  const withSpace = ({ start, end }: Token, next?: Token): Mark => ({
    start,
    end: next?.start === end + 1 ? next.start : end,
  });
  const changed = runs.filter((run) => run.added || run.removed);
  return joinMarks(changed.flatMap(({ value }) => value.map((token, i) => withSpace(token, value[i + 1]))));
}

/** Where lines of a unified diff replace others: the words in which they differ. */
export function changedWords(diff: string): Mark[] {
  const marks: Mark[] = [];
  const deadline = Date.now() + TIME_LIMIT_MS;
  for (let at = diff.indexOf('\n-', diff.indexOf('\n@@')); at >= 0 && Date.now() < deadline; ) {
    const removed = { start: at + 1, end: endOfRun(diff, at + 1, '-') };
    const added = { start: removed.end, end: endOfRun(diff, removed.end, '+') };
    if (added.end > added.start && added.end - removed.start <= MAX_CHARACTERS) {
      marks.push(...marksOf(diff, removed, added, deadline - Date.now()));
    }
    at = diff.indexOf('\n-', added.end - 1);
  }
  return marks;
}
