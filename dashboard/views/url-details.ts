import type * as pages from '../../src/features/inspect/routes/pages.ts';
import { get, type Result } from '../api.ts';
import { badge, card, definitionList, outcome, readable, urlLink } from '../components/common.ts';
import { type Column, table } from '../components/table.ts';
import { type Child, h } from '../dom.ts';
import { delayInForce, duration, moment, size } from '../format.ts';
import type { View } from '../view.ts';
import { urlActions } from './url-actions.ts';
import { loadsCard } from './url-loads.ts';
import { mediaCards } from './url-media.ts';
import { versionCards } from './url-versions.ts';

type Explanation = Result<typeof pages.why>;
type Attempt = Explanation['attempts'][number];

const MAX_ATTEMPTS = 20;

const ATTEMPTS: Column<Attempt>[] = [
  { name: 'When', kind: 'name', cell: ({ startedAt }) => moment(startedAt) },
  { name: 'Answer', kind: 'words', cell: ({ status, error }) => [status, error].filter(Boolean).join(' ') },
  { name: 'Cycle', cell: ({ cycle }) => cycle },
  { name: 'Worker', cell: ({ worker }) => worker },
  { name: 'Took', kind: 'number', cell: ({ durationMs }) => duration(durationMs) },
  { name: 'Size', kind: 'number', cell: ({ bytes }) => size(bytes) },
];

function summary({ url, record, reason, detail, outcome: name }: Explanation) {
  const state = name ? outcome({ outcome: name, reason, status: record?.status }) : badge('not in the store');
  return h('section', { class: 'card url-summary' }, [
    h('div', {}, [
      record?.title && h('h2', { dir: 'auto' }, record.title),
      h('p', { class: 'address', title: url }, readable(url)),
      h('p', { class: 'outcome' }, state, detail && h('span', {}, detail)),
    ]),
    urlActions(url),
  ]);
}

function optOutsOf({ optOuts = [], tdmrepFailure, record }: Explanation) {
  const lines = optOuts.map(({ purposes, source }) =>
    h('div', {}, `Refuses ${purposes.join(', ')} `, h('small', { class: 'cited' }, source)),
  );
  if (tdmrepFailure)
    lines.push(h('div', {}, 'Its tdmrep.json could not be read ', h('small', { class: 'cited' }, tdmrepFailure)));
  return lines.length > 0 ? lines : record?.hasContent && 'None';
}

function details(why: Explanation, isMedia: boolean) {
  const { record, host, depth } = why;
  const deferral = host?.deferred && `${host.deferred}: ${host.detail}`;
  return definitionList([
    ['Description', record?.description],
    ['Fetched', record?.fetchedAt ? moment(record.fetchedAt) : 'Never'],
    ['Changed', record?.changedAt && moment(record.changedAt)],
    ['Type', record?.contentType],
    ['Size', record?.hasContent && size(record.size ?? 0)],
    ['Language', record?.language],
    [
      'Rendered',
      record?.hasContent && !isMedia && (record.rendered ? 'Yes, in a browser' : 'No, stored as the server sent it'),
    ],
    ['Opt-outs', optOutsOf(why)],
    ['Depth', depth],
    ['Canonical', record?.canonical && urlLink(record.canonical)],
    ['Duplicate of', record?.duplicateOf && urlLink(record.duplicateOf)],
    ['Host delay', host && delayInForce(host.delayMs, host.delayCause)],
    ['robots.txt read', why.robotsFetchedAt && moment(why.robotsFetchedAt)],
    ['Host deferred', deferral],
  ]);
}

function discoveryPath({ url, path, redirects, record }: Explanation) {
  const step = (content: Child, note?: Child) => h('li', {}, content, note && h('small', {}, note));
  return h('ol', { class: 'discovery-path' }, [
    path.map((each) => step(urlLink(each))),
    step(
      h('b', {}, readable(url)),
      record?.seed ? 'A seed' : path.length === 0 && 'No stored page is known to link here',
    ),
    redirects.map((each) => step(urlLink(each), 'By a redirect')),
  ]);
}

export const urlDetails: View = {
  title: 'Story of a URL',
  section: 'pages',
  inPlace: ['from', 'to', 'as'],
  async render(values) {
    const why = await get<typeof pages.why>('/v1/why', { url: values.url });
    const isBinary = why.record?.hasContent && why.record.charset === null;
    const media = isBinary ? await mediaCards(why.url) : null;
    const requests = (title: string, list: Attempt[]) =>
      list.length > 0 && card(title, table(ATTEMPTS, list.slice(-MAX_ATTEMPTS).reverse()));
    return [
      summary(why),
      media,
      h(
        'div',
        { class: 'halves' },
        card('Details', details(why, media !== null)),
        card('How it was found', discoveryPath(why)),
      ),
      why.record && (await versionCards(why.url, values, media === null)),
      why.loads && loadsCard(why.loads),
      requests('Latest attempts', why.attempts),
      requests('Attempts at its robots.txt', why.robotsAttempts),
    ];
  },
};
