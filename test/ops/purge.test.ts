import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { purgeVersions } from '../../src/jobs/complaints/purge.ts';
import { openContext } from '../../src/library/open-context.ts';
import { collect, describeOnBothStores, newStore as newFolderStore, outcomesOf } from '../support/crawl.ts';
import { describeWith } from '../support/servers.ts';
import { links, page, startSite } from '../support/site.ts';
import { moreRequests, startEndlessSite, startWorkers, until } from './running.ts';

async function image(background) {
  const body = await sharp({ create: { width: 400, height: 300, channels: 3, background } })
    .png()
    .toBuffer();
  return { headers: { 'content-type': 'image/png' }, body };
}

const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.gz'))
    .map((name) => gunzipSync(readFileSync(join(folder, name))).toString('latin1'))
    .join('');

describeOnBothStores('block --purge', (newStore) => {
  test('removes versions, media and bodies, keeps what others share, and tells the feed', async () => {
    const cdn = await startSite({ '/own.png': await image('red'), '/both.png': await image('blue') }, { host: 4 });
    const images = (...paths) => paths.map((path) => `<img src="${cdn.url(path)}">`).join('');
    const pages = { '/': page('firstsecret', '/shared') + images('/own.png', '/both.png'), '/shared': page('common') };
    const site = await startSite(pages, { host: 2 });
    const other = await startSite({ '/': links('/copy') + images('/both.png'), '/copy': page('common') }, { host: 3 });
    const store = newStore();
    const options = { blobs: join(store.folder, 'bodies'), media: 'images', index: true };
    await store.crawl(site.url(), options);
    pages['/'] = pages['/'].replace('firstsecret', 'secondsecret');
    const crawl = await store.crawl([site.url(), other.url()], { ...options, cycle: 'second' });
    expect(await crawl.history(site.url())).toHaveLength(2);
    expect(bytesIn(options.blobs)).toMatch(/firstsecret/);
    const { cursor } = await crawl.changes();

    const { purged } = await crawl.block(site.hostname, { reason: 'takedown', purge: true });
    expect(purged.urls).toBe(3);
    expect(bytesIn(options.blobs)).not.toMatch(/firstsecret|secondsecret/);
    expect(await outcomesOf(crawl, site)).toMatchObject({ '/': 'skipped blocked', '/shared': 'skipped blocked' });
    expect(await crawl.history(site.url())).toEqual([]);
    expect(await crawl.search('secondsecret')).toEqual([]);
    expect((await collect(crawl.media())).map(({ url }) => url)).toEqual([cdn.url('/both.png')]);
    expect(await (await crawl.page(other.url('/copy'))).html()).toBe(page('common'));
    expect(await crawl.verify()).toMatchObject({ ok: true });
    const removed = (await crawl.changes({ after: cursor })).changes.filter(({ change }) => change === 'removed');
    expect(removed.map(({ url, reason }) => `${url} ${reason}`).sort()).toEqual([
      `${site.url()} blocked`,
      `${site.url('/shared')} blocked`,
    ]);
    expect(JSON.stringify(await collect(crawl.feed({ with: ['text'] })))).not.toMatch(/secret/);
    expect(JSON.stringify(await collect(crawl.records({ all: true, cycle: '1' })))).not.toMatch(/secret/);
    expect((await crawl.block(site.hostname, { purge: true })).purged).toEqual({ urls: 0, bodies: 0 });
  });

  test('finishes when it is run again after an interruption', async () => {
    const site = await startSite({ '/': page('secret') });
    const store = newStore();
    const blobs = join(store.folder, 'bodies');
    const crawl = await store.crawl(site.url(), { blobs });
    const context = openContext({ store: store.store, ...(store.schema && { schema: store.schema }) });
    await purgeVersions(await context.database(), await crawl.block(site.hostname));
    await context.close();
    expect(bytesIn(blobs)).toMatch(/secret/);
    expect((await crawl.block(site.hostname, { purge: true })).purged).toEqual({ urls: 0, bodies: 1 });
    expect(bytesIn(blobs)).toBe('');
  });

  test('leaves nothing behind while workers run, not even an answer that was under way', async () => {
    let answer = (_html) => {};
    const late = () =>
      new Promise((resolve) => {
        answer = resolve;
      });
    const site = await startSite({ '/': page('home', '/late'), '/late': late }, { host: 2 });
    const other = await startEndlessSite(3);
    const { operator, stopWorkers } = await startWorkers(newStore(), [site.url(), other.url()], { delay: '20ms' });
    await until(() => expect(site.paths()).toContain('/late'));
    expect((await operator.block(site.url('/*'), { purge: true })).purged).toEqual({ urls: 1, bodies: 1 });
    answer(page('late'));
    await moreRequests(other, 5);
    await stopWorkers();
    expect(await collect(operator.records({ host: site.hostname }))).toEqual([]);
    expect(await operator.verify()).toMatchObject({ ok: true });
  });
});

describeWith(['s3'], 'block --purge with bodies in S3', (servers) => {
  test('finds a page whose commit was being put off', async () => {
    const site = await startSite({ '/a': page('secret'), '/b': () => new Promise(() => {}) }, { host: 2 });
    const options = { count: 1, blobs: `${servers.s3.url}/purge`, sitemaps: false };
    const { operator } = await startWorkers(newFolderStore(), [site.url('/a'), site.url('/b')], options);
    await until(() => expect(site.paths()).toEqual(['/a', '/b']));
    expect((await operator.block(site.url('/a'), { purge: true })).purged).toEqual({ urls: 1, bodies: 1 });
  });
});
