import type * as routes from '../../src/features/inspect/routes/pages.ts';
import { get, type Item, post } from '../api.ts';
import { card, emptyState, pageName, pager, textBox, toolbar } from '../components/common.ts';
import { actionButton } from '../components/feedback.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { cause, counted, relative } from '../format.ts';
import { go, type Params } from '../router.ts';
import type { View } from '../view.ts';

async function retry({ url, host }: Params) {
  const { queued } = await post<typeof routes.retry>('/v1/dead-letters/retry', { url, host });
  return `Queued ${counted(queued, 'dead letter')} again.`;
}

const COLUMNS: Column<Item<typeof routes.dead>>[] = [
  { name: 'URL', kind: 'main', cell: pageName },
  { name: 'Cause', cell: cause },
  { name: 'Attempts', kind: 'number', cell: ({ attempts }) => attempts },
  { name: 'Last tried', kind: 'number', cell: ({ fetchedAt }) => relative(fetchedAt) },
  { name: 'Actions', kind: 'actions', cell: ({ url }) => actionButton('Retry', url, () => retry({ url })) },
];

export const dead: View = {
  title: 'Dead letters',
  autoRefresh: true,
  count: (status) => status.outcomes.dead,
  controls: ({ host }) => toolbar('Filter', (chosen) => go('dead', chosen), textBox('host', 'Host', host)),
  async render(values) {
    const { host, cursor } = values;
    const { items, next } = await get<typeof routes.dead>('/v1/dead-letters', { host, cursor, limit: 50 });
    if (items.length === 0) {
      const advice = 'A URL comes here when its retries are used up, after time-outs, resets or server errors.';
      return [card(null, emptyState('dead', 'No dead letters', advice)), pager('dead', values, next)];
    }
    const all = actionButton('Retry all', `of ${host ?? 'them'}`, () => retry({ host }));
    return [card('Retries used up', table(COLUMNS, items), h('div', {}, all)), pager('dead', values, next)];
  },
};
