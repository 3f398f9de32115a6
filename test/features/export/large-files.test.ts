import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { describeOnBothStores } from '../../support/crawl.ts';
import { page, startSite } from '../../support/site.ts';
import { file, sha256 } from '../media/fixtures.ts';

const FILM = Buffer.concat([Buffer.from('\0\0\0\x18ftypmp42\0\0\0\0mp42isom', 'latin1'), randomBytes(4_300_000)]);
const linesOf = (path) => readFileSync(path, 'utf8').trim().split('\n');

describeOnBothStores('a large file in an export', (newStore) => {
  test('is streamed into WARC with true digests and places, and gives records only its headers', async () => {
    const site = await startSite({
      '/': `${page('Films')}<video src=/a.mp4></video><video src=/b.mp4></video>`,
      '/a.mp4': file(FILM, 'video/mp4'),
      '/b.mp4': file(FILM, 'video/mp4'),
    });
    const store = newStore();
    const crawl = await store.crawl(site.url(), { media: 'video', role: 'crawl' });
    for (const [name, unpack] of [
      ['all.warc.gz', gunzipSync],
      ['all.warc', (bytes) => bytes],
    ]) {
      await crawl.export({ out: join(store.folder, name), all: true });
      const whole = readFileSync(join(store.folder, name));
      const places = linesOf(join(store.folder, 'all.cdxj')).map((line) => JSON.parse(line.slice(line.indexOf('{'))));
      expect(places.map(({ mime }) => mime).sort()).toEqual(['text/html', 'video/mp4', 'warc/revisit']);
      for (const { offset, length, mime } of places) {
        const record = unpack(whole.subarray(Number(offset), Number(offset) + Number(length)));
        const blockStart = record.indexOf('\r\n\r\n') + 4;
        const [header, block] = [String(record.subarray(0, blockStart)), record.subarray(blockStart, -4)];
        expect(header).toContain(`WARC-Block-Digest: sha256:${sha256(block)}`);
        expect(header).toContain(`Content-Length: ${block.length}\r\n`);
        if (mime !== 'text/html') expect(header).toContain(`WARC-Payload-Digest: sha256:${sha256(FILM)}`);
        if (mime === 'video/mp4') expect(block.subarray(-FILM.length).equals(FILM)).toBe(true);
      }
    }

    const out = join(store.folder, 'all.jsonl');
    await crawl.export({ out, all: true, with: ['text', 'headers'] });
    expect(linesOf(out).map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ text: null, headers: expect.objectContaining({ 'content-type': 'video/mp4' }) }),
    );
  });
});
