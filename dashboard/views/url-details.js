import { get, post } from '../api.js';
import { badge, card, facts, outcome, urlLink } from '../components/common.js';
import { actionButton } from '../components/feedback.js';
import { openBlockForm } from '../components/forms.js';
import { table } from '../components/table.js';
import { h } from '../dom.js';
import { cause, duration, moment, size } from '../format.js';
import { versionCards } from './url-versions.js';

const MOST_ATTEMPTS = 20;

const ATTEMPTS = [
  { name: 'When', kind: 'name', cell: ({ startedAt }) => moment(startedAt) },
  { name: 'Answer', kind: 'words', cell: ({ status, error }) => [status, error].filter(Boolean).join(' ') },
  { name: 'Cycle', cell: ({ cycle }) => cycle },
  { name: 'Worker', cell: ({ worker }) => worker },
  { name: 'Took', kind: 'number', cell: ({ durationMs }) => duration(durationMs) },
  { name: 'Size', kind: 'number', cell: ({ bytes }) => size(bytes) },
];

async function fetchNow(url) {
  const { state, record } = await post('fetch', { url });
  if (state === 'waiting') return "It is at the front of its host's queue, and still waiting.";
  return `Its outcome is now ${record.outcome}${record.reason ? ` (${cause(record)})` : ''}.`;
}

function summary(story) {
  const { url, record, detail } = story;
  const onclick = () => openBlockForm(new URL(url).hostname);
  const verdict = story.outcome ? outcome({ ...record, ...story }) : badge('not in the store');
  return h('section', { class: 'card story' }, [
    h('div', {}, [
      record?.title && h('h2', { dir: 'auto' }, record.title),
      h('p', { class: 'address' }, url),
      h('p', { class: 'outcome' }, verdict, detail && h('span', {}, detail)),
    ]),
    h('div', { class: 'buttons' }, [
      actionButton('Fetch now', url, () => fetchNow(url)),
      h('button', { type: 'button', onclick }, 'Block host'),
    ]),
  ]);
}

function details({ record, host, depth }) {
  const deferral = host?.deferred && `${host.deferred}: ${host.detail}`;
  return facts([
    ['Description', record?.description],
    ['Fetched', record?.fetchedAt ? moment(record.fetchedAt) : 'Never'],
    ['Changed', record?.changedAt && moment(record.changedAt)],
    ['Type', record?.contentType],
    ['Size', record?.hasContent && size(record.size)],
    ['Language', record?.language],
    ['Depth', depth],
    ['Canonical', record?.canonical && urlLink(record.canonical)],
    ['Duplicate of', record?.duplicateOf && urlLink(record.duplicateOf)],
    ['Host delay', host && duration(host.delayMs)],
    ['Host deferred', deferral],
  ]);
}

function trail({ url, path, redirects, record }) {
  const step = (content, note) => h('li', {}, content, note && h('small', {}, note));
  return h('ol', { class: 'trail' }, [
    path.map((each) => step(urlLink(each))),
    step(h('b', {}, url), record?.seed ? 'A seed' : path.length === 0 && 'No stored page is known to link here'),
    redirects.map((each) => step(urlLink(each), 'By a redirect')),
  ]);
}

export const story = {
  title: 'Story of a URL',
  section: 'pages',
  async render(values) {
    const told = await get('why', { url: values.url });
    const requests = (title, list) =>
      list.length > 0 && card(title, table(ATTEMPTS, list.slice(-MOST_ATTEMPTS).reverse()));
    return [
      summary(told),
      h('div', { class: 'halves' }, card('Details', details(told)), card('How it was found', trail(told))),
      told.record && (await versionCards(told.url, values)),
      requests('Latest attempts', told.attempts),
      requests('Attempts at its robots.txt', told.robotsAttempts),
    ];
  },
};
