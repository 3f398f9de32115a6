import { decodeEscapes } from '../../url/escapes.ts';
import type { SearchableMedia } from '../search/index.ts';
import { mediaByKey } from './read-items.ts';
import { forgetChanges, readChanges } from './tables/changes.ts';
import type { MediaItem } from './types.ts';

const fileNameOf = (url: string): string => decodeEscapes(new URL(url).pathname.split('/').at(-1) ?? '');

function descriptionOf({ url, kind, type, pages, alt, caption }: MediaItem) {
  const every = (tag: 'alt' | 'caption'): string => [...new Set(pages.flatMap((page) => page[tag] ?? []))].join('\n');
  const texts = { title: every('alt'), description: every('caption'), text: `${fileNameOf(url)} ${type} ${kind}` };
  return { title: alt ?? caption, texts };
}

export const searchableMedia: SearchableMedia = {
  describe: async (sql, urls) =>
    new Map((await mediaByKey(sql, urls)).map(([key, item]) => [key, descriptionOf(item)])),
  readChanges,
  forgetChanges,
};
