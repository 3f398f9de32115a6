import type * as routes from '../../src/features/media/routes.ts';
import { get, getBlob, type Item } from '../api.ts';
import { card, emptyState, pager, select, textBox, toolbar } from '../components/common.ts';
import { icon } from '../components/icons.ts';
import { loadOnce } from '../components/load-once.ts';
import { h } from '../dom.ts';
import { duration, size } from '../format.ts';
import { go, hrefOf } from '../router.ts';
import { SEARCH_SCOPES, type View } from '../view.ts';

type MediaItem = Item<typeof routes.list>;

SEARCH_SCOPES.media = 'Media';

const WANTED_WIDTH = 320;
const KINDS = { '': 'All kinds', images: 'Images', video: 'Video', audio: 'Audio' };

/** An image's request cannot carry the token, so its bytes are fetched and handed to it. Originals are never shown. */
function thumbnail({ contentHash, renditions, alt, state, detail, kind }: MediaItem) {
  const pictures = renditions.filter(({ type }) => type.startsWith('image/'));
  const picture = pictures.find(({ width }) => width >= WANTED_WIDTH) ?? pictures.at(-1);
  const blank = (text: string) => h('div', { class: 'picture' }, icon('media'), h('small', {}, text));
  if (!picture) return blank(detail ?? (state === 'done' ? kind : 'No thumbnail yet'));
  const load = async () => {
    const blob = await getBlob<typeof routes.file>('/v1/media/file', { hash: contentHash, rendition: picture.name });
    const src = URL.createObjectURL(blob);
    return h('img', { class: 'picture', alt: alt ?? '', src, onload: () => URL.revokeObjectURL(src) });
  };
  return loadOnce(`${contentHash} ${picture.name}`, load, blank);
}

function tile(item: MediaItem) {
  const { url, alt, caption, width, height, extension } = item;
  const notes = [
    extension.toUpperCase(),
    width ? `${width} × ${height}` : null,
    item.duration ? duration(item.duration * 1000) : null,
    size(item.size),
  ];
  return h('a', { class: 'card tile', href: hrefOf('url', { url }), title: url }, [
    thumbnail(item),
    h('b', { dir: 'auto' }, alt || caption || url.split('/').at(-1)),
    h('small', {}, notes.flatMap((note) => (note ? note.replaceAll(' ', '\u00a0') : [])).join(' · ')),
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
    const advice = ['Crawl with ', flag, ' to keep what pages show. A host’s pages are fetched first.'];
    const content =
      items.length > 0
        ? h('div', { class: 'gallery' }, items.map(tile))
        : card(null, emptyState('media', 'No media here', advice));
    return [content, pager('media', values, next)];
  },
};
