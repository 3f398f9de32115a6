import type * as routes from '../../src/features/inspect/routes/pages.ts';
import type { Result } from '../api.ts';
import { card, readable } from '../components/common.ts';
import { type Column, table } from '../components/table.ts';
import { h } from '../dom.ts';
import { number } from '../format.ts';

type Load = NonNullable<Result<typeof routes.why>['loads']>[number];

function answerOf({ status, refused }: Load) {
  const tone = status === undefined ? 'quiet' : status < 400 ? 'good' : 'bad';
  return h('span', { class: `badge tone-${tone}` }, status ?? refused);
}

function requestOf({ method, url, detail, cached }: Load) {
  const note = detail ?? (cached && 'Fetched for another page, and shared');
  return h(
    'div',
    { class: 'request' },
    method && `${method} `,
    readable(url),
    note && h('small', { class: 'cited' }, note),
  );
}

const COLUMNS: Column<Load>[] = [
  { name: 'Request', kind: 'words', cell: requestOf },
  { name: 'Answer', kind: 'state', cell: answerOf },
];

/** What a page asked for when it last ran in the browser. */
export function loadsCard(loads: Load[]) {
  const loaded = loads.filter(({ status }) => status !== undefined).length;
  const counts = h('small', {}, `${number(loaded)} loaded, ${number(loads.length - loaded)} not loaded`);
  const list =
    loads.length > 0
      ? h('div', { class: 'long-list' }, table(COLUMNS, loads))
      : h('p', { class: 'padded faint' }, 'It asked for nothing.');
  return card('What it loaded in the browser', list, counts);
}
