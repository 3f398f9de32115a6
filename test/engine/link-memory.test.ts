import { expect, test } from 'vitest';
import { LinkMemory, linkContext } from '../../src/engine/visit/link-memory.ts';
import { newStore, recordsOf } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';

const CONTEXT = linkContext('');
const numbered = (count) => Array.from({ length: count }, (_, i) => `/${i}`);

function newsOf(memory, links, discovery = { depth: 2, weak: false }) {
  const news = [];
  memory.forEachNew(
    links,
    () => CONTEXT,
    discovery,
    (link) => news.push(link) > 0,
  );
  return news;
}

test('a link is news when it is first seen, nearer to a seed, or first seen as not weak', () => {
  const memory = new LinkMemory();
  const links = numbered(300);
  expect(newsOf(memory, [...links, ...links], { depth: 3, weak: true })).toEqual(links);
  expect(newsOf(memory, links, { depth: 4, weak: true })).toEqual([]);
  expect(newsOf(memory, links, { depth: 4, weak: false })).toEqual(links);
  expect(newsOf(memory, links, { depth: 3, weak: false })).toEqual([]);
  expect(newsOf(memory, links, { depth: 2, weak: true })).toEqual(links);
});

test('a full memory forgets old links, and hides no new one', () => {
  const links = numbered(600_000);
  expect(newsOf(new LinkMemory(), links).length).toBe(links.length);
});

test('links that are spelt alike and lead apart are all followed', async () => {
  const site = await startSite({
    '/': () => page('home', '//a.invalid/x', '/\t/b.invalid/x', '/long', '/second'),
    '/long': () => `<base href="/dir/${'x'.repeat(5000)}">${page('long', 'next')}`,
    '/second': () => page('second', site.url('//a.invalid/x'), site.url('/\t/b.invalid/x'), '/dir/short'),
    '/dir/short': page('short', 'next'),
  });
  const found = Object.keys(await recordsOf(await newStore().crawl(site.url()), site));
  const wanted = ['http://a.invalid/x', 'http://b.invalid/x', '//a.invalid/x', '//b.invalid/x', '/dir/next'];
  expect(found).toEqual(expect.arrayContaining(wanted));
});

test('the prioritize hook sees every sighting of a link', async () => {
  const site = await startSite({ '/': page('home', '/news', '/story'), '/news': page('news', '/story') });
  const sources = [];
  const prioritize = ({ url, foundOn }) => {
    if (url.endsWith('/story')) sources.push(foundOn);
    return 1;
  };
  await newStore().crawl(site.url(), { prioritize });
  expect(sources).toEqual([site.url(), site.url('/news')]);
});
