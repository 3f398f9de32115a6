import { expect, test } from 'vitest';
import { collect, describeOnBothStores } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';

describeOnBothStores('the list of broken links', (newStore) => {
  test('gives in parts what the stream gives', async () => {
    const site = await startSite({
      '/': page('home', '/a', '/hidden', '/lost', 'http://outside.invalid/'),
      '/a': page('a', '/lost', '/lost-too'),
      '/hidden': `<meta name="robots" content="noindex">${page('hidden', '/lost-in-hidden')}`,
    });
    const crawl = await newStore().crawl(site.url());
    const parts = [await crawl.listBrokenLinks({ limit: 1 })];
    while (parts.at(-1).next) parts.push(await crawl.listBrokenLinks({ limit: 1, cursor: parts.at(-1).next }));
    const streamed = await collect(crawl.links({ broken: true }));
    expect(streamed).toHaveLength(4);
    expect(parts.flatMap(({ items }) => items)).toEqual(streamed);
    expect(await crawl.listBrokenLinks()).toEqual({ items: streamed, next: null, pages: 2, unchecked: 1 });
    expect((await crawl.listBrokenLinks({ host: `${site.hostname}:1` })).items).toEqual([]);
  });
});
