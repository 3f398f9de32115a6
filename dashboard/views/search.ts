import type * as pages from '../../src/features/inspect/routes/pages.ts';
import type * as routes from '../../src/features/search/routes.ts';
import { get, type Item } from '../api.ts';
import { card, emptyState, pager, readable, select, textBox, toolbar, urlLink } from '../components/common.ts';
import { marked } from '../components/text.ts';
import { h } from '../dom.ts';
import { go, hrefOf } from '../router.ts';
import { SEARCH_SCOPES, type View } from '../view.ts';

const result = ({ url, title, snippet, marks }: Item<typeof routes.search>) =>
  h('li', {}, [
    h('h2', {}, urlLink(url, title ? marked(title, marks?.title) : readable(url))),
    h('span', { class: 'faint' }, readable(url)),
    h('p', { dir: 'auto' }, marked(snippet, marks?.snippet)),
  ]);

/** Whether a query is a URL. Without a scheme it may be a name such as `os.path`, so the store must know it or its host. */
async function isUrl(query: string) {
  if (/^https?:\/\/\S+$/i.test(query)) return true;
  if (!/^[^\s"/]*[.:]\S+$/.test(query)) return false;
  const why = await get<typeof pages.why>('/v1/why', { url: query }).catch(() => null);
  return Boolean(why?.outcome ?? why?.host);
}

export const search: View = {
  title: 'Search',
  autoRefresh: false,
  loadingText: 'Searching. New pages are indexed first, which takes a while in a large crawl.',
  controls: (values) =>
    toolbar('Search', (chosen) => go('search', chosen), [
      textBox('q', 'Words, "a phrase" or a URL', values.q),
      select('in', 'Search in', SEARCH_SCOPES, values.in),
    ]),
  async render(values) {
    const { q, host, limit, cursor } = values;
    if (!q) {
      const advice = 'Find stored pages by their words, or paste a URL to see its story. Press / to come here.';
      return card(null, emptyState('search', 'Search the crawl', advice));
    }
    if (await isUrl(q)) return void location.replace(hrefOf('url', { url: q }));
    const { items, next } = await get<typeof routes.search>('/v1/search', {
      q,
      host,
      in: values.in,
      limit,
      cursor,
      marks: true,
    });
    if (items.length === 0) {
      return card(null, emptyState('search', 'Nothing matches', 'A page must hold every word, so try fewer.'));
    }
    return [card(null, h('ol', { class: 'results' }, items.map(result))), pager('search', values, next)];
  },
};
