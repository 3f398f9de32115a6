import { get } from '../api.js';
import { badge, card, emptyState, pager, select, textBox, toolbar } from '../components/common.js';
import { openBlockForm, openDelayForm, seedButton } from '../components/forms.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { duration, number, relative } from '../format.js';
import { go, hrefOf } from '../router.js';

/** The server counts a queue no further. */
const MOST_QUEUED = 1000;
const SUBSETS = { '': 'All hosts', active: 'Held by a worker', waiting: 'Waiting', deferred: 'Deferred' };
const FIRST_ORDERS = { host: 'asc', fetched: 'desc', delay: 'desc', next: 'asc' };

function sortable(name, key, { sort = 'host', order = 'asc', only, prefix }) {
  const isSorted = sort === key;
  const turned = order === 'asc' ? 'desc' : 'asc';
  const href = hrefOf('hosts', { only, prefix, sort: key, order: isSorted ? turned : FIRST_ORDERS[key] });
  const heading = h('a', { href, 'aria-label': `Sort by ${name}` }, name);
  return { name, heading, sorted: isSorted ? `${order}ending` : 'none' };
}

function actions({ host, state }) {
  const button = (label, subject, onclick) => h('button', { type: 'button', 'aria-label': subject, onclick }, label);
  if (state === 'blocked') return h('a', { class: 'button', href: hrefOf('blocks') }, 'See blocks');
  return [
    button('Delay', `Delay ${host}`, () => openDelayForm(host)),
    button('Block', `Block ${host}`, () => openBlockForm(host)),
  ];
}

const columns = (values) => [
  {
    ...sortable('Host', 'host', values),
    kind: 'name',
    cell: ({ host }) => h('a', { href: hrefOf('pages', { host, outcome: 'all' }) }, host),
  },
  { name: 'State', kind: 'state', cell: ({ state }) => badge(state) },
  { name: 'Why', kind: 'words', cell: ({ why }) => why },
  { name: 'Queued', kind: 'number', cell: ({ queued }) => number(queued) + (queued >= MOST_QUEUED ? '+' : '') },
  { ...sortable('Fetched', 'fetched', values), kind: 'number', cell: ({ fetched }) => number(fetched) },
  { ...sortable('Delay', 'delay', values), kind: 'number', cell: ({ delayMs }) => duration(delayMs) },
  { ...sortable('Next', 'next', values), kind: 'number', cell: ({ nextAt }) => relative(nextAt) },
  { name: 'Actions', kind: 'actions', cell: actions },
];

export const hosts = {
  title: 'Hosts',
  isLive: true,
  controls: ({ sort, order, only, prefix }) =>
    toolbar('Filter', (chosen) => go('hosts', { sort, order, ...chosen }), [
      textBox('prefix', 'Host name starts with', prefix),
      select('only', 'Which hosts', SUBSETS, only),
    ]),
  async render(values) {
    const { items, next } = await get('hosts', { ...values, limit: 50 });
    if (items.length > 0) return [card(null, table(columns(values), items)), pager('hosts', values, next)];
    const empty =
      values.prefix || values.only
        ? emptyState('hosts', 'No host matches', 'Shorten the name, or choose all hosts.')
        : emptyState('hosts', 'No hosts yet', 'A host is listed once a URL of it has been queued.', seedButton());
    return card(null, empty);
  },
};
