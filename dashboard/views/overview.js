import { get } from '../api.js';
import { legend, outcomeBar, outcomesIn, timeChart } from '../components/charts.js';
import { card, emptyState, outcome, pageName, toneOf } from '../components/common.js';
import { seedButton } from '../components/forms.js';
import { h } from '../dom.js';
import { counted, number, rate, relative } from '../format.js';
import { hrefOf } from '../router.js';

const RATE = [{ tone: 'good', of: (sample) => sample.rate }];
const QUEUE = [{ tone: 'busy', of: (sample) => sample.queued }];
const OUTCOMES = [
  { name: 'fetched', tone: 'good', of: ({ done, errors }) => done - errors },
  { name: 'errors', tone: 'bad', of: (sample) => sample.errors },
  { name: 'skipped', tone: 'quiet', of: (sample) => sample.skipped },
];

function figures({ withContent, known, outcomes, hosts, workers, ...status }) {
  const figure = (name, value, note, href) =>
    h('a', { class: 'card figure', href }, h('span', {}, name), h('strong', {}, value), h('small', {}, note));
  const { queued, failed, dead } = outcomes;
  const errorList = dead === 0 && failed > 0 ? hrefOf('pages', { outcome: 'failed' }) : hrefOf('dead');
  return h('div', { class: 'figures' }, [
    figure('With content', number(withContent), `of ${counted(known, 'known URL')}`, hrefOf('pages')),
    figure('Requests a second', rate(status.rate), `by ${counted(workers.length, 'worker')}`, hrefOf('workers')),
    figure('Queued', number(queued), `on ${counted(hosts.active + hosts.waiting, 'host')}`, hrefOf('hosts')),
    figure('Errors', number(failed + dead), `${number(failed)} failed, ${number(dead)} dead`, errorList),
  ]);
}

function outcomeList(status) {
  const line = ([name, count]) => {
    const reasons = Object.entries(status.reasons[name] ?? {}).map(([reason, urls]) =>
      urls === count ? reason : `${reason} ${number(urls)}`,
    );
    return h('li', {}, [
      h('a', { class: `key ${toneOf(name)}`, href: hrefOf('pages', { outcome: name }) }, name),
      h('span', { class: 'faint' }, reasons.join(', ')),
      h('b', {}, number(count)),
    ]);
  };
  return h('div', { class: 'padded' }, outcomeBar(status), h('ul', { class: 'tally' }, outcomesIn(status).map(line)));
}

function arrivals(records) {
  if (records.length === 0) return h('p', { class: 'padded faint' }, 'Pages appear here as they are stored.');
  const line = (record) =>
    h('li', {}, pageName(record), outcome(record), h('time', { class: 'faint' }, relative(record.fetchedAt)));
  return h('ul', { class: 'arrivals' }, records.map(line));
}

export const overview = {
  title: 'Overview',
  isLive: true,
  async render(_values, status) {
    if (status.known === 0) {
      const advice = 'Give the crawl a place to start, and watch its pages arrive here.';
      return card(null, emptyState('overview', 'Nothing has been crawled yet', advice, seedButton()));
    }
    const [{ items: samples }, latest] = await Promise.all([get('activity'), get('pages/latest', { limit: 7 })]);
    const unit = (text) => h('span', { class: 'faint' }, text);
    return [
      figures(status),
      h('div', { class: 'thirds' }, [
        card('Rate', timeChart('URLs finished a second', samples, RATE), unit('URLs a second')),
        card('Queue', timeChart('URLs queued', samples, QUEUE), unit('URLs waiting')),
        card('This cycle', timeChart('Outcomes in this cycle', samples, OUTCOMES), legend(OUTCOMES)),
      ]),
      h('div', { class: 'split' }, card('Just arrived', arrivals(latest.items)), card('Outcomes', outcomeList(status))),
    ];
  },
};
