import { type Child, h } from '../dom.ts';
import { hrefOf, type Params } from '../router.ts';

export interface Column<Row> {
  name: string;
  cell(row: Row): Child;
  kind?: 'main' | 'name' | 'state' | 'words' | 'number' | 'actions';
  heading?: Child;
  sorted?: string;
}

/** Makes the headings that sort a view. `firstOrders` gives each key's order at the first click, the default key first. */
export function sorting<Key extends string>(view: string, firstOrders: Record<Key, 'asc' | 'desc'>, values: Params) {
  const { sort = Object.keys(firstOrders)[0], order = 'asc' } = values;
  return (name: string, key: Key) => {
    const reversed = order === 'asc' ? 'desc' : 'asc';
    const href = hrefOf(view, {
      ...values,
      cursor: null,
      sort: key,
      order: sort === key ? reversed : firstOrders[key],
    });
    const heading = h('a', { href, 'aria-label': `Sort by ${name}` }, name);
    return { name, heading, sorted: sort === key ? `${order}ending` : 'none' };
  };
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
