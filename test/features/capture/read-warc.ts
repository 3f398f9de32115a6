import { createHash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { WARCParser } from 'warcio';

export const sha256 = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** The records as warcio reads them, with every digest and every reference between them checked. */
export async function readWarc(bytes) {
  const blocks = [];
  for await (const record of new WARCParser([bytes], { parseHttp: false }))
    blocks.push(Buffer.from(await record.readFully()));
  const records = [];
  for await (const record of new WARCParser([bytes])) {
    const field = (name) => record.warcHeader(name);
    const block = blocks[records.length];
    const headEnd = block.indexOf('\r\n\r\n') + 4;
    const payload = block.subarray(headEnd);
    const { warcType: type, warcTargetURI: url, httpHeaders: http } = record;
    expect(field('WARC-Block-Digest')).toBe(sha256(block));
    if (type === 'response') expect(field('WARC-Payload-Digest')).toBe(sha256(payload));
    const body = http?.headers.get('content-encoding') === 'gzip' && payload.length > 0 ? gunzipSync(payload) : payload;
    const head = block.toString('latin1', 0, headEnd);
    records.push({ type, url, field, status: http?.statusCode, head, body, id: field('WARC-Record-ID') });
  }
  const byId = new Map(records.map((record) => [record.id, record]));
  expect(byId.size).toBe(records.length);
  for (const record of records) {
    const { type, field } = record;
    if (type === 'request') {
      const reply = byId.get(field('WARC-Concurrent-To'));
      expect(reply.url).toBe(record.url);
      reply.request = record;
    } else if (type === 'revisit' && field('WARC-Refers-To')) {
      const original = byId.get(field('WARC-Refers-To'));
      const referred = ['WARC-Refers-To-Target-URI', 'WARC-Refers-To-Date', 'WARC-Payload-Digest'].map(field);
      expect(referred).toEqual(['WARC-Target-URI', 'WARC-Date', 'WARC-Payload-Digest'].map(original.field));
      record.body = original.body;
    }
  }
  return records.filter(({ type }) => type === 'response' || type === 'revisit');
}
