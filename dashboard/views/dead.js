import { get, post } from '../api.js';
import { card, emptyState, pageName, pager, textBox, toolbar } from '../components/common.js';
import { actionButton } from '../components/feedback.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { cause, counted, relative } from '../format.js';
import { go } from '../router.js';

async function retry(which) {
  const { queued } = await post('dead-letters/retry', which);
  return `Queued ${counted(queued, 'dead letter')} again.`;
}

const COLUMNS = [
  { name: 'URL', kind: 'main', cell: pageName },
  { name: 'Cause', cell: cause },
  { name: 'Attempts', kind: 'number', cell: ({ attempts }) => attempts },
  { name: 'Last tried', kind: 'number', cell: ({ fetchedAt }) => relative(fetchedAt) },
  { name: 'Actions', kind: 'actions', cell: ({ url }) => actionButton('Retry', url, () => retry({ url })) },
];

export const dead = {
  title: 'Dead letters',
  isLive: true,
  count: (status) => status.outcomes.dead,
  controls: ({ host }) => toolbar('Filter', (chosen) => go('dead', chosen), textBox('host', 'Host', host)),
  async render(values) {
    const { items, next } = await get('dead-letters', { ...values, limit: 50 });
    if (items.length === 0) {
      const advice = 'A URL comes here when its retries are used up, after time-outs, resets or server errors.';
      return [card(null, emptyState('dead', 'No dead letters', advice)), pager('dead', values, next)];
    }
    const { host } = values;
    const all = h(
      'div',
      {},
      actionButton('Retry all', `of ${host ?? 'them'}`, () => retry({ host })),
    );
    return [card('Retries used up', table(COLUMNS, items), all), pager('dead', values, next)];
  },
};
