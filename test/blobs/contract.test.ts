import { randomBytes, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openFolderBlobs } from '../../src/blobs/drivers/folder.ts';
import { openS3Blobs } from '../../src/blobs/drivers/s3.ts';
import { describeWith } from '../support/servers.ts';
import { codedRecord, collect, plainRecord, sha256, spooledRecord, tempFolder } from './records.ts';

function spool(bytes) {
  const path = join(tempFolder(), 'spool');
  writeFileSync(path, bytes);
  return spooledRecord(path, bytes.length);
}

function blobStoreContract(openStore) {
  async function open() {
    const blobs = await openStore();
    const writer = blobs.openWriter('w1');
    onTestFinished(() => writer.close().then(blobs.close));
    return { blobs, writer };
  }

  test('reads back each record, whole and as a stream', async () => {
    const { blobs, writer } = await open();
    const records = [
      plainRecord('<p>plain\r\n\r\n</p>'),
      codedRecord('<p>coded</p>'),
      plainRecord(''),
      codedRecord(randomBytes(400_000)),
      ...Array.from({ length: 40 }, (_, i) => plainRecord(`page ${i}`)),
    ];
    const { locations, files } = await writer.append(records);
    expect(locations).toHaveLength(records.length);
    for (const [i, location] of locations.entries()) {
      const { wire, warcHeader, ...head } = await blobs.read(location);
      expect(warcHeader).toContain(`WARC-Target-URI: ${records[i].url}\r\n`);
      expect(sha256(wire)).toBe(sha256(records[i].body.bytes));
      expect(head).toEqual({
        ...records[i].head,
        headers: [...records[i].head.headers, 'Content-Length', String(wire.length)],
      });
      const streamed = await blobs.openBody(location);
      expect(streamed.head).toEqual(head);
      expect(sha256(await buffer(streamed.body))).toBe(sha256(wire));
    }
    expect(files).toEqual([{ name: expect.stringMatching(/^w1-.*\.warc\.gz$/), length: expect.any(Number) }]);
    expect(await collect(blobs.list())).toMatchObject(files);
  });

  test('streams a spooled file between other records', async () => {
    const { blobs, writer } = await open();
    const video = randomBytes(18_000_000);
    const records = [plainRecord('before'), spool(video), spool(Buffer.alloc(0)), plainRecord('after')];
    const { locations } = await writer.append(records);
    const hashes = [];
    for (const location of locations) hashes.push(sha256(await buffer((await blobs.openBody(location)).body)));
    expect(hashes).toEqual(['before', video, '', 'after'].map(sha256));
  });

  test('copies records byte for byte, to a folder and back', async () => {
    const { blobs, writer } = await open();
    const { locations } = await writer.append([plainRecord('a'), spool(randomBytes(2_000_000)), codedRecord('c')]);
    const cold = openFolderBlobs(tempFolder());
    const coldWriter = cold.openWriter('archive');
    const there = await coldWriter.copy(blobs, locations.toReversed());
    await coldWriter.close();
    const back = await writer.copy(cold, there.locations.toReversed());
    const hashOf = async (location) => sha256(await buffer(await blobs.readRecordBytes(location)));
    expect(await Promise.all(back.locations.map(hashOf))).toEqual(await Promise.all(locations.map(hashOf)));
  });

  test('a failed append leaves nothing, and can be tried again', async () => {
    const { blobs, writer } = await open();
    const first = await writer.append([plainRecord('kept')]);
    const short = spool(Buffer.alloc(9_000_000));
    short.body.size += 1;
    const records = [plainRecord('retried'), short];
    await expect(writer.append(records)).rejects.toMatchObject({ code: 'body-unreadable' });
    expect(await collect(blobs.list())).toMatchObject(first.files);
    short.body.size -= 1;
    const { locations } = await writer.append(records);
    expect(String((await blobs.read(locations[0])).wire)).toBe('retried');
    expect(String((await blobs.read(first.locations[0])).wire)).toBe('kept');
  });

  test('appends that overlap do not mix', async () => {
    const { blobs, writer } = await open();
    const appended = await Promise.all(['a', 'b', 'c'].map((text) => writer.append([plainRecord(text)])));
    const bodies = await Promise.all(appended.map(({ locations }) => blobs.read(locations[0])));
    expect(bodies.map(({ wire }) => String(wire))).toEqual(['a', 'b', 'c']);
  });

  test('an empty append writes nothing, and a closed writer refuses', async () => {
    const { blobs, writer } = await open();
    expect(await writer.append([])).toEqual({ locations: [], files: [] });
    await writer.close();
    await expect(writer.append([plainRecord('late')])).rejects.toMatchObject({ code: 'closed' });
    expect(await collect(blobs.list())).toEqual([]);
  });

  test('a wrong location is unreadable', async () => {
    const { blobs, writer } = await open();
    const [good, next] = (await writer.append([plainRecord('a'), plainRecord('b')])).locations;
    for (const location of [
      { ...good, file: 'none.warc.gz' },
      { ...good, file: `../${good.file}` },
      { ...good, offset: 1 },
      { ...good, offset: 1_000_000 },
      { ...good, length: good.length - 1 },
      { ...good, length: good.length + next.length },
      { ...next, length: next.length + 1 },
    ]) {
      await expect(blobs.read(location)).rejects.toMatchObject({ code: 'body-unreadable' });
      const streamed = blobs.openBody(location).then(({ body }) => buffer(body));
      await expect(streamed).rejects.toMatchObject({ code: 'body-unreadable' });
    }
  });

  test('cutting back never lengthens, and removes at length 0', async () => {
    const { blobs, writer } = await open();
    const { files } = await writer.append([plainRecord('a')]);
    await blobs.truncate(files[0].name, files[0].length + 100);
    expect(await collect(blobs.list())).toMatchObject(files);
    await blobs.truncate(files[0].name, 0);
    await blobs.truncate(files[0].name, 10);
    await blobs.remove(files[0].name);
    expect(await collect(blobs.list())).toEqual([]);
  });
}

describe('blobs in a folder', () => blobStoreContract(() => openFolderBlobs(join(tempFolder(), 'new', 'blobs'))));

describeWith(['s3'], 'blobs in S3', (servers) =>
  blobStoreContract(() => openS3Blobs(`${servers.s3.url}/${randomUUID()}`, { endpoint: servers.s3.endpoint })),
);
