import type * as routes from '../../src/features/inspect/routes/pages.ts';
import { get, type Item } from '../api.ts';
import { card, emptyState, outcome, pageName, pager, select, textBox, toolbar } from '../components/common.ts';
import { type Column, table } from '../components/table.ts';
import { relative, size } from '../format.ts';
import { go, type Params } from '../router.ts';
import type { View } from '../view.ts';

type PageRecord = Item<typeof routes.pages>;

const LIMIT = 50;
/** The server scans a limited part of the store for each request, so a rare outcome may take several. */
const MAX_REQUESTS = 25;

const COLUMNS: Column<PageRecord>[] = [
  { name: 'Page', kind: 'main', cell: pageName },
  { name: 'Outcome', cell: outcome },
  { name: 'Depth', kind: 'number', cell: ({ depth }) => depth },
  { name: 'Size', kind: 'number', cell: (record) => (record.size === null ? '–' : size(record.size)) },
  { name: 'Fetched', kind: 'number', cell: ({ fetchedAt }) => relative(fetchedAt) },
];

async function readPage({ host, outcome: wanted, cycle, cursor }: Params) {
  const [all, outcome] = [Boolean(wanted), wanted === 'all' ? null : wanted];
  const items: PageRecord[] = [];
  for (let requests = 0; requests < MAX_REQUESTS; requests++) {
    const limit = LIMIT - items.length;
    const page = await get<typeof routes.pages>('/v1/pages', { host, cycle, all, outcome, cursor, limit });
    items.push(...page.items);
    cursor = page.next ?? undefined;
    if (!cursor || items.length === LIMIT) break;
  }
  return { items, next: cursor };
}

export const pages: View = {
  title: 'Pages',
  controls({ host, outcome: wanted, cycle }, status) {
    const names = (list: string[]) => Object.fromEntries(list.map((name) => [name, name]));
    const outcomes = { '': 'With content', all: 'Every known URL', ...names(Object.keys(status.outcomes)) };
    const labels = status.cycles.map(({ label }) => [label, `In cycle ${label}`] as const);
    const cycles = new Map([['', 'As they are now'], ...labels]);
    return toolbar('Filter', (chosen) => go('pages', chosen), [
      textBox('host', 'Host', host),
      select('outcome', 'Outcome', outcomes, wanted),
      select('cycle', 'Cycle', cycles, cycle),
    ]);
  },
  async render(values) {
    const { items, next } = await readPage(values);
    const empty = next
      ? emptyState('pages', 'None in this part of the store', 'Go on to the next page, or name a host.')
      : emptyState('pages', 'No page matches', 'Choose every known URL to see what is queued or skipped.');
    return [card(null, items.length > 0 ? table(COLUMNS, items) : empty), pager('pages', values, next)];
  },
};
