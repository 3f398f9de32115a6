import { get, getBlob } from '../api.js';
import { card, emptyState, pager, select, textBox, toolbar } from '../components/common.js';
import { icon } from '../components/icons.js';
import { h } from '../dom.js';
import { duration, size } from '../format.js';
import { go, hrefOf } from '../router.js';

const WANTED_WIDTH = 320;
const KINDS = { '': 'All kinds', images: 'Images', video: 'Video', audio: 'Audio' };

/** An image's request cannot carry the token, so its bytes are fetched and handed to it. Originals are never shown. */
function thumbnail({ contentHash, renditions, alt, state, detail, kind }) {
  const pictures = renditions.filter(({ type }) => type.startsWith('image/'));
  const picture = pictures.find(({ width }) => width >= WANTED_WIDTH) ?? pictures.at(-1);
  const blank = (text) => h('div', { class: 'picture' }, icon('media'), h('small', {}, text));
  if (!picture) return blank(detail ?? (state === 'done' ? kind : 'No thumbnail yet'));
  const release = () => URL.revokeObjectURL(image.src);
  const image = h('img', { class: 'picture', alt: alt ?? '', onload: release });
  getBlob('media/file', { hash: contentHash, rendition: picture.name }).then(
    (blob) => image.setAttribute('src', URL.createObjectURL(blob)),
    (error) => image.replaceWith(blank(error.message)),
  );
  return image;
}

const unbroken = (text) => text.replaceAll(' ', '\u00a0');

function tile(item) {
  const { url, alt, caption, width, height, extension } = item;
  const notes = [
    extension.toUpperCase(),
    width && `${width} × ${height}`,
    item.duration && duration(item.duration * 1000),
    size(item.size),
  ];
  return h('a', { class: 'card tile', href: hrefOf('url', { url }), title: url }, [
    thumbnail(item),
    h('b', { dir: 'auto' }, alt || caption || url.split('/').at(-1)),
    h('small', {}, notes.filter(Boolean).map(unbroken).join(' · ')),
  ]);
}

export const gallery = {
  title: 'Gallery',
  isWaiting: (shown) => shown.querySelector('img') === null,
  controls: ({ host, kind }) =>
    toolbar(
      'Filter',
      (chosen) => go('media', chosen),
      textBox('host', 'Host', host),
      select('kind', 'Kind', KINDS, kind),
    ),
  async render(values) {
    const { items, next } = await get('media', { ...values, unique: true, limit: 48 });
    const advice = [
      'Crawl with ',
      h('code', {}, '--media images'),
      ' to keep what pages show. A host’s pages are fetched first.',
    ];
    const content =
      items.length > 0
        ? h('div', { class: 'gallery' }, items.map(tile))
        : card(null, emptyState('media', 'No media here', advice));
    return [content, pager('media', values, next)];
  },
};
