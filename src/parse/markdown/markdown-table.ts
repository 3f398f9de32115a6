import { type Element, holds, isElement, type Node, outermost, textOf } from '../dom/tree.ts';
import { HEADINGS } from '../dom/walk-html.ts';
import { type InlineContext, inline, joinLines } from './markdown-inline.ts';

/** Spans are filled with empty cells up to this column, which bounds what a small page can expand to. */
const MAX_SPANNED_COLUMNS = 64;
/** A table that holds tables, and has more text than this in one cell, arranges a page. */
const MAX_CELL_LENGTH = 1000;
const MAX_REPEATED_LENGTH = 100;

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

/** The rows of cells as a browser draws them: the head first and the foot last, wherever they are written. */
function rowsOf(table: Element): Element[][] {
  const place = ({ parent }: Element): number => (parent?.name === 'tfoot' ? 1 : parent?.name === 'thead' ? -1 : 0);
  const rows = outermost(table, (element) => element.name === 'tr');
  // Only the first head and the first foot move, and a table with several is left in its order.
  const groups = table.children.filter(
    (child) => isElement(child) && (child.name === 'thead' || child.name === 'tfoot'),
  );
  if (new Set(groups.map((group) => (group as Element).name)).size === groups.length)
    rows.sort((a, b) => place(a) - place(b));
  return rows.map((row) => outermost(row, isCell)).filter((row) => row.length > 0);
}

const isHeading = (cell: Element): boolean => cell.name === 'th' || cell.parent?.parent?.name === 'thead';
/** The corner of a table with headings on two sides may be an ordinary cell. */
const isHeaderRow = (row: Element[] = []): boolean =>
  row.some(isHeading) && row.every((cell, column) => isHeading(cell) || (column === 0 && textOf(cell).trim() === ''));

/** Whether the table arranges the page instead of holding data, or holds what a Markdown table cannot. */
function isLayout(table: Element, rows: Element[][], hasHeader: boolean): boolean {
  if (table.attributes.get('role') === 'presentation') return true;
  const isHeaded = hasHeader || isHeaderRow(rows[0]);
  const isNarrow = rows.every((row) => row.length < 2);
  if (holds(table, ({ name }) => name === 'table')) {
    const hasRowHeadings = rows.filter((row) => row.length > 1 && row[0]?.name === 'th').length * 2 > rows.length;
    const isPage = (cell: Element): boolean =>
      holds(cell, ({ name }) => HEADINGS.has(name)) || textOf(cell).length > MAX_CELL_LENGTH;
    return isNarrow || !(isHeaded || hasRowHeadings) || rows.some((row) => row.some(isPage));
  }
  return !isHeaded && (isNarrow || holds(table, ({ name }) => name === 'pre' || HEADINGS.has(name)));
}

/** A cell cannot hold a pipe table, so each row becomes a line, on which each value has its heading. */
function innerTable(table: Element, context: InlineContext): string {
  const cells = rowsOf(table);
  const rows = cells.map((row) => row.map((cell) => inline(cell.children, context).trim()));
  const fits = rows.length > 1 && rows.every((row) => row.length === rows[0]?.length);
  // Headings are repeated for each row, so long ones are not.
  const headings =
    fits && isHeaderRow(cells[0]) && rows[0]?.every(({ length }) => length <= MAX_REPEATED_LENGTH)
      ? rows[0]
      : undefined;
  const lines = rows.map((row, at) => {
    if (headings)
      return at === 0
        ? ''
        : row
            .map((text, column) => (text && headings[column] ? `${headings[column]}: ${text}` : text))
            .filter(Boolean)
            .join('; ');
    return row
      .filter(Boolean)
      .join(row.length === 2 && cells[at]?.[0]?.name === 'th' && cells[at]?.[1]?.name === 'td' ? ': ' : '; ');
  });
  return [inline(outsideCells(table), context), ...lines].join('\n');
}

/** The caption, and whatever else stands outside the cells. Browsers show both above the table. */
export function outsideCells(element: Element, inRow: boolean = false, found: Node[] = []): Node[] {
  for (const child of element.children) {
    if (!isElement(child) || !child.hasBlock || child.name === 'pre' || child.name === 'math') {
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
  const rows = rowsOf(table);
  if (rows.length === 0 || isLayout(table, rows, state.width > 0)) return undefined;
  const { takenUntilRow } = state;
  const inCell: InlineContext = { ...context, innerTable: (inner) => innerTable(inner, inCell) };
  const grid = rows.map((cells) => {
    const row = state.rows++;
    const line: string[] = [];
    for (const cell of cells) {
      while ((takenUntilRow[line.length] ?? 0) > row) line.push('');
      const end = Math.min(line.length + span(cell, 'colspan'), MAX_SPANNED_COLUMNS);
      for (let column = line.length; column < end; column++) takenUntilRow[column] = row + span(cell, 'rowspan');
      line.push(joinLines(inline(cell.children, inCell), '<br>').replaceAll('|', '\\|'));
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
