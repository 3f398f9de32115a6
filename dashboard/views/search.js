import { get } from '../api.js';
import { card, emptyState, pager, select, textBox, toolbar, urlLink } from '../components/common.js';
import { h } from '../dom.js';
import { go } from '../router.js';

/** The text in pieces, with the query's words marked. */
function marked(text, query) {
  const words = query.match(/[\p{L}\p{N}]{2,}/gu);
  if (!words) return text;
  const pattern = new RegExp(`(?<![\\p{sc=Latin}\\p{N}])((?:${words.join('|')})\\p{sc=Latin}*)`, 'iu');
  return text.split(pattern).map((piece, i) => (i % 2 === 1 ? h('mark', {}, piece) : piece));
}

const result = ({ url, title, snippet }, query) =>
  h('li', {}, [
    h('h2', {}, urlLink(url, title || url)),
    h('span', { class: 'faint' }, url),
    h('p', { dir: 'auto' }, marked(snippet, query)),
  ]);

export const search = {
  title: 'Search',
  whileLoading: 'Searching. New pages are indexed first, which takes a while in a large crawl.',
  controls: (values) =>
    toolbar(
      'Search',
      (chosen) => (/^https?:\/\/\S+$/i.test(chosen.q) ? go('url', { url: chosen.q }) : go('search', chosen)),
      [
        textBox('q', 'Words, "a phrase" or a URL', values.q),
        select('in', 'Search in', { '': 'Pages', media: 'Media' }, values.in),
      ],
    ),
  async render(values) {
    if (!values.q) {
      const advice = 'Find stored pages by their words, or paste a URL to see its story. Press / to come here.';
      return card(null, emptyState('search', 'Search the crawl', advice));
    }
    const { items, next } = await get('search', values);
    if (items.length === 0) {
      return card(null, emptyState('search', 'Nothing matches', 'A page must hold every word, so try fewer.'));
    }
    const results = items.map((item) => result(item, values.q));
    return [card(null, h('ol', { class: 'results' }, results)), pager('search', values, next)];
  },
};
