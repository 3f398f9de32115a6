import { expect, test } from 'vitest';
import { describeOnBothStores, newStore } from '../support/crawl.ts';
import { page, startSite } from '../support/site.ts';
import { allPages, expectProblem, PATIENTLY, serve } from './served.ts';

describeOnBothStores('a selection of pages', (newStore) => {
  test('is sorted and counted, and downloaded in each format', async () => {
    const site = await startSite({
      '/': page('home', '/c', '/a', '/gone'),
      '/c': page('c', '/b'),
      '/a': page('a'),
      '/b': page('b'),
    });
    const api = await serve(await newStore().crawl(site.url()));
    const paths = async (query) =>
      (await allPages(api, '/v1/pages', { limit: 2, ...query })).map(({ url }) => new URL(url).pathname);
    expect(await paths({ sort: 'url' })).toEqual(['/', '/a', '/b', '/c']);
    expect(await paths({ sort: 'depth', order: 'desc', all: true, cycle: '1' })).toEqual([
      '/b',
      '/gone',
      '/c',
      '/a',
      '/',
    ]);
    const { total, next } = (await api.get('/v1/pages', { sort: 'size', host: site.hostname, limit: 1 })).body;
    expect(total).toBe(4);
    expectProblem(await api.get('/v1/pages', { sort: 'url', cursor: next }), 400);

    const formats = (await api.get('/v1/export/formats')).body.items;
    expect(formats.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['jsonl', 'csv', 'parquet', 'warc', 'chunks']),
    );
    for (const { name, fileName } of formats) {
      const { status, headers, bytes } = await api.get('/v1/export', { format: name });
      expect([status, headers['content-disposition']], name).toEqual([200, `attachment; filename="${fileName}"`]);
      expect(bytes.length, name).toBeGreaterThan(100);
    }
    expect(await api.get('/v1/export', { host: 'other.invalid' })).toMatchObject({ status: 200, body: '' });
    expectProblem(await api.get('/v1/export', { format: 'markdown' }), 400);
    expectProblem(await api.get('/v1/export', { format: 'warc', with: 'text' }), 400);
    expectProblem(await api.get('/v1/export', { cycle: 'none' }), 404);
  });
});

test('only a few downloads run at once', async () => {
  const crawl = await newStore().open();
  const held = [];
  const api = await serve({ ...crawl, export: () => new Promise((resolve) => held.push(resolve)) });
  const downloads = [1, 2, 3, 4].map(() => api.get('/v1/export'));
  await expect.poll(() => held.length, PATIENTLY).toBe(4);
  expectProblem(await api.get('/v1/export'), 503);

  held[0]();
  await Promise.race(downloads);
  downloads.push(api.get('/v1/export'));
  await expect.poll(() => held.length, PATIENTLY).toBe(5);
  for (const finish of held) finish();
  for (const download of downloads) expect((await download).status).toBe(200);
});
