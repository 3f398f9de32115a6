import { card, command, emptyState } from '../components/common.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { number, rate, relative } from '../format.ts';
import type { Status, View } from '../view.ts';

type Worker = Status['workers'][number];

function leasedHosts({ hosts, holding: names }: Worker) {
  const more = hosts > names.length ? ` and ${number(hosts - names.length)} more` : '';
  return names.length > 0 ? names.join(', ') + more : 'No hosts';
}

const nameOf = ({ id, name, pid }: Worker) =>
  h('div', { class: 'page-name' }, h('b', {}, id), h('span', { class: 'faint' }, `${name}, process ${pid}`));

const COLUMNS: Column<Worker>[] = [
  { name: 'Worker', kind: 'name', cell: nameOf },
  { name: 'Holding', kind: 'words', cell: leasedHosts },
  { name: 'Fetched', kind: 'number', cell: ({ fetched }) => number(fetched) },
  { name: 'Rate', kind: 'number', cell: (worker) => `${rate(worker.rate)}/s` },
  { name: 'Started', kind: 'number', cell: ({ startedAt }) => relative(startedAt) },
];

export const workers: View = {
  title: 'Workers',
  count: (status) => status.workers.length,
  render(_values, status) {
    if (status.workers.length > 0) return card(null, table(COLUMNS, status.workers));
    const advice = ['Run ', command('work'), ' with the same store. Any number of workers can share it.'];
    return card(null, emptyState('workers', 'No worker is running', advice));
  },
};
