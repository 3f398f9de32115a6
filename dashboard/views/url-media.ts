import type * as routes from '../../src/features/media/routes.ts';
import { get, NoAnswer } from '../api.ts';
import { card, urlLink } from '../components/common.ts';
import { measuresOf, picture } from '../components/picture.ts';
import { h } from '../dom.ts';
import { counted } from '../format.ts';

const PIXELS = 1024;
/** The server lists no more pages for one file. */
const MAX_PAGES = 1000;

/** The picture and the pages that use it. Null for a URL that is no media file. */
export async function mediaCards(url: string) {
  const item = await get<typeof routes.item>('/v1/media/item', { url }).catch((error) =>
    error instanceof NoAnswer ? Promise.reject(error) : null,
  );
  if (!item) return null;
  const { pages } = item;
  const uses = pages.map(({ url: page, alt, caption }) =>
    h('li', {}, urlLink(page), h('small', { dir: 'auto' }, [alt, caption].filter(Boolean).join(' · '))),
  );
  const count = `${pages.length >= MAX_PAGES ? 'The first ' : ''}${counted(pages.length, 'page')}`;
  const users =
    uses.length > 0 ? h('ul', { class: 'uses' }, uses) : h('p', { class: 'padded faint' }, 'No stored page uses it.');
  return h('div', { class: 'halves', 'data-key': 'media' }, [
    card('The file', picture(item, PIXELS), h('small', {}, measuresOf(item))),
    card('Used on', users, h('small', {}, count)),
  ]);
}
