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

const NEWLINE = 10;

/** A page may have millions of lines, so they are offsets into one buffer and not strings. */
class Lines {
  readonly length: number;
  readonly #bytes: Buffer;
  /** Where each line starts, and then where the last one ends. */
  readonly #starts: Uint32Array;

  constructor(text: string) {
    const bytes = Buffer.from(text === '' || text.endsWith('\n') ? text : `${text}\n`);
    let count = 0;
    for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE) count++;
    this.#starts = new Uint32Array(count + 1);
    for (let at = 0, line = 1; at < bytes.length; at++) if (bytes[at] === NEWLINE) this.#starts[line++] = at + 1;
    this.#bytes = bytes;
    this.length = count;
  }

  equals(line: number, other: Lines, otherLine: number): boolean {
    let [at, otherAt] = [this.#starts[line] as number, other.#starts[otherLine] as number];
    while (this.#bytes[at] === other.#bytes[otherAt++]) if (this.#bytes[at++] === NEWLINE) return true;
    return false;
  }

  marked(mark: string, start: number, end: number): string {
    const lines = this.#bytes.subarray(this.#starts[start], this.#starts[end]);
    const result = Buffer.alloc(lines.length + end - start, mark);
    for (let from = 0, to = 1; from < lines.length; from++, to++) {
      result[to] = lines[from] as number;
      if (lines[from] === NEWLINE) to++;
    }
    return result.toString();
  }
}

/** `diffArrays` only indexes and slices its arrays, so a typed one serves, at half the size. */
const numbersOf = (start: number, end: number): number[] =>
  new Uint32Array(end - start).map((_, i) => start + i) as unknown as number[];

function editsOf(old: Lines, now: Lines): Edit[] {
  const shorter = Math.min(old.length, now.length);
  let head = 0;
  while (head < shorter && old.equals(head, now, head)) head++;
  if (head === old.length && head === now.length) return [];
  let tail = 0;
  while (tail < shorter - head && old.equals(old.length - 1 - tail, now, now.length - 1 - tail)) tail++;
  const whole = { oldStart: head, oldEnd: old.length - tail, newStart: head, newEnd: now.length - tail };

  const runs = diffArrays(numbersOf(head, whole.oldEnd), numbersOf(head, whole.newEnd), {
    comparator: (oldLine, newLine) => old.equals(oldLine, now, newLine),
    maxEditLength: MAX_EDITS,
    timeout: TIME_LIMIT_MS,
  });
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
function hunkOf(old: Lines, now: Lines, edits: Edit[]): string {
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
    hunk += old.marked(' ', shown, oldStart) + old.marked('-', oldStart, oldEnd) + now.marked('+', newStart, newEnd);
    shown = oldEnd;
  }
  return hunk + old.marked(' ', shown, shown + trail);
}

/** A unified diff by lines, or an empty string if no line differs. A missing last newline is no difference. */
export function textDiff(before: string, after: string, labels: { before: string; after: string }): string {
  const [old, now] = [new Lines(before), new Lines(after)];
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
