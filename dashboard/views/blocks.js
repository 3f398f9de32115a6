import { get, remove } from '../api.js';
import { card, emptyState } from '../components/common.js';
import { actionButton } from '../components/feedback.js';
import { openBlockForm } from '../components/forms.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { moment } from '../format.js';

async function unblock(pattern) {
  await remove('blocks', { pattern });
  return `Lifted the block on ${pattern}.`;
}

const COLUMNS = [
  { name: 'Pattern', kind: 'name', cell: ({ pattern }) => pattern },
  { name: 'Reason', kind: 'words', cell: ({ reason }) => reason ?? '–' },
  { name: 'Since', kind: 'number', cell: ({ createdAt }) => moment(createdAt) },
  { name: 'Actions', kind: 'actions', cell: ({ pattern }) => actionButton('Unblock', pattern, () => unblock(pattern)) },
];

export const blocks = {
  title: 'Blocks',
  isLive: true,
  async render() {
    const { items } = await get('blocks');
    const add = h('button', { type: 'button', name: 'block', onclick: () => openBlockForm() }, 'Add a block');
    if (items.length > 0) return card('In force', table(COLUMNS, items), add);
    const advice = 'If a site complains, block it here. Every worker stops asking it within five seconds.';
    return card(null, emptyState('blocks', 'Nothing is blocked', advice, add));
  },
};
