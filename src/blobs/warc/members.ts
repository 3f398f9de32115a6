import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { BlobLocation, BlobStore, BodyRecord } from '../contract.ts';
import { fileReadError } from '../errors.ts';
import { gzipMember, StoredMember } from './gzip-member.ts';
import { formatHttpHead } from './http-head.ts';
import { RECORD_END, responseFields, warcHeader, warcRecord } from './warc-record.ts';

/** One record as stored: whole, or streamed. Streamed pieces are valid only until the next are asked for. */
export type Member = Buffer[] | AsyncIterable<Buffer[]>;

const RECORDS_AT_ONCE = 32;
const COPIES_AT_ONCE = 16;
const CHUNK_BYTES = 1024 * 1024;

export function encodeMembers(records: readonly BodyRecord[]): AsyncIterable<Member> {
  return mapInGroups(records, RECORDS_AT_ONCE, encodeMember);
}

export function copyMembers(source: BlobStore, locations: readonly BlobLocation[]): AsyncIterable<Member> {
  async function* stream(location: BlobLocation): AsyncIterable<Buffer[]> {
    for await (const chunk of await source.readRecordBytes(location)) yield [chunk];
  }
  return mapInGroups(locations, COPIES_AT_ONCE, async (location) =>
    location.length > CHUNK_BYTES ? stream(location) : [await buffer(await source.readRecordBytes(location))],
  );
}

async function* mapInGroups<T>(
  items: readonly T[],
  size: number,
  toMember: (item: T) => Promise<Member>,
): AsyncIterable<Member> {
  for (let at = 0; at < items.length; at += size) yield* await Promise.all(items.slice(at, at + size).map(toMember));
}

async function encodeMember(record: BodyRecord): Promise<Member> {
  const { body } = record;
  if ('path' in body) return streamSpooled(record, body.path, body.size);
  const block = [formatHttpHead(record.head, body.bytes.length, body.coded), body.bytes];
  return gzipMember(warcRecord(responseFields(record), block), body.coded);
}

async function* streamSpooled(record: BodyRecord, path: string, size: number): AsyncIterable<Buffer[]> {
  const head = formatHttpHead(record.head, size, false);
  const member = new StoredMember();
  yield member.add([warcHeader(responseFields(record), head.length + size), head]);
  try {
    for await (const chunk of readThroughOneBuffer(path, size)) yield member.add([chunk]);
  } catch (error) {
    throw fileReadError(error, path);
  }
  yield member.end([RECORD_END]);
}

/** A read stream leaves tens of megabytes of chunks for the garbage collector. */
async function* readThroughOneBuffer(path: string, size: number): AsyncIterable<Buffer> {
  const chunk = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES));
  const handle = await open(path);
  try {
    for (let at = 0; at < size; ) {
      const { bytesRead } = await handle.read(chunk, 0, Math.min(chunk.length, size - at), at);
      if (bytesRead === 0) throw new Error(`it has ${at} of ${size} bytes`);
      at += bytesRead;
      yield chunk.subarray(0, bytesRead);
    }
  } finally {
    await handle.close();
  }
}
