import type * as routes from '../../src/features/search/routes.ts';
import { get, type Item } from '../api.ts';
import { card, emptyState, pager, select, textBox, toolbar, urlLink } from '../components/common.ts';
import { h } from '../dom.ts';
import { go } from '../router.ts';
import { SEARCH_SCOPES, type View } from '../view.ts';

/** Wraps the query's words in <mark> elements. */
function highlight(text: string, query: string) {
  const words = query.match(/[\p{L}\p{N}]{2,}/gu);
  if (!words) return text;
  const pattern = new RegExp(`(?<![\\p{sc=Latin}\\p{N}])((?:${words.join('|')})\\p{sc=Latin}*)`, 'iu');
  return text.split(pattern).map((part, i) => (i % 2 === 1 ? h('mark', {}, part) : part));
}

const result = ({ url, title, snippet }: Item<typeof routes.search>, query: string) =>
  h('li', {}, [
    h('h2', {}, urlLink(url, title || url)),
    h('span', { class: 'faint' }, url),
    h('p', { dir: 'auto' }, highlight(snippet, query)),
  ]);

export const search: View = {
  title: 'Search',
  autoRefresh: false,
  loadingText: 'Searching. New pages are indexed first, which takes a while in a large crawl.',
  controls: (values) =>
    toolbar(
      'Search',
      (chosen) => (/^https?:\/\/\S+$/i.test(chosen.q ?? '') ? go('url', { url: chosen.q }) : go('search', chosen)),
      [textBox('q', 'Words, "a phrase" or a URL', values.q), select('in', 'Search in', SEARCH_SCOPES, values.in)],
    ),
  async render(values) {
    const { q, host, limit, cursor } = values;
    if (!q) {
      const advice = 'Find stored pages by their words, or paste a URL to see its story. Press / to come here.';
      return card(null, emptyState('search', 'Search the crawl', advice));
    }
    const { items, next } = await get<typeof routes.search>('/v1/search', { q, host, in: values.in, limit, cursor });
    if (items.length === 0) {
      return card(null, emptyState('search', 'Nothing matches', 'A page must hold every word, so try fewer.'));
    }
    const results = items.map((item) => result(item, q));
    return [card(null, h('ol', { class: 'results' }, results)), pager('search', values, next)];
  },
};
