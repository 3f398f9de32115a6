// Gives its usual name to an element that only a role or a style makes a table, a superscript or the like.
import { type Element, outermost } from '../dom/tree.ts';

const STYLED: [RegExp, string][] = [
  [/vertical-align\s*:\s*super/i, 'sup'],
  [/vertical-align\s*:\s*sub/i, 'sub'],
  [/text-decoration[\w-]*\s*:\s*line-through/i, 'del'],
];
const CELLS = new Map(Object.entries({ cell: 'td', columnheader: 'th', rowheader: 'th' }));

const roleOf = ({ attributes }: Element): string => attributes.get('role') ?? '';

function renameTable(table: Element): void {
  const rows = outermost(table, (inner) => roleOf(inner) === 'row');
  const cells = rows.flatMap((row) => outermost(row, (inner) => CELLS.has(roleOf(inner))));
  if (cells.length === 0) return;
  table.name = 'table';
  for (const row of rows) row.name = 'tr';
  for (const cell of cells) {
    cell.name = CELLS.get(roleOf(cell)) as string;
    for (let outer: Element | null = cell; outer && !outer.hasBlock; outer = outer.parent) outer.hasBlock = true;
  }
}

export function renameToEquivalent(element: Element): void {
  const { name, attributes } = element;
  if (name === 'span') {
    const style = attributes.get('style');
    if (style) element.name = STYLED.find(([pattern]) => pattern.test(style))?.[1] ?? name;
  } else if (name === 'div' && attributes.has('role')) {
    const level = attributes.get('aria-level') ?? '2';
    if (roleOf(element) === 'table') renameTable(element);
    else if (roleOf(element) === 'heading' && /^[1-6]$/.test(level)) element.name = `h${level}`;
  }
}
