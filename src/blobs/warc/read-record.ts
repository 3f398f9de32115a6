import { pipeline, Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGunzip, gunzip, gunzipSync } from 'node:zlib';
import { MAX_HEADER_BYTES } from '../../core/limits.ts';
import type { ResponseHead } from '../../core/response.ts';
import type { BlobLocation, StoredResponse, StreamedResponse } from '../contract.ts';
import { unreadable } from '../errors.ts';
import { parseHttpHead } from './http-head.ts';
import { RECORD_END } from './warc-record.ts';

const gunzipOffThread = promisify(gunzip);

/** Below this, the trip to the thread pool costs more than the work. */
const SMALL_MEMBER_BYTES = 256 * 1024;
/** For the WARC header and the HTTP head together. Renamed headers are longer than they were on the wire. */
const MAX_HEADS_BYTES = 4 * MAX_HEADER_BYTES;
const BLANK_LINE = '\r\n\r\n';

interface Layout {
  warcHeader: string;
  head: ResponseHead;
  bodyStart: number;
  bodyEnd: number;
}

const notOneRecord = (): Error => new Error('it is not one whole WARC record');
const damaged = (cause: unknown, { file, offset }: BlobLocation): Error =>
  unreadable(cause, `${file} at byte ${offset}`);

export async function readRecord(member: Buffer, location: BlobLocation): Promise<StoredResponse> {
  try {
    const options = { chunkSize: Math.max(member.length, 16 * 1024) };
    const small = member.length < SMALL_MEMBER_BYTES;
    const record = small ? gunzipSync(member, options) : await gunzipOffThread(member, options);
    const layout = findLayout(record);
    if (!layout || layout.bodyEnd + RECORD_END.length !== record.length) throw notOneRecord();
    return { ...layout.head, warcHeader: layout.warcHeader, wire: record.subarray(layout.bodyStart, layout.bodyEnd) };
  } catch (error) {
    throw damaged(error, location);
  }
}

/** The body ends only after the member's checksum has been verified. */
export async function streamRecord(member: Readable, location: BlobLocation): Promise<StreamedResponse> {
  // The pipeline's failures surface through the iterator.
  const record = pipeline(member, createGunzip({ chunkSize: 64 * 1024 }), () => {});
  const chunks: AsyncIterableIterator<Buffer> = record[Symbol.asyncIterator]();

  async function* bodyAfter(start: Buffer, { bodyStart, bodyEnd }: Layout): AsyncIterable<Buffer> {
    try {
      yield start.subarray(bodyStart, bodyEnd);
      let at = start.length;
      for await (const chunk of chunks) {
        if (at < bodyEnd) yield chunk.subarray(0, bodyEnd - at);
        at += chunk.length;
      }
      if (at !== bodyEnd + RECORD_END.length) throw notOneRecord();
    } catch (error) {
      throw damaged(error, location);
    }
  }

  try {
    let start: Buffer = Buffer.alloc(0);
    for (;;) {
      const next = await chunks.next();
      if (next.done || start.length > MAX_HEADS_BYTES) throw notOneRecord();
      start = Buffer.concat([start, next.value]);
      const layout = findLayout(start);
      if (!layout) continue;
      const body = Readable.from(bodyAfter(start, layout), { objectMode: false });
      return { warcHeader: layout.warcHeader, head: layout.head, body: body.once('close', () => record.destroy()) };
    }
  } catch (error) {
    record.destroy();
    throw damaged(error, location);
  }
}

/** Null until `record` holds both the WARC header and the HTTP head. */
function findLayout(record: Buffer): Layout | null {
  const warcEnd = record.indexOf(BLANK_LINE);
  const blockStart = warcEnd + BLANK_LINE.length;
  const httpEnd = warcEnd < 0 ? -1 : record.indexOf(BLANK_LINE, blockStart);
  if (httpEnd < 0) return null;
  const warcHeader = record.toString('latin1', 0, warcEnd);
  const blockLength = /\r\nContent-Length: (\d+)/.exec(warcHeader)?.[1];
  if (!warcHeader.startsWith('WARC/') || !blockLength) throw notOneRecord();
  return {
    warcHeader,
    head: parseHttpHead(record.toString('latin1', blockStart, httpEnd)),
    bodyStart: httpEnd + BLANK_LINE.length,
    bodyEnd: blockStart + Number(blockLength),
  };
}
