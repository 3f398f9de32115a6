import { h } from '../dom.js';

/**
 * A column is `{ name, cell(row) }`, with optionally a `kind` (main, name, state, words, number or actions), and a `heading` and
 * `sorted` if it can be sorted. On a phone each row becomes a card, whose cells are labelled by `data-label`.
 */
export function table(columns, rows) {
  const headings = columns.map(({ name, kind, heading, sorted }) =>
    h(
      'th',
      { scope: 'col', class: kind, 'aria-sort': sorted },
      heading ?? (kind === 'actions' ? h('span', { class: 'unseen' }, name) : name),
    ),
  );
  const line = (row) =>
    h(
      'tr',
      {},
      columns.map(({ name, kind, cell }) => h('td', { class: kind, 'data-label': name }, cell(row))),
    );
  return h(
    'div',
    { class: 'scrolls' },
    h('table', {}, h('thead', {}, h('tr', {}, headings)), h('tbody', {}, rows.map(line))),
  );
}
