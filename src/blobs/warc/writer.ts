import { randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { TreadlightError } from '../../core/errors.ts';
import { createMutex } from '../../core/mutex.ts';
import type { Appended, BlobLocation, BlobStore, BlobWriter, BodyRecord } from '../contract.ts';
import { fileReadError } from '../errors.ts';
import { gzipMember, StoredMember } from './gzip-member.ts';
import { formatHttpHead } from './http-head.ts';
import { lengthOf, RECORD_END, responseFields, warcHeader, warcRecord } from './warc-record.ts';

/** One batch on its way to the end of one file. */
export interface Batch {
  readonly file: string;
  readonly offset: number;
  /** The pieces may be overwritten once this resolves. */
  write(pieces: Buffer[]): Promise<void>;
  /** Makes the batch durable, given the length that the file should now have. */
  commit(length: number): Promise<void>;
  /** Undoes as much of the batch as it can. It never rejects. */
  abandon(): Promise<void>;
}

/** The driver's side of a writer. Only one batch is open at a time. */
export interface Destination {
  begin(): Promise<Batch>;
  toError(error: unknown): TreadlightError;
  close(): Promise<void>;
}

const GATHER_BYTES = 8 * 1024 * 1024;

export function isBlobName(name: string): boolean {
  return /^[^/\\\0]+\.warc\.gz$/.test(name);
}

let lastNamedAt = 0;

/** Names from one process sort in order of creation, even if the clock goes back. Archiving relies on that. */
export function newBlobName(owner: string): string {
  lastNamedAt = Math.max(Date.now(), lastNamedAt + 1);
  const time = new Date(lastNamedAt).toISOString().replace(/\D/g, '');
  return checkedName(`${owner}-${time}-${randomBytes(4).toString('hex')}.warc.gz`);
}

/** Names come from the database, and must not lead out of the blob store. */
export function checkedName(name: string): string {
  if (isBlobName(name)) return name;
  const message = `${JSON.stringify(name)} is not the name of a blob file. Restore the store from a backup.`;
  throw new TreadlightError('body-unreadable', message);
}

export function createWriter(destination: Destination): BlobWriter {
  const exclusively = createMutex();
  let closed = false;

  async function store(count: number, members: AsyncIterable<Member>): Promise<Appended> {
    if (closed) throw new TreadlightError('closed', 'This blob writer is closed. Open another.');
    if (count === 0) return { locations: [], files: [] };
    let batch: Batch | undefined;
    try {
      batch = await destination.begin();
      return await writeBatch(batch, members);
    } catch (error) {
      await batch?.abandon();
      throw error instanceof TreadlightError ? error : destination.toError(error);
    }
  }

  return {
    append: (records) => exclusively(() => store(records.length, mapInGroups(records, RECORDS_AT_ONCE, encodeMember))),
    copy: (source, locations) => exclusively(() => store(locations.length, copyMembers(source, locations))),
    close: () =>
      exclusively(() => {
        closed = true;
        return destination.close();
      }),
  };
}

async function writeBatch(batch: Batch, members: AsyncIterable<Member>): Promise<Appended> {
  const locations: BlobLocation[] = [];
  let gathered: Buffer[] = [];
  let end = batch.offset;
  let written = end;

  function gather(pieces: Buffer[]): void {
    for (const piece of pieces) gathered.push(piece);
    end += lengthOf(pieces);
  }
  async function flush(): Promise<void> {
    await batch.write(gathered);
    gathered = [];
    written = end;
  }

  for await (const member of members) {
    const offset = end;
    if (Array.isArray(member)) {
      gather(member);
      if (end - written >= GATHER_BYTES) await flush();
    } else {
      for await (const pieces of member) {
        gather(pieces);
        await flush();
      }
    }
    locations.push({ file: batch.file, offset, length: end - offset });
  }
  await flush();
  await batch.commit(end);
  return { locations, files: [{ name: batch.file, length: end }] };
}

/** One record as stored: whole, or streamed. Streamed pieces are valid only until the next are asked for. */
type Member = Buffer[] | AsyncIterable<Buffer[]>;

const RECORDS_AT_ONCE = 32;
const COPIES_AT_ONCE = 16;
const CHUNK_BYTES = 1024 * 1024;

function copyMembers(source: BlobStore, locations: readonly BlobLocation[]): AsyncIterable<Member> {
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
