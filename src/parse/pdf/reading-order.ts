// Most programs draw a page in the order in which it is read, and know that order better than a guess from positions.
// So the file's order is kept, except where the positions show it to be wrong.
import { cellsOf, commonest, groupBy, lineOf } from './lines.ts';
import type { Line } from './types.ts';

const MIN_COLUMN_LINES = 3;
/** Ordering takes quadratic time. A page with more runs is a map or a chart. */
const MAX_RUNS = 300;

const isProse = ({ text, monospace, left, right, size }: Line): boolean =>
  right - left > 10 * size && monospace < 0.5 && (text.split(' ').length >= 4 || /[^\0-\u2e7f]{10}/.test(text));

const widthOf = (lines: readonly Line[]): number => Math.max(...lines.map(({ left, right }) => right - left));

/** Where the second column of running text starts. Unlike a table's, such columns are equally wide and mostly full. */
function secondColumnOf(prose: readonly Line[]): number | null {
  const starts = [...groupBy(prose, ({ left }) => Math.round(left / 3))]
    .filter(([, lines]) => lines.length >= MIN_COLUMN_LINES)
    .sort(([a], [b]) => a - b);
  for (const [, right] of starts) {
    const x = Math.min(...right.map(({ left }) => left)) - 1;
    const left = prose.filter((line) => line.right < x);
    if (left.length < MIN_COLUMN_LINES) continue;
    const isFilled = (lines: Line[]): boolean => {
      const width = Math.max(widthOf(left), widthOf(right));
      return lines.filter((line) => line.right - line.left > 0.7 * width).length >= 0.6 * lines.length;
    };
    const runsOn = (lines: Line[]): boolean => lines.some(({ text }) => /^[\p{Ll}\p{Lo}]/u.test(text));
    if ([left, right].every((lines) => isFilled(lines) && runsOn(lines))) return x;
  }
  return null;
}

/** Whether the file draws two columns line by line across the page, or the second before the first. */
function isOutOfOrder(prose: readonly Line[], x: number): boolean {
  const sided = prose.filter(({ left, right }) => right < x || left > x);
  const switches = sided.filter(({ left }, i) => i > 0 && left > x !== (sided[i - 1] as Line).left > x).length;
  let lowestRight = Number.NEGATIVE_INFINITY;
  let late = 0;
  for (const { left, baseline } of sided) {
    if (left > x) lowestRight = Math.max(lowestRight, baseline);
    else if (baseline <= lowestRight) late++;
  }
  return switches > sided.length / 2 || late > 0.8 * sided.filter(({ right }) => right < x).length;
}

/** A line across both columns ends the columns above it. */
function byColumns(lines: readonly Line[], x: number): Line[] {
  const parts: Line[][] = [];
  let [left, right]: [Line[], Line[]] = [[], []];
  for (const line of lines.toSorted((a, b) => a.baseline - b.baseline)) {
    if (cellsOf(line).some((cell) => cell.left < x && cell.right > x)) {
      parts.push(left, orderLines(right), [line]);
      [left, right] = [[], []];
      continue;
    }
    for (const [isRight, spans] of groupBy(line.spans, (span) => span.left >= x)) {
      (isRight ? right : left).push(lineOf(spans));
    }
  }
  return [...parts, left, orderLines(right)].flat();
}

/** Keeps the order, except that a run of lines comes after those that stand above it, as a title that is drawn last. */
function topToBottom(lines: readonly Line[]): Line[] {
  const runs: { lines: Line[]; left: number; right: number; top: number; bottom: number }[] = [];
  for (const line of lines) {
    const { left, right, baseline, size } = line;
    const run = runs.at(-1);
    if (run && baseline > run.top - size && baseline < run.bottom + 2 * size && left < run.right + 2 * size) {
      run.lines.push(line);
      run.left = Math.min(run.left, left);
      run.right = Math.max(run.right, right);
      run.bottom = Math.max(run.bottom, baseline);
    } else runs.push({ lines: [line], left, right, top: baseline, bottom: baseline });
  }
  if (runs.length > MAX_RUNS) return [...lines];
  const waiting = new Set(runs);
  const ordered: Line[][] = [];
  const take = (run: (typeof runs)[number]): void => {
    waiting.delete(run);
    for (const other of waiting) {
      if (other.bottom < run.top && other.left < run.right && other.right > run.left) take(other);
    }
    ordered.push(run.lines);
  };
  for (const run of waiting) take(run);
  return ordered.flat();
}

function orderLines(lines: readonly Line[]): Line[] {
  const prose = lines.flatMap(cellsOf).filter(isProse);
  const isRightToLeft = commonest(prose, ({ spans }) => spans.some((span) => span.isRightToLeft));
  const x = isRightToLeft || prose.length > 10 * MAX_RUNS ? null : secondColumnOf(prose);
  return x !== null && isOutOfOrder(prose, x) ? byColumns(lines, x) : topToBottom(lines);
}

/** Text that is turned, such as a stamp in the margin, follows the rest of its page. */
export const readingOrder = (lines: readonly Line[]): Line[] =>
  [...groupBy(lines, ({ turns }) => turns)].sort(([a], [b]) => a - b).flatMap(([, same]) => orderLines(same));
