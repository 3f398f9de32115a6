import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { readS3Object } from '../../../src/blobs/s3/objects.ts';
import { markdownPath } from '../../../src/features/export/markdown-path.ts';
import { newStore } from '../../support/crawl.ts';
import { describeWith } from '../../support/servers.ts';
import { file, png } from '../media/fixtures.ts';
import { article, recrawl, siteOf } from '../search/support.ts';

const read = async (url) => buffer(await readS3Object(url));

describeWith(['s3'], 'a folder in S3', (servers) => {
  test('Markdown reads back, is not written twice, and is pruned only under its prefix', async () => {
    const pages = { '/東京': article('Tokyo', 'A tower'), '/old': article('Old') };
    const site = await siteOf({ [encodeURI('/東京')]: pages['/東京'], '/old': () => pages['/old'] });
    const crawl = await newStore().crawl(site.url());
    const out = `${servers.s3.url}/site`;
    const exported = async (to = out) => (await crawl.export({ format: 'markdown', out: to, prune: true })).markdown;
    expect(await exported()).toEqual({ written: 3, unchanged: 0, pruned: 0 });
    await exported(`${out}-2/`);
    expect(String(await read(`${out}/${markdownPath(site.url(encodeURI('/東京')))}`))).toContain('A tower');

    pages['/old'] = 410;
    await recrawl(crawl);
    expect(await exported()).toEqual({ written: 0, unchanged: 2, pruned: 1 });
    const old = markdownPath(site.url('/old'));
    await expect(read(`${out}/${old}`)).rejects.toMatchObject({ code: 'not-found' });
    expect(String(await read(`${out}-2/${old}`))).toContain('Old');
    await expect(exported('s3://bad name/')).rejects.toThrow(/An S3 URL looks like/);
  });

  test('media read back by their manifest', async () => {
    const red = await png();
    const site = await siteOf({ '/page': `${article('Red')}<img src=/red.png>`, '/red.png': file(red) });
    const crawl = await newStore().crawl(site.url(), { media: 'images' });
    const out = `${servers.s3.url}/media`;
    await crawl.export({ format: 'media', out });
    const item = JSON.parse(String(await read(`${out}/manifest.jsonl`)));
    expect(await read(`${out}/${item.file}`)).toEqual(red);
    expect(await read(`${out}/${item.renditions[0].file}`)).toHaveLength(item.renditions[0].size);
  });
});
