import { randomBytes } from 'node:crypto';
import { TreadlightError } from '../../core/errors.ts';
import { createMutex } from '../../core/mutex.ts';
import type { Appended, BlobLocation, BlobWriter } from '../contract.ts';
import { copyMembers, encodeMembers, type Member } from './members.ts';
import { lengthOf } from './warc-record.ts';

/** One batch on its way to the end of one file. */
export interface Batch {
  readonly file: string;
  readonly offset: number;
  /** The pieces may be overwritten once this resolves. */
  write(pieces: Buffer[]): Promise<void>;
  /** Makes the batch durable, given the length that the file should now have. */
  commit(length: number): Promise<void>;
  /** Takes back what it can of the batch. It never rejects. */
  abandon(): Promise<void>;
}

/** What a kind of blob store brings to a writer. It has one batch at a time. */
export interface Destination {
  begin(): Promise<Batch>;
  explain(error: unknown): TreadlightError;
  close(): Promise<void>;
}

const GATHER_BYTES = 8 * 1024 * 1024;

export function isBlobName(name: string): boolean {
  return /^[^/\\\0]+\.warc\.gz$/.test(name);
}

let lastNamedAt = 0;

/** A process's names sort in the order of their making, even if the clock goes back. Archiving relies on that. */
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
  const inTurn = createMutex();
  let closed = false;

  async function store(count: number, members: AsyncIterable<Member>): Promise<Appended> {
    if (closed) throw new TreadlightError('closed', 'This blob writer is closed. Open another.');
    if (count === 0) return { locations: [], files: [] };
    let batch: Batch | undefined;
    try {
      batch = await destination.begin();
      return await fill(batch, members);
    } catch (error) {
      await batch?.abandon();
      throw error instanceof TreadlightError ? error : destination.explain(error);
    }
  }

  return {
    append: (records) => inTurn(() => store(records.length, encodeMembers(records))),
    copy: (source, locations) => inTurn(() => store(locations.length, copyMembers(source, locations))),
    close: () =>
      inTurn(() => {
        closed = true;
        return destination.close();
      }),
  };
}

async function fill(batch: Batch, members: AsyncIterable<Member>): Promise<Appended> {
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
