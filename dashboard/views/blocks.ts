import type * as routes from '../../src/features/complaints/routes.ts';
import { get, type Item, remove } from '../api.ts';
import { card, emptyState } from '../components/common.ts';
import { actionButton } from '../components/feedback.ts';
import { openBlockForm } from '../components/forms.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { moment } from '../format.ts';
import type { View } from '../view.ts';

async function unblock(pattern: string) {
  await remove<typeof routes.unblock>('/v1/blocks', { pattern });
  return { text: `Lifted the block on ${pattern}.` };
}

const COLUMNS: Column<Item<typeof routes.blocks>>[] = [
  { name: 'Pattern', kind: 'name', cell: ({ pattern }) => pattern },
  { name: 'Reason', kind: 'words', cell: ({ reason }) => reason ?? '–' },
  { name: 'Since', kind: 'number', cell: ({ createdAt }) => moment(createdAt) },
  { name: 'Actions', kind: 'actions', cell: ({ pattern }) => actionButton('Unblock', pattern, () => unblock(pattern)) },
];

export const blocks: View = {
  title: 'Blocks',
  async render() {
    const { items } = await get<typeof routes.blocks>('/v1/blocks');
    const add = h('button', { type: 'button', name: 'block', onclick: () => openBlockForm() }, 'Add a block');
    if (items.length > 0) return card('In force', table(COLUMNS, items), add);
    const advice = 'If a site complains, block it here. Every worker stops asking it within five seconds.';
    return card(null, emptyState('blocks', 'Nothing is blocked', advice, add));
  },
};
