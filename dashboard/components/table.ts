import { type Child, h } from '../dom.ts';

export interface Column<Row> {
  name: string;
  cell(row: Row): Child;
  kind?: 'main' | 'name' | 'state' | 'words' | 'number' | 'actions';
  heading?: Child;
  sorted?: string;
}

/** On a phone each row becomes a card, whose cells are labelled by `data-label`. */
export function table<Row>(columns: Column<Row>[], rows: Row[]) {
  const headings = columns.map(({ name, kind, heading, sorted }) =>
    h(
      'th',
      { scope: 'col', class: kind, 'aria-sort': sorted },
      heading ?? (kind === 'actions' ? h('span', { class: 'visually-hidden' }, name) : name),
    ),
  );
  const cells = (row: Row) =>
    columns.map(({ name, kind, cell }) => h('td', { class: kind, 'data-label': name }, cell(row)));
  const lines = rows.map((row) => h('tr', {}, cells(row)));
  return h('div', { class: 'scrolls' }, h('table', {}, h('thead', {}, h('tr', {}, headings)), h('tbody', {}, lines)));
}
