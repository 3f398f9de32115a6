import { get } from '../api.js';
import { card, emptyState, outcome, pageName, pager, select, textBox, toolbar } from '../components/common.js';
import { table } from '../components/table.js';
import { relative, size } from '../format.js';
import { go } from '../router.js';

const LIMIT = 50;
/** The server looks at a bounded stretch of the store for each request, so a rare outcome may take several. */
const MOST_REQUESTS = 25;

const COLUMNS = [
  { name: 'Page', kind: 'main', cell: pageName },
  { name: 'Outcome', cell: outcome },
  { name: 'Depth', kind: 'number', cell: ({ depth }) => depth },
  { name: 'Size', kind: 'number', cell: (record) => (record.size === null ? '–' : size(record.size)) },
  { name: 'Fetched', kind: 'number', cell: ({ fetchedAt }) => relative(fetchedAt) },
];

async function readSome({ host, outcome: wanted, cycle, cursor }) {
  const query = { host, cycle, ...(wanted === 'all' ? { all: true } : { outcome: wanted, all: Boolean(wanted) }) };
  const found = { items: [], next: cursor };
  for (let asked = 0; asked < MOST_REQUESTS; asked++) {
    const { items, next } = await get('pages', { ...query, cursor: found.next, limit: LIMIT - found.items.length });
    found.items.push(...items);
    found.next = next;
    if (!next || found.items.length === LIMIT) break;
  }
  return found;
}

export const pages = {
  title: 'Pages',
  controls({ host, outcome: wanted, cycle }, status) {
    const names = (list) => Object.fromEntries(list.map((name) => [name, name]));
    const outcomes = { '': 'With content', all: 'Every known URL', ...names(Object.keys(status.outcomes)) };
    const cycles = new Map([
      ['', 'As they are now'],
      ...status.cycles.map(({ label }) => [label, `In cycle ${label}`]),
    ]);
    return toolbar('Filter', (chosen) => go('pages', chosen), [
      textBox('host', 'Host', host),
      select('outcome', 'Outcome', outcomes, wanted),
      select('cycle', 'Cycle', cycles, cycle),
    ]);
  },
  async render(values) {
    const { items, next } = await readSome(values);
    const empty = next
      ? emptyState('pages', 'None in this part of the store', 'Go on to the next page, or name a host.')
      : emptyState('pages', 'No page matches', 'Choose every known URL to see what is queued or skipped.');
    return [card(null, items.length > 0 ? table(COLUMNS, items) : empty), pager('pages', values, next)];
  },
};
