import { type Element, isElement, type Node, outermost } from '../dom/tree.ts';
import { HEADINGS } from '../dom/walk-html.ts';
import { type InlineContext, inline, joinLines } from './markdown-inline.ts';

/** Spans are filled with empty cells up to this column, which bounds what a small page can expand to. */
const MAX_SPANNED_COLUMNS = 64;

/** How far a table has been written. Its piece in the page's next section goes on from there. */
export interface TableState {
  /** The columns of the header, or 0 before there is one. */
  width: number;
  rows: number;
  /** For each column, the first row that no cell above spans. */
  takenUntilRow: number[];
}

const isCell = (element: Element): boolean => element.name === 'td' || element.name === 'th';
const span = (cell: Element, name: string): number =>
  Math.max(1, Number.parseInt(cell.attributes.get(name) ?? '', 10) || 1);

function holds(element: Element, matches: (name: string) => boolean): boolean {
  return element.children.some((child) => isElement(child) && (matches(child.name) || holds(child, matches)));
}

/** Whether the table arranges the page instead of holding data, or holds what a Markdown table cannot. */
function isLayout(table: Element, rows: Element[][], hasHeader: boolean): boolean {
  if (table.attributes.get('role') === 'presentation' || holds(table, (name) => name === 'table')) return true;
  if (hasHeader || rows[0]?.every((cell) => cell.name === 'th')) return false;
  return rows.every((row) => row.length < 2) || holds(table, (name) => name === 'pre' || HEADINGS.has(name));
}

/** The caption, and whatever else stands outside the cells. Browsers show both above the table. */
export function outsideCells(element: Element, inRow: boolean = false, found: Node[] = []): Node[] {
  for (const child of element.children) {
    if (!isElement(child) || !child.hasBlock) {
      if (found.length > 0 || isElement(child) || child.trim()) found.push(child);
    } else if (!inRow || !isCell(child)) {
      if (found.length > 0) found.push(' ');
      outsideCells(child, inRow || child.name === 'tr', found);
    }
  }
  return found;
}

/**
 * A pipe table headed by its first row, or undefined for a table whose cells should be read as blocks.
 * Rows that fit under a header in `state` get none of their own.
 */
export function markdownTable(table: Element, context: InlineContext, state: TableState): string | undefined {
  const rows = outermost(table, (element) => element.name === 'tr')
    .map((row) => outermost(row, isCell))
    .filter((row) => row.length > 0);
  if (rows.length === 0 || isLayout(table, rows, state.width > 0)) return undefined;
  const { takenUntilRow } = state;
  const grid = rows.map((cells) => {
    const row = state.rows++;
    const line: string[] = [];
    for (const cell of cells) {
      while ((takenUntilRow[line.length] ?? 0) > row) line.push('');
      const end = Math.min(line.length + span(cell, 'colspan'), MAX_SPANNED_COLUMNS);
      for (let column = line.length; column < end; column++) takenUntilRow[column] = row + span(cell, 'rowspan');
      line.push(joinLines(inline(cell.children, context), '<br>').replaceAll('|', '\\|'));
      while (line.length < end) line.push('');
    }
    return line;
  });
  const width = grid.reduce((widest, line) => Math.max(widest, line.length), 0);
  const written = (lines: string[][]): string => lines.map((line) => `| ${line.join(' | ')} |`).join('\n');
  if (width <= state.width) return written(grid);
  state.width = width;
  const header = Array.from({ length: width }, (_, column) => grid[0]?.[column] ?? '');
  return written([header, header.map(() => '---'), ...grid.slice(1)]);
}
