// A table is a run of lines whose cells stay within the same columns.
import { LEADER } from './headings.ts';
import { cellsOf } from './lines.ts';
import type { BodyStyle, Line } from './types.ts';

const MAX_COLUMNS = 30;
/** In font sizes. */
const MAX_ROW_GAP = 3;

type Column = { left: number; right: number };

const overlaps = (a: Column, b: Column): boolean => a.left < b.right && b.left < a.right;

/** The columns, widened to hold these cells. Null if a cell would join two of them. */
function withCells(columns: readonly Column[], cells: readonly Line[]): Column[] | null {
  const widened = columns.map((column) => ({ ...column }));
  for (const { left, right } of cells) {
    const [column, another] = widened.filter((each) => overlaps(each, { left, right }));
    if (another) return null;
    if (column) Object.assign(column, { left: Math.min(left, column.left), right: Math.max(right, column.right) });
    else widened.push({ left, right });
  }
  return widened.length > MAX_COLUMNS ? null : widened.sort((a, b) => a.left - b.left);
}

/** The table that starts at `lines[start]`, if one does, and the index of the first line after it. */
export function tableAt(
  lines: readonly Line[],
  start: number,
  body: BodyStyle,
): { rows: Line[][][]; end: number } | null {
  if (cellsOf(lines[start] as Line).length < 2) return null;
  const rows: { cells: Line[]; top: number; end: number }[] = [];
  let columns: Column[] = [];
  let bottom = (lines[start] as Line).baseline;
  for (let at = start; at < lines.length; at++) {
    const line = lines[at] as Line;
    const row = rows.at(-1);
    const cells = cellsOf(line);
    const step = (line.baseline - bottom) / line.size;
    const isOutside = step > MAX_ROW_GAP || line.baseline < (row?.top ?? bottom) - 2 * line.size;
    const widened = line.heading || isOutside || LEADER.test(line.text) ? null : withCells(columns, cells);
    if (!widened || widened.length < 2) break;
    columns = widened;
    bottom = Math.max(bottom, line.baseline);
    const isInFirstColumn = overlaps(cells[0] as Line, columns[0] as Column);
    // A line that starts no row is more of a cell whose text is wrapped.
    const startsRow = step > 0.5 && (step > 1.15 * body.leading || (isInFirstColumn && cells.length > 1));
    if (!row || startsRow) rows.push({ cells, top: line.baseline, end: at + 1 });
    else Object.assign(row, { cells: row.cells.concat(cells), end: at + 1 });
  }
  const grid = rows.map(({ cells }) => columns.map((column) => cells.filter((cell) => overlaps(cell, column))));
  const filled = grid.map((row) => row.filter((cell) => cell.length > 0).length);
  const count = filled.findLastIndex((cells) => cells > 1) + 1;
  const full = filled.filter((cells) => cells > 1 && cells >= columns.length / 2).length;
  return full >= 2 && full > count / 2 ? { rows: grid.slice(0, count), end: rows[count - 1]?.end as number } : null;
}
