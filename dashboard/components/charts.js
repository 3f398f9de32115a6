import { h, svg } from '../dom.js';
import { clock, number, short } from '../format.js';
import { toneOf } from './common.js';

const SHORTEST_SPAN_MS = 60_000;

/** A round number at or above `value`, whose half is round too. */
function ceilingOf(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * [2, 4, 6, 8, 10].find((step) => step * unit >= value);
}

/**
 * Stacked areas over time. A series is `{ name, tone, of(sample) }`.
 * The plot stretches to its box; the labels are HTML, so that they keep their size.
 */
export function timeChart(label, samples, series) {
  const end = samples.length > 0 ? Date.parse(samples.at(-1).at) : Date.now();
  const span = Math.max(SHORTEST_SPAN_MS, end - Date.parse(samples[0]?.at ?? new Date()));
  const xs = samples.map(({ at }) => (100 - ((end - Date.parse(at)) / span) * 100).toFixed(2));
  const heightsUpTo = (count) =>
    samples.map((sample) => series.slice(0, count).reduce((sum, { of }) => sum + of(sample), 0));
  const peak = Math.max(0, ...heightsUpTo(series.length));
  const top = ceilingOf(peak);
  const points = (count) =>
    heightsUpTo(count).map((height, i) => `${xs[i]},${(100 - (height / top) * 100).toFixed(2)}`);
  const layers = series.map(({ tone }, i) =>
    svg('g', { class: `tone-${tone}` }, [
      svg('polygon', { points: [...points(i + 1), ...points(i).reverse()].join(' ') }),
      svg('polyline', { points: points(i + 1).join(' ') }),
    ]),
  );
  const description = `${label}, peaking at ${number(peak)}`;
  const frame = { viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': description };
  const labels = (kind, texts) =>
    h(
      'div',
      { class: kind, 'aria-hidden': 'true' },
      texts.map((text) => h('span', {}, text)),
    );
  return h('div', { class: 'chart' }, [
    labels('heights', [top, top / 2, 0].map(short)),
    svg('svg', frame, svg('path', { class: 'grid', d: 'M0 0H100M0 50H100M0 100H100' }), layers.reverse()),
    labels('times', [clock(end - span), clock(end)]),
  ]);
}

export const legend = (series) =>
  h(
    'span',
    { class: 'legend' },
    series.map(({ name, tone }) => h('span', { class: `key tone-${tone}` }, name)),
  );

export const outcomeLegend = (names) =>
  h(
    'span',
    { class: 'legend' },
    names.map((name) => h('span', { class: `key ${toneOf(name)}` }, name)),
  );

/** The outcomes that any URL has, the commonest first. */
export const outcomesIn = ({ outcomes }) =>
  Object.entries(outcomes)
    .filter(([, count]) => count > 0)
    .sort((a, b) => b[1] - a[1]);

/** One bar, shared out among the outcomes. */
export function outcomeBar(counts) {
  const shares = outcomesIn(counts).map(([name, count]) => ({ name, count, label: `${number(count)} ${name}` }));
  return h(
    'div',
    { class: 'bar', role: 'img', 'aria-label': shares.map(({ label }) => label).join(', ') },
    shares.map(({ name, count, label }) =>
      h('span', { class: toneOf(name), title: label, style: { flexGrow: count } }),
    ),
  );
}
