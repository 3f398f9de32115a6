import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { collect, describeOnBothStores, newStore } from '../../support/crawl.ts';
import { describeOnCitus, describeWith } from '../../support/servers.ts';
import { startSite } from '../../support/site.ts';
import { again, file, mediaOf, pageWith, png, sha256 } from './fixtures.ts';

const IMAGES = { media: 'images' };
const [red, blue] = await Promise.all([png('red'), png('blue')]);
const pagesWith = (image) => ({ '/': pageWith('home', '<img src=/a alt=Square>'), '/a': file(image) });

async function expectWhole(crawl, image) {
  const { contentHash, renditions, alt } = (await mediaOf(crawl))['/a'];
  expect([contentHash, alt]).toEqual([sha256(image), 'Square']);
  expect(await buffer((await crawl.openMedia(contentHash)).body)).toEqual(image);
  expect(await buffer((await crawl.openMedia(contentHash, renditions[0].name)).body)).toHaveLength(renditions[0].size);
  expect(await crawl.verify()).toMatchObject({ ok: true });
}

describeOnBothStores('renditions', (newStore) => {
  test('outlive the deletion of history, and go with a purge', async () => {
    const pages = pagesWith(red);
    const site = await startSite(pages);
    const store = newStore();
    await store.crawl(site.url(), IMAGES);
    pages['/a'] = file(blue);
    const crawl = await again(store, site, 'second', IMAGES);
    await crawl.archive({ keep: 0, grace: 0 });
    await expectWhole(crawl, blue);
    await expect(crawl.openMedia(sha256(red), 'thumbnail-160.webp')).rejects.toMatchObject({ code: 'not-found' });

    await crawl.block(site.hostname, { purge: true });
    expect(await collect(crawl.media())).toEqual([]);
    await expect(crawl.openMedia(sha256(blue), 'thumbnail-160.webp')).rejects.toMatchObject({ code: 'not-found' });
  });
});

async function backUpAndCopy(url) {
  const [store, copy] = [newStore(), newStore(url)];
  const crawl = await store.crawl((await startSite(pagesWith(red))).url(), IMAGES);
  await crawl.backup(join(store.folder, 'backup'));
  await expectWhole(await store.open({ store: join(store.folder, 'backup') }), red);
  await crawl.copyTo(copy.store, { schema: copy.schema });
  await expectWhole(await copy.open(), red);
}

describeOnCitus('media on Citus', (cluster) => test('are carried by copy', () => backUpAndCopy(cluster.url)));

describeWith(['postgres', 's3'], 'media', (servers) => {
  test('are carried by backup and copy', () => backUpAndCopy(servers.postgres.url));

  test('can be kept in S3', async () => {
    const site = await startSite(pagesWith(red));
    await expectWhole(await newStore().crawl(site.url(), { ...IMAGES, blobs: servers.s3.url }), red);
  });
});
