import { legend, outcomeBar, outcomesIn } from '../components/charts.ts';
import { card, command, emptyState, outcome, toneOf } from '../components/common.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { duration, moment, number } from '../format.ts';
import { hrefOf } from '../router.ts';
import type { Status, View } from '../view.ts';

type Cycle = Status['cycles'][number];

const took = ({ startedAt, endedAt }: Cycle) =>
  startedAt ? duration(Math.max(0, (endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt))) : '–';

const COLUMNS: Column<Cycle>[] = [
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

export const cycles: View = {
  title: 'Cycles',
  render(_values, status) {
    const names = new Set(status.cycles.flatMap(outcomesIn).map(([name]) => name));
    const keys = [...names].map((name) => ({ name, tone: toneOf(name) }));
    if (status.cycles.length > 0) return card('Newest first', table(COLUMNS, status.cycles), legend(keys));
    const advice = ['The first seed opens a cycle, and ', command('recrawl'), ' opens the next.'];
    return card(null, emptyState('cycles', 'No cycles yet', advice));
  },
};
