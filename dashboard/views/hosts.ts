import type * as routes from '../../src/features/inspect/routes/crawl.ts';
import { get, type Item } from '../api.ts';
import { badge, card, emptyState, pager, select, textBox, toolbar } from '../components/common.ts';
import { openBlockForm, openDelayForm, seedButton } from '../components/forms.ts';
import { type Column, sorting, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { DELAY_CAUSES, delayLength, number, relative } from '../format.ts';
import { go, hrefOf } from '../router.ts';
import type { View } from '../view.ts';

type Host = Item<typeof routes.hosts>;

/** The server stops counting a host's queue here. */
const MAX_QUEUED = 1000;
const SUBSETS = { '': 'All hosts', active: 'Held by a worker', waiting: 'Waiting', deferred: 'Deferred' };
const FIRST_ORDERS = { host: 'asc', fetched: 'desc', delay: 'desc', next: 'asc' } as const;

function actions({ host, state }: Host) {
  const button = (label: string, open: (host: string) => void) =>
    h('button', { type: 'button', 'aria-label': `${label} ${host}`, onclick: () => open(host) }, label);
  if (state === 'blocked') return h('a', { class: 'button', href: hrefOf('blocks') }, 'See blocks');
  return [button('Delay', openDelayForm), button('Block', openBlockForm)];
}

const stateBadge = ({ state, blocks }: Host) => badge(state === 'idle' && blocks.length > 0 ? 'partly blocked' : state);

const delay = ({ delayMs, delayCause }: Host) =>
  h(
    'div',
    {},
    delayLength(delayMs, delayCause),
    delayCause !== 'crawl' && h('small', { class: 'below' }, DELAY_CAUSES[delayCause]),
  );

const columns = (by: ReturnType<typeof sorting<keyof typeof FIRST_ORDERS>>): Column<Host>[] => [
  {
    ...by('Host', 'host'),
    kind: 'name',
    cell: ({ host }) => h('a', { href: hrefOf('pages', { host, outcome: 'all' }) }, host),
  },
  { name: 'State', kind: 'state', cell: stateBadge },
  { name: 'Why', kind: 'words', cell: ({ why }) => why },
  { name: 'Queued', kind: 'number', cell: ({ queued }) => number(queued) + (queued >= MAX_QUEUED ? '+' : '') },
  { ...by('Fetched', 'fetched'), kind: 'number', cell: ({ fetched }) => number(fetched) },
  { ...by('Delay', 'delay'), kind: 'number', cell: delay },
  { ...by('Next', 'next'), kind: 'number', cell: ({ nextAt }) => relative(nextAt) },
  { name: 'Actions', kind: 'actions', cell: actions },
];

export const hosts: View = {
  title: 'Hosts',
  controls: ({ sort, order, only, prefix }) =>
    toolbar('Filter', (chosen) => go('hosts', { sort, order, ...chosen }), [
      textBox('prefix', 'Host name or URL', prefix),
      select('only', 'Which hosts', SUBSETS, only),
    ]),
  async render(values) {
    const { sort, order, only, prefix, cursor } = values;
    const { items, next } = await get<typeof routes.hosts>('/v1/hosts', {
      sort,
      order,
      only,
      name: prefix,
      cursor,
      limit: 50,
    });
    if (items.length > 0)
      return [card(null, table(columns(sorting('hosts', FIRST_ORDERS, values)), items)), pager('hosts', values, next)];
    const empty =
      prefix || only
        ? emptyState('hosts', 'No host matches', 'Shorten the name, or choose all hosts.')
        : emptyState('hosts', 'No hosts yet', 'A host is listed once a URL of it has been queued.', seedButton());
    return card(null, empty);
  },
};
