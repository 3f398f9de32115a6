import type * as routes from '../../src/features/media/routes.ts';
import { get } from '../api.ts';
import { card, emptyState, pager, readable, select, textBox, toolbar } from '../components/common.ts';
import { type MediaItem, measuresOf, picture } from '../components/picture.ts';
import { h } from '../dom.ts';
import { go, hrefOf } from '../router.ts';
import { SEARCH_SCOPES, type View } from '../view.ts';

SEARCH_SCOPES.media = 'Media';

const PIXELS = 320;
const KINDS = { '': 'All kinds', images: 'Images', video: 'Video', audio: 'Audio' };

function tile(item: MediaItem) {
  const { url, alt, caption } = item;
  return h('a', { class: 'card tile', href: hrefOf('url', { url }), title: readable(url) }, [
    picture(item, PIXELS),
    h('b', { dir: 'auto' }, alt || caption || readable(url).split('/').at(-1)),
    h('small', {}, measuresOf(item)),
  ]);
}

export const gallery: View = {
  title: 'Gallery',
  controls: ({ host, kind }) =>
    toolbar('Filter', (chosen) => go('media', chosen), [
      textBox('host', 'Host', host),
      select('kind', 'Kind', KINDS, kind),
    ]),
  async render(values) {
    const { host, kind, state, cursor } = values;
    const { items, next } = await get<typeof routes.list>('/v1/media', {
      host,
      kind,
      state,
      cursor,
      unique: true,
      limit: 48,
    });
    const flag = h('code', {}, '--media images');
    const advice =
      host || kind
        ? 'Clear the filter to see all files. The host is that of the file, and not of the page.'
        : ['Crawl with ', flag, ' to keep what pages show. A host’s pages are fetched first.'];
    const content =
      items.length > 0
        ? h('div', { class: 'gallery' }, items.map(tile))
        : card(null, emptyState('media', 'No media here', advice));
    return [content, pager('media', values, next)];
  },
};
