import type * as routes from '../../src/features/inspect/routes/crawl.ts';
import type { Item } from '../api.ts';
import { h, svg } from '../dom.ts';
import { clock, number, short } from '../format.ts';
import type { Status } from '../view.ts';
import { toneOf } from './common.ts';

export type Series = { name?: string; tone: string; of(sample: Sample): number };
type Sample = Item<typeof routes.activity>;
type Counts = Pick<Status, 'outcomes'>;

const SHORTEST_SPAN_MS = 60_000;

/** A round number at or above `value`, whose half is round too. */
function ceilingOf(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** Stacked areas over time. The plot stretches to its box; the labels are HTML, so that they keep their size. */
export function timeChart(label: string, samples: Sample[], series: Series[]) {
  const times = samples.map(({ at }) => Date.parse(at));
  const end = times.at(-1) ?? Date.now();
  const span = Math.max(SHORTEST_SPAN_MS, end - (times[0] ?? end));
  const xs = times.map((time) => (100 - ((end - time) / span) * 100).toFixed(2));
  const heightsUpTo = (count: number) =>
    samples.map((sample) => series.slice(0, count).reduce((sum, { of }) => sum + of(sample), 0));
  const peak = Math.max(0, ...heightsUpTo(series.length));
  const top = ceilingOf(peak);
  const points = (count: number) =>
    heightsUpTo(count).map((height, i) => `${xs[i]},${(100 - (height / top) * 100).toFixed(2)}`);
  const layers = series.map(({ tone }, i) =>
    svg('g', { class: `tone-${tone}` }, [
      svg('polygon', { points: [...points(i + 1), ...points(i).reverse()].join(' ') }),
      svg('polyline', { points: points(i + 1).join(' ') }),
    ]),
  );
  const description = `${label}, peaking at ${number(peak)}`;
  const frame = { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': description };
  const tick = (text: string) => h('span', {}, text);
  const labels = (kind: string, texts: string[]) => h('div', { class: kind, 'aria-hidden': 'true' }, texts.map(tick));
  return h('div', { class: 'chart' }, [
    labels('heights', [top, top / 2, 0].map(short)),
    svg('svg', frame, svg('path', { class: 'grid', d: 'M0 0H100M0 50H100M0 100H100' }), layers.reverse()),
    labels('times', [clock(end - span), clock(end)]),
  ]);
}

const legendKey = ({ name, tone }: Omit<Series, 'of'>) => h('span', { class: `key tone-${tone}` }, name);
export const legend = (series: Omit<Series, 'of'>[]) => h('span', { class: 'legend' }, series.map(legendKey));

/** The outcomes that any URL has, the commonest first. */
export const outcomesIn = ({ outcomes }: Counts) =>
  Object.entries(outcomes)
    .filter(([, count]) => count > 0)
    .sort((a, b) => b[1] - a[1]);

/** One bar, shared out among the outcomes. */
export function outcomeBar(counts: Counts) {
  const shares = outcomesIn(counts).map(([name, count]) => ({ name, count, label: `${number(count)} ${name}` }));
  return h(
    'div',
    { class: 'bar', role: 'img', 'aria-label': shares.map(({ label }) => label).join(', ') },
    shares.map(({ name, count, label }) =>
      h('span', { class: `tone-${toneOf(name)}`, title: label, style: { flexGrow: count } }),
    ),
  );
}
