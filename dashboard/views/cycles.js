import { outcomeBar, outcomeLegend, outcomesIn } from '../components/charts.js';
import { card, command, emptyState, outcome } from '../components/common.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { duration, moment, number } from '../format.js';
import { hrefOf } from '../router.js';

const took = ({ startedAt, endedAt }) =>
  startedAt ? duration(Math.max(0, (endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt))) : '–';

const COLUMNS = [
  {
    name: 'Cycle',
    kind: 'name',
    cell: ({ label }) => h('a', { href: hrefOf('pages', { cycle: label, outcome: 'all' }) }, `Cycle ${label}`),
  },
  { name: 'State', kind: 'state', cell: ({ status, reason }) => outcome({ outcome: status, reason }) },
  { name: 'Outcomes', kind: 'words', cell: outcomeBar },
  { name: 'URLs', kind: 'number', cell: ({ known }) => number(known) },
  { name: 'Errors', kind: 'number', cell: ({ outcomes }) => number(outcomes.failed + outcomes.dead) },
  { name: 'Started', kind: 'number', cell: ({ startedAt }) => moment(startedAt) },
  { name: 'Duration', kind: 'number', cell: took },
  { name: 'Deadline', kind: 'number', cell: ({ deadlineAt }) => moment(deadlineAt) },
];

export const cycles = {
  title: 'Cycles',
  isLive: true,
  render(_values, status) {
    const names = new Set(status.cycles.flatMap(outcomesIn).map(([name]) => name));
    if (status.cycles.length > 0) return card('Newest first', table(COLUMNS, status.cycles), outcomeLegend([...names]));
    const advice = ['The first seed opens a cycle, and ', command('recrawl'), ' opens the next.'];
    return card(null, emptyState('cycles', 'No cycles yet', advice));
  },
};
