import { expect, test } from 'vitest';
import { collect, describeOnBothStores, recordsOf } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';

describeOnBothStores('reextract', (newStore) => {
  test('gives stored pages the results of an edited hook, tells the feed, and makes no request', async () => {
    const site = await startSite({
      '/': page('Home', '/same', '/throws'),
      '/same': page('Same'),
      '/throws': page('No'),
    });
    const store = newStore();
    await store.crawl(site.url(), { extract: ({ title }) => ({ title }) });
    const requests = site.requests.length;
    const crawl = await store.open({
      async extract({ title, html }) {
        if (title === 'No') throw new Error('no price');
        return title === 'Same' ? { title } : { length: (await html()).length };
      },
    });
    const { cursor } = await crawl.changes();

    expect(await crawl.reextract()).toEqual({ pages: 3, changed: 1, failed: 1 });
    const data = { length: page('Home', '/same', '/throws').length };
    expect(await recordsOf(crawl, site)).toMatchObject({ '/': { data }, '/throws': { data: { title: 'No' } } });
    expect(await collect(crawl.feed({ after: cursor }))).toMatchObject([{ url: site.url(), change: 'changed', data }]);
    expect(store.notices.at(-1).message).toBe(`${site.url('/throws')} keeps its data: no price`);
    expect(await crawl.reextract()).toMatchObject({ changed: 0 });
    expect(await crawl.reextract({ host: 'other.example' })).toMatchObject({ pages: 0 });
    expect(site.requests).toHaveLength(requests);
    await expect((await store.open()).reextract()).rejects.toThrow('has no extract hook');
  });
});
