import { card, command, emptyState } from '../components/common.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { number, rate, relative } from '../format.js';

function holding({ hosts, holding: names }) {
  const more = hosts > names.length ? ` and ${number(hosts - names.length)} more` : '';
  return names.length > 0 ? names.join(', ') + more : 'No hosts';
}

const nameOf = ({ id, name, pid }) =>
  h('div', { class: 'page-name' }, h('b', {}, id), h('span', { class: 'faint' }, `${name}, process ${pid}`));

const COLUMNS = [
  { name: 'Worker', kind: 'name', cell: nameOf },
  { name: 'Holding', kind: 'words', cell: holding },
  { name: 'Fetched', kind: 'number', cell: ({ fetched }) => number(fetched) },
  { name: 'Rate', kind: 'number', cell: (worker) => `${rate(worker.rate)}/s` },
  { name: 'Started', kind: 'number', cell: ({ startedAt }) => relative(startedAt) },
];

export const workers = {
  title: 'Workers',
  isLive: true,
  count: (status) => status.workers.length,
  render(_values, status) {
    if (status.workers.length > 0) return card(null, table(COLUMNS, status.workers));
    const advice = ['Run ', command('work'), ' with the same store. Any number of workers can share it.'];
    return card(null, emptyState('workers', 'No worker is running', advice));
  },
};
