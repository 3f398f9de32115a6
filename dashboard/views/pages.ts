import type * as routes from '../../src/features/inspect/routes/pages.ts';
import { get, type Item } from '../api.ts';
import { card, emptyState, outcome, pageName, pager, select, textBox, toolbar } from '../components/common.ts';
import { type Column, sorting, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { counted, relative, size } from '../format.ts';
import { go, type Params } from '../router.ts';
import type { Status, View } from '../view.ts';
import { downloadButton } from './download.ts';

type PageRecord = Item<typeof routes.pages>;

const LIMIT = 50;
/** The server scans a limited part of the store for each request, so a rare outcome may take several. */
const MAX_REQUESTS = 25;

const FIRST_ORDERS = { url: 'asc', depth: 'asc', size: 'desc', fetched: 'desc' } as const;

function columns(values: Params, isSorted: boolean): Column<PageRecord>[] {
  const by = isSorted ? sorting('pages', FIRST_ORDERS, values) : (name: string) => ({ name });
  return [
    { ...by('URL', 'url'), kind: 'main', cell: pageName },
    { name: 'Outcome', cell: outcome },
    { ...by('Depth', 'depth'), kind: 'number', cell: ({ depth }) => depth },
    { ...by('Size', 'size'), kind: 'number', cell: (record) => (record.size === null ? '–' : size(record.size)) },
    { ...by('Fetched', 'fetched'), kind: 'number', cell: ({ fetchedAt }) => relative(fetchedAt) },
  ];
}

const selectionOf = ({ host, cycle, outcome: wanted }: Params) => ({
  host,
  cycle,
  all: Boolean(wanted),
  outcome: wanted === 'all' ? null : wanted,
});

async function readPage(values: Params) {
  const { sort = 'url', order } = values;
  const items: PageRecord[] = [];
  for (let requests = 1, { cursor } = values; ; requests++) {
    const query = { ...selectionOf(values), sort, order, cursor, limit: LIMIT - items.length };
    const page = await get<typeof routes.pages>('/v1/pages', query);
    items.push(...page.items);
    if (!page.next || items.length === LIMIT || requests === MAX_REQUESTS) return { ...page, items };
    cursor = page.next;
  }
}

/** For a list that is too long to be counted, from the store's counters. They know nothing of hosts, or of what is media. */
function countOf({ host, cycle, outcome: wanted }: Params, status: Status): string {
  const counts = cycle ? status.cycles.find(({ label }) => label === cycle) : status;
  if (host || !counts) return wanted ? 'URLs' : 'Pages';
  if (!wanted) return `The pages among ${counted(counts.withContent, 'URL')} with content`;
  return counted(wanted === 'all' ? counts.known : counts.outcomes[wanted as PageRecord['outcome']], 'URL');
}

export const pages: View = {
  title: 'Pages',
  controls({ host, outcome: wanted, cycle, sort, order }, status) {
    const names = (list: string[]) => Object.fromEntries(list.map((name) => [name, name]));
    const outcomes = { '': 'With content', all: 'Every known URL', ...names(Object.keys(status.outcomes)) };
    const labels = status.cycles.map(({ label }) => [label, `In cycle ${label}`] as const);
    const cycles = new Map([['', 'As they are now'], ...labels]);
    return toolbar('Filter', (chosen) => go('pages', { ...chosen, sort, order }), [
      textBox('host', 'Host', host),
      select('outcome', 'Outcome', outcomes, wanted),
      select('cycle', 'Cycle', cycles, cycle),
    ]);
  },
  async render(values, status) {
    const { items, next, total } = await readPage(values);
    if (items.length === 0) {
      const empty = next
        ? emptyState('pages', 'None in this part of the store', 'Go on to the next page, or name a host.')
        : emptyState('pages', 'No page matches', 'Choose every known URL to see what is queued or skipped.');
      return [card(null, empty), pager('pages', values, next)];
    }
    const isSorted = total !== undefined;
    const count = isSorted ? counted(total, values.outcome ? 'URL' : 'page') : countOf(values, status);
    const unsorted = values.host
      ? 'This host has too many URLs to sort.'
      : 'Grouped by host. Name a host to sort them.';
    const download = downloadButton(selectionOf(values), isSorted ? count : 'the selection');
    const list = card(count, table(columns(values, isSorted), items), [
      !isSorted && h('small', {}, unsorted),
      download,
    ]);
    return [list, pager('pages', values, next)];
  },
};
