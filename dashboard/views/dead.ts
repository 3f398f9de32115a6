import type * as routes from '../../src/features/inspect/routes/pages.ts';
import { get, type Item, post } from '../api.ts';
import { card, emptyState, pageName, pager, textBox, toolbar } from '../components/common.ts';
import { actionButton, type Feedback } from '../components/feedback.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { cause, counted, number, relative, when } from '../format.ts';
import { go, hrefOf, type Params } from '../router.ts';
import type { Status, View } from '../view.ts';

const MAX_REFUSALS = 3;
const MAX_DEFERRED = 10;

async function retry({ url, host }: Params): Promise<Feedback> {
  const request = { url, host, once: true };
  const { queued, refused = [] } = await post<typeof routes.retry>('/v1/dead-letters/retry', request);
  const refusals = refused.slice(0, MAX_REFUSALS).map(({ host, urls, detail, until }) => {
    const why = until ? `the site takes no request until ${when(until)}` : `refused by ${detail}`;
    return `Did not queue ${counted(urls, 'dead letter')} of ${host}: ${why}.`;
  });
  const others = refused.slice(MAX_REFUSALS).reduce((sum, { urls }) => sum + urls, 0);
  const sentences = [
    queued > 0 && `Queued ${counted(queued, 'dead letter')} for one more try. Whatever fails again comes back here.`,
    ...refusals,
    others > 0 && `Nor ${number(others)} more, for such reasons.`,
  ];
  const text = sentences.filter(Boolean).join(' ') || 'There was nothing left to retry.';
  return { text, tone: refused.length > 0 ? 'warn' : 'busy' };
}

const COLUMNS: Column<Item<typeof routes.dead>>[] = [
  { name: 'URL', kind: 'main', cell: pageName },
  { name: 'Cause', cell: (letter) => h('span', { title: letter.detail }, cause(letter)) },
  { name: 'Attempts', kind: 'number', cell: ({ attempts }) => attempts },
  { name: 'Last tried', kind: 'number', cell: ({ fetchedAt }) => relative(fetchedAt) },
  { name: 'Actions', kind: 'actions', cell: ({ url }) => actionButton('Retry', url, () => retry({ url })) },
];

const DEFERRED: Column<Status['deferredHosts'][number]>[] = [
  {
    name: 'Host',
    kind: 'name',
    cell: ({ host, origin }) => h('a', { href: hrefOf('pages', { host, outcome: 'deferred' }) }, origin ?? host),
  },
  { name: 'Cause', kind: 'words', cell: ({ reason, detail }) => (detail ? `${reason}: ${detail}` : reason) },
  { name: 'Next try', kind: 'number', cell: ({ retryAt }) => relative(retryAt) },
];

/** A retried URL whose host is down is deferred and not dead. Without this card it would look mended. */
function deferredCard({ deferredHosts, outcomes }: Status) {
  if (deferredHosts.length === 0) return null;
  const all = h('a', { href: hrefOf('hosts', { only: 'deferred' }) }, 'All deferred hosts');
  const title = `Also unfetched: ${counted(outcomes.deferred, 'deferred URL')}`;
  return card(title, table(DEFERRED, deferredHosts.slice(0, MAX_DEFERRED)), all);
}

function noLetters(host: string | undefined, { outcomes }: Status) {
  const advice = 'A URL comes here when its retries are used up, after time-outs, resets or server errors.';
  const pending = outcomes.queued > 0 ? ` Still to be tried: ${counted(outcomes.queued, 'queued URL')}.` : '';
  return card(null, emptyState('dead', host ? `No dead letters of ${host}` : 'No dead letters', advice + pending));
}

export const dead: View = {
  title: 'Dead letters',
  count: ({ outcomes, media }) => outcomes.dead + media.dead,
  controls: ({ host }) => toolbar('Filter', (chosen) => go('dead', chosen), textBox('host', 'Host', host)),
  async render(values, status) {
    const { host, cursor } = values;
    const { items, next } = await get<typeof routes.dead>('/v1/dead-letters', { host, cursor, limit: 50 });
    const all = actionButton('Retry all', `of ${host ?? 'them'}`, () => retry({ host }));
    const onward = emptyState('dead', 'None in this part of the list', 'Go on to the next page.');
    const none = next ? card(null, onward) : noLetters(host, status);
    return [
      items.length > 0 ? card('Retries used up', table(COLUMNS, items), h('div', {}, all)) : none,
      pager('dead', values, next),
      deferredCard(status),
    ];
  },
};
