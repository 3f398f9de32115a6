import { type InlineContext, inline, joinLines } from './markdown-inline.ts';
import { type Element, isElement, outermost } from './tree.ts';
import { HEADINGS } from './walk-html.ts';

/** Spans are filled with empty cells up to this column, which bounds what a small page can expand to. */
const MAX_SPANNED_COLUMNS = 64;

const isCell = (element: Element): boolean => element.name === 'td' || element.name === 'th';
const span = (cell: Element, name: string): number =>
  Math.max(1, Number.parseInt(cell.attributes.get(name) ?? '', 10) || 1);

function holds(element: Element, matches: (name: string) => boolean): boolean {
  return element.children.some((child) => isElement(child) && (matches(child.name) || holds(child, matches)));
}

/** Whether the table arranges the page instead of holding data, or holds what a Markdown table cannot. */
function isLayout(table: Element, rows: Element[][]): boolean {
  if (table.attributes.get('role') === 'presentation' || holds(table, (name) => name === 'table')) return true;
  if (rows[0]?.every((cell) => cell.name === 'th')) return false;
  return rows.every((row) => row.length < 2) || holds(table, (name) => name === 'pre' || HEADINGS.has(name));
}

/** A pipe table headed by its first row, or undefined for a table whose cells should be read as blocks. */
export function markdownTable(table: Element, context: InlineContext): string | undefined {
  const rows = outermost(table, (element) => element.name === 'tr')
    .map((row) => outermost(row, isCell))
    .filter((row) => row.length > 0);
  if (rows.length === 0 || isLayout(table, rows)) return undefined;
  const takenUntilRow: number[] = [];
  const grid = rows.map((cells, row) => {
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
  const header = Array.from({ length: width }, (_, column) => grid[0]?.[column] ?? '');
  return [header, header.map(() => '---'), ...grid.slice(1)].map((line) => `| ${line.join(' | ')} |`).join('\n');
}
