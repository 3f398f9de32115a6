import { diffArrays } from 'diff';

const CONTEXT_LINES = 3;
/** The shortest diff takes quadratic time. Past either limit, the whole changed stretch is shown as replaced. */
const MAX_EDITS = 2000;
const TIME_LIMIT_MS = 2000;

/** Lines from `oldStart` up to `oldEnd` became those from `newStart` up to `newEnd`. */
interface Edit {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

/** One string for the whole run, since a page may have millions of lines. */
const marked = (mark: string, lines: string[], start: number, end: number): string =>
  start < end ? `${mark}${lines.slice(start, end).join(`\n${mark}`)}\n` : '';

function editsOf(old: string[], now: string[]): Edit[] {
  const shorter = Math.min(old.length, now.length);
  let head = 0;
  while (head < shorter && old[head] === now[head]) head++;
  if (head === old.length && head === now.length) return [];
  let tail = 0;
  while (tail < shorter - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const whole = { oldStart: head, oldEnd: old.length - tail, newStart: head, newEnd: now.length - tail };

  const limits = { maxEditLength: MAX_EDITS, timeout: TIME_LIMIT_MS };
  const runs = diffArrays(old.slice(head, whole.oldEnd), now.slice(head, whole.newEnd), limits);
  if (!runs) return [whole];
  const edits: Edit[] = [];
  let [oldEnd, newEnd] = [head, head];
  for (const { added, removed, count } of runs) {
    const [oldStart, newStart] = [oldEnd, newEnd];
    if (!added) oldEnd += count;
    if (!removed) newEnd += count;
    if (added || removed) edits.push({ oldStart, oldEnd, newStart, newEnd });
  }
  return edits;
}

/** `edits` is not empty, and has more than twice the context of unchanged lines on each side, or the text's end. */
function hunkOf(old: string[], now: string[], edits: Edit[]): string {
  const [first, last] = [edits[0], edits.at(-1)] as [Edit, Edit];
  const lead = Math.min(CONTEXT_LINES, first.oldStart);
  const trail = Math.min(CONTEXT_LINES, old.length - last.oldEnd);
  const range = (start: number, end: number): string => {
    const count = lead + end - start + trail;
    return `${start - lead + Math.min(1, count)},${count}`;
  };
  let hunk = `@@ -${range(first.oldStart, last.oldEnd)} +${range(first.newStart, last.newEnd)} @@\n`;
  let shown = first.oldStart - lead;
  for (const { oldStart, oldEnd, newStart, newEnd } of edits) {
    hunk += marked(' ', old, shown, oldStart) + marked('-', old, oldStart, oldEnd) + marked('+', now, newStart, newEnd);
    shown = oldEnd;
  }
  return hunk + marked(' ', old, shown, shown + trail);
}

/** A unified diff by lines, or an empty string if no line differs. A missing last newline is no difference. */
export function textDiff(before: string, after: string, labels: { before: string; after: string }): string {
  const [old, now] = [linesOf(before), linesOf(after)];
  const groups: Edit[][] = [];
  let end = Number.NEGATIVE_INFINITY;
  for (const edit of editsOf(old, now)) {
    if (edit.oldStart - end > 2 * CONTEXT_LINES) groups.push([]);
    groups.at(-1)?.push(edit);
    end = edit.oldEnd;
  }
  if (groups.length === 0) return '';
  return `--- ${labels.before}\n+++ ${labels.after}\n${groups.map((edits) => hunkOf(old, now, edits)).join('')}`;
}
