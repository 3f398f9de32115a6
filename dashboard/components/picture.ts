import type * as routes from '../../src/features/media/routes.ts';
import { getBlob, type Result } from '../api.ts';
import { h } from '../dom.ts';
import { duration, size } from '../format.ts';
import { icon } from './icons.ts';
import { loadOnce } from './load-once.ts';

export type MediaItem = Result<typeof routes.item>;

const blank = (text: string) => h('div', { class: 'no-picture' }, icon('media'), h('small', {}, text));

/**
 * The smallest rendition with a side of `pixels`, or else the largest. An original is never shown, since an SVG can
 * hold scripts. An image's request cannot carry the token, so its bytes are fetched and handed to it.
 */
export function picture({ contentHash: hash, renditions, alt, state, detail, kind }: MediaItem, pixels: number) {
  const stills = renditions.filter(({ type }) => type.startsWith('image/'));
  const rendition = (stills.find(({ width, height }) => Math.max(width, height) >= pixels) ?? stills.at(-1))?.name;
  const load = async () => {
    const src = URL.createObjectURL(await getBlob<typeof routes.file>('/v1/media/file', { hash, rendition }));
    return h('img', { class: 'picture', alt: alt ?? '', src, onload: () => URL.revokeObjectURL(src) });
  };
  const missing = detail ?? (state === 'done' ? kind : 'No thumbnail yet');
  return h('div', { class: 'frame' }, rendition ? loadOnce(`${hash} ${rendition}`, load, blank) : blank(missing));
}

/** Such as `PNG · 300 × 200 · 4.1 KB`. */
export function measuresOf({ extension, width, height, ...item }: MediaItem): string {
  const notes = [
    extension.toUpperCase(),
    width ? `${width} × ${height}` : null,
    item.duration ? duration(item.duration * 1000) : null,
    size(item.size),
  ];
  return notes.flatMap((note) => (note ? note.replaceAll(' ', '\u00a0') : [])).join(' · ');
}
