import type * as crawl from '../../src/features/inspect/routes/crawl.ts';
import type * as pages from '../../src/features/inspect/routes/pages.ts';
import { get, type Item } from '../api.ts';
import { legend, outcomeBar, outcomesIn, type Series, timeChart } from '../components/charts.ts';
import { card, definitionList, emptyState, outcome, pageName, toneOf } from '../components/common.ts';
import { seedButton } from '../components/forms.ts';
import { h } from '../dom.ts';
import { counted, number, rate, relative, size } from '../format.ts';
import { hrefOf } from '../router.ts';
import type { Status, View } from '../view.ts';

type PageRecord = Item<typeof pages.latest>;

const RATE: Series[] = [{ tone: 'good', of: (sample) => sample.rate }];
const QUEUE: Series[] = [{ tone: 'busy', of: (sample) => sample.queued }];
const OUTCOMES: Series[] = [
  { name: 'fetched', tone: 'good', of: ({ done, errors }) => done - errors },
  { name: 'errors', tone: 'bad', of: (sample) => sample.errors },
  { name: 'skipped', tone: 'quiet', of: (sample) => sample.skipped },
];

function figures({ withContent, known, outcomes, hosts, workers, ...status }: Status) {
  const figure = (name: string, value: string, note: string, href: string) =>
    h('a', { class: 'card figure', href }, h('span', {}, name), h('strong', {}, value), h('small', {}, note));
  const { queued, failed } = outcomes;
  const dead = outcomes.dead + status.media.dead;
  const errorList = dead === 0 && failed > 0 ? hrefOf('pages', { outcome: 'failed' }) : hrefOf('dead');
  return h('div', { class: 'figures' }, [
    figure('With content', number(withContent), `of ${counted(known, 'known URL')}`, hrefOf('pages')),
    figure('Requests a second', rate(status.rate), `by ${counted(workers.length, 'worker')}`, hrefOf('workers')),
    figure('Queued', number(queued), `on ${counted(hosts.active + hosts.waiting, 'host')}`, hrefOf('hosts')),
    figure('Errors', number(failed + dead), `${number(failed)} failed, ${number(dead)} dead`, errorList),
  ]);
}

function outcomeList(status: Status) {
  const line = ([name, count]: [string, number]) => {
    const reasons = Object.entries(status.reasons[name] ?? {}).map(([reason, urls]) =>
      urls === count ? reason : `${reason} ${number(urls)}`,
    );
    return h('li', {}, [
      h('a', { class: `key tone-${toneOf(name)}`, href: hrefOf('pages', { outcome: name }) }, name),
      h('span', { class: 'faint' }, reasons.join(', ')),
      h('b', {}, number(count)),
    ]);
  };
  return h(
    'div',
    { class: 'padded' },
    outcomeBar(status),
    h('ul', { class: 'outcome-counts' }, outcomesIn(status).map(line)),
  );
}

function storeSize({ size: { databaseBytes, blobBytes, nodes } }: Status) {
  const total = h('span', { class: 'faint' }, blobBytes !== null && `${size(databaseBytes + blobBytes)} in all`);
  const parts = definitionList([
    ['Database', size(databaseBytes)],
    ...nodes.map(({ node, bytes }): [string, string] => [`On ${node}`, bytes === null ? 'No answer' : size(bytes)]),
    ['Page bodies', blobBytes === null ? 'In the database, or in too many files to add up' : size(blobBytes)],
  ]);
  return card('Size of the store', parts, total);
}

function latestPages(records: PageRecord[]) {
  if (records.length === 0) return h('p', { class: 'padded faint' }, 'Pages appear here as they are stored.');
  const line = (record: PageRecord) =>
    h('li', {}, pageName(record), outcome(record), h('time', { class: 'faint' }, relative(record.fetchedAt)));
  return h('ul', { class: 'latest-pages' }, records.map(line));
}

export const overview: View = {
  title: 'Overview',
  async render(_values, status) {
    if (status.known === 0) {
      const advice = 'Give the crawl a place to start, and watch its pages arrive here.';
      return card(null, emptyState('overview', 'Nothing has been crawled yet', advice, seedButton()));
    }
    const [{ items: samples }, latest] = await Promise.all([
      get<typeof crawl.activity>('/v1/activity'),
      get<typeof pages.latest>('/v1/pages/latest', { limit: 7 }),
    ]);
    const unit = (text: string) => h('span', { class: 'faint' }, text);
    return [
      figures(status),
      h('div', { class: 'thirds' }, [
        card('Rate', timeChart('URLs finished a second', samples, RATE), unit('URLs a second')),
        card('Queue', timeChart('URLs queued', samples, QUEUE), unit('URLs waiting')),
        card('This cycle', timeChart('Outcomes in this cycle', samples, OUTCOMES), legend(OUTCOMES)),
      ]),
      h(
        'div',
        { class: 'split' },
        card('Just arrived', latestPages(latest.items)),
        card('Outcomes', outcomeList(status)),
      ),
      storeSize(status),
    ];
  },
};
