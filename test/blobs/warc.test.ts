import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, deflateRawSync, deflateSync, gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WARCParser } from 'warcio';
import { openFolderBlobs } from '../../src/blobs/drivers/folder.ts';
import { gzipMember } from '../../src/blobs/warc/gzip-member.ts';
import { decodeBody } from '../../src/http/codecs/decode-body.ts';
import { codedRecord, plainRecord, tempFolder } from './records.ts';

const PAGE = `<p>${'A page worth compressing. '.repeat(50)}</p>`;

/** Each record as warcio reads it, and as the crawler does. */
async function roundTrip(records) {
  const folder = tempFolder();
  const blobs = openFolderBlobs(folder);
  const writer = blobs.openWriter('w');
  const { locations, files } = await writer.append(records);
  await writer.close();
  const parser = new WARCParser(createReadStream(join(folder, files[0].name)));
  const read = [];
  for await (const record of parser) {
    const content = Buffer.from(await record.readFully(true));
    expect(parser.offset).toBe(locations[read.length].offset);
    read.push({ record, content, stored: await blobs.read(locations[read.length]) });
  }
  expect(read).toHaveLength(records.length);
  return read;
}

test('warcio reads the capture’s details', async () => {
  const [{ record }] = await roundTrip([{ ...plainRecord(PAGE), truncated: true }]);
  expect(record.warcHeaders.statusline).toBe('WARC/1.1');
  expect(Object.fromEntries(record.warcHeaders.headers)).toMatchObject({
    'warc-type': 'response',
    'warc-target-uri': 'https://example.com/page',
    'warc-date': '2026-01-02T03:04:05.000Z',
    'warc-ip-address': '192.0.2.1',
    'warc-truncated': 'disconnect',
  });
  expect(record.httpHeaders.statusCode).toBe(200);
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('a %s reply is kept as it came', async (coding, compress) => {
  const record = codedRecord(PAGE, ['Transfer-Encoding', 'chunked', 'Content-Encoding', coding], compress);
  const [{ stored }] = await roundTrip([record]);
  expect(stored.wire).toEqual(record.body.bytes);
  expect(String(decodeBody(stored, 1e6).body)).toBe(PAGE);
});

test('the stored headers describe the stored bytes, whatever the reply claimed', async () => {
  const gzip = ['Content-Encoding', 'gzip'];
  const read = await roundTrip([
    codedRecord(PAGE, [...gzip, 'Transfer-Encoding', 'chunked']),
    plainRecord(PAGE, ['Content-Length', '3', 'content-length', '4']),
    plainRecord(PAGE, gzip),
    codedRecord(PAGE, []),
    codedRecord(PAGE, ['Transfer-Encoding', 'br, chunked'], brotliCompressSync),
    codedRecord(PAGE, gzip, deflateRawSync),
    codedRecord(PAGE, gzip, (bytes) => gzipSync(gzipSync(bytes))),
    codedRecord(PAGE, gzip, (bytes) => Buffer.concat([gzipSync(bytes), Buffer.from('junk')])),
    { ...codedRecord(PAGE, gzip, (bytes) => gzipSync(bytes).subarray(0, -9)), truncated: true },
  ]);
  for (const { record, content, stored } of read) {
    expect(String(content)).toBe(PAGE);
    expect(String(decodeBody(stored, 1e6).body)).toBe(PAGE);
    expect(record.httpHeaders.headers.get('content-length')).toBe(String(stored.wire.length));
    expect(record.httpHeaders.headers.has('transfer-encoding')).toBe(false);
  }
});

test('no header, status text or URL breaks a record', async () => {
  const unit = fc.oneof(
    fc.integer({ min: 0, max: 255 }).map((code) => String.fromCharCode(code)),
    fc.constantFrom('\r\n', '\r\n\r\n', ':', ' ', '\t', '\xe2\x82\xac', 'Content-Length: 1', 'WARC/1.1'),
  );
  const text = fc.string({ unit });
  const cases = fc.sample(fc.tuple(fc.array(fc.tuple(text, text)), text, text), { seed: 1, numRuns: 300 });
  const read = await roundTrip(
    cases.map(([headers, statusText, path]) => ({
      ...plainRecord(PAGE),
      url: `https://example.com/${path}`,
      head: { status: 200, statusText, headers: headers.flat() },
    })),
  );
  for (const { content, stored } of read) expect([String(content), String(stored.wire)]).toEqual([PAGE, PAGE]);
});

test.each([0, 1, 65_534, 65_535, 65_536, 131_070, 131_071])('zlib reads a stored member of %i bytes', async (size) => {
  const content = [Buffer.from('head'), Buffer.alloc(size, 'abc'), Buffer.from('tail')];
  const member = Buffer.concat(await gzipMember(content, true));
  expect(gunzipSync(member).equals(Buffer.concat(content))).toBe(true);
});
