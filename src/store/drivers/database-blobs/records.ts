import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import type { BlobLocation, BlobStore, BodyRecord } from '../../../blobs/contract.ts';
import { fileReadError, unreadable } from '../../../blobs/errors.ts';
import { formatHttpHead } from '../../../blobs/warc/http-head.ts';
import { streamRecord } from '../../../blobs/warc/read-record.ts';
import { responseFields, warcHeader } from '../../../blobs/warc/warc-record.ts';
import { kindOf, mayBePage, mediaTypeOf } from '../../../core/content-type.ts';
import { headerValue, type ResponseHead } from '../../../core/response.ts';
import { decodeBody } from '../../../http/codecs/decode-body.ts';
import { asUtf8, detectCharset } from '../../../parse/charset.ts';

export const PART_BYTES = 1024 * 1024;
/** Large buffers pile up as garbage, so a body that is streamed goes in small ones. */
export const STREAMED_PART_BYTES = 48 * 1024;
/** A larger body is kept only as bytes. */
const MAX_TEXT_BYTES = 64 * 1024 * 1024;
const BLANK_LINE = '\r\n\r\n';

/** A WARC record whose body has no content coding. */
export interface DecodedRecord {
  /** The WARC header and the HTTP head. */
  heads: Buffer;
  size: number;
  /** The body as UTF-8 that any SQL text can hold, or null if it is not text. */
  text: Buffer | null;
  /** Null when `text` is the very same bytes. */
  bytes: Iterable<Buffer> | AsyncIterable<Buffer> | null;
  /** Whether it is read a little at a time, and not in memory. */
  streamed: boolean;
}

function readableText(head: ResponseHead, body: Buffer): Buffer | null {
  const contentType = headerValue(head.headers, 'content-type');
  const mediaType = mediaTypeOf(contentType);
  const kind = /[/+](json|xml)$/.test(mediaType ?? '') && !mayBePage(mediaType) ? 'text' : kindOf(mediaType, body);
  if (kind === 'other' || body.length > MAX_TEXT_BYTES) return null;
  const text = asUtf8(body, detectCharset(body, kind, contentType));
  return isUtf8(text) && !text.includes(0) ? text : Buffer.from(text.toString().replaceAll('\0', '\uFFFD'));
}

function decodedRecord(
  warc: (blockLength: number) => Buffer,
  head: ResponseHead,
  body: Buffer | { size: number; chunks: AsyncIterable<Buffer> },
): DecodedRecord {
  const size = Buffer.isBuffer(body) ? body.length : body.size;
  const http = formatHttpHead(head, size, false);
  const heads = Buffer.concat([warc(http.length + size), http]);
  if (!Buffer.isBuffer(body)) return { heads, size, text: null, bytes: body.chunks, streamed: true };
  const text = readableText(head, body);
  return { heads, size, text, bytes: text?.equals(body) ? null : [body], streamed: false };
}

async function* readSpooled(path: string, size: number): AsyncIterable<Buffer> {
  try {
    if (size === 0) return;
    const stream = createReadStream(path, { end: size - 1, highWaterMark: STREAMED_PART_BYTES });
    yield* stream;
    if (stream.bytesRead < size) throw new Error(`it has ${stream.bytesRead} of ${size} bytes`);
  } catch (error) {
    throw fileReadError(error, path);
  }
}

const decodedBytes = (head: ResponseHead, { bytes, coded }: { bytes: Buffer; coded: boolean }): Buffer =>
  coded ? decodeBody({ ...head, wire: bytes }, Number.MAX_SAFE_INTEGER).body : bytes;

export function fromFetched(record: BodyRecord): DecodedRecord {
  const { body } = record;
  return decodedRecord(
    (blockLength) => warcHeader(responseFields(record), blockLength),
    record.head,
    'path' in body ? { size: body.size, chunks: readSpooled(body.path, body.size) } : decodedBytes(record.head, body),
  );
}

async function readWarcHeader(member: Readable): Promise<string> {
  let text = '';
  for await (const chunk of pipeline(member, createGunzip(), () => {})) {
    text += (chunk as Buffer).toString('latin1');
    const end = text.indexOf(BLANK_LINE);
    if (end >= 0) return text.slice(0, end + BLANK_LINE.length);
  }
  throw new Error('it has no WARC header');
}

/** A record of another blob store, with its WARC fields as they were. */
export async function fromStored(source: BlobStore, location: BlobLocation): Promise<DecodedRecord> {
  const small = location.length <= PART_BYTES;
  try {
    const member = small ? await buffer(await source.readRecordBytes(location)) : null;
    const open = async (): Promise<Readable> => (member ? Readable.from([member]) : source.readRecordBytes(location));
    const header = await readWarcHeader(await open());
    const warc = (length: number): Buffer =>
      Buffer.from(header.replace(/(?<=\nContent-Length: )\d+/, `${length}`), 'latin1');
    const { head, body } = await streamRecord(await open(), location);
    const size = Number(headerValue(head.headers, 'content-length'));
    const coded = headerValue(head.headers, 'content-encoding') !== null;
    const mayBeText = size <= MAX_TEXT_BYTES && mayBePage(mediaTypeOf(headerValue(head.headers, 'content-type')));
    if (!coded && !mayBeText && size > PART_BYTES) return decodedRecord(warc, head, { size, chunks: body });
    const wire = await buffer(body);
    // The crawl has decoded this body once, within its own limit.
    return decodedRecord(warc, head, coded ? decodeBody({ ...head, wire }, Infinity).body : wire);
  } catch (error) {
    throw unreadable(error, `${location.file} at byte ${location.offset}`);
  }
}
