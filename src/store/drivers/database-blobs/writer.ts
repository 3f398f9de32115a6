import type { Appended, BlobLocation, BlobWriter } from '../../../blobs/contract.ts';
import { RECORD_END } from '../../../blobs/warc/warc-record.ts';
import { newBlobName } from '../../../blobs/warc/writer.ts';
import { TreadlightError } from '../../../core/errors.ts';
import { createMutex } from '../../../core/mutex.ts';
import type { BulkStatement, Sql } from '../../database.ts';
import { type DecodedRecord, fromFetched, fromStored, PART_BYTES, STREAMED_PART_BYTES } from './records.ts';

/** Both sides copy a statement several times, which costs less while it fits the processor's cache. */
const STATEMENT_BYTES = 2 * 1024 * 1024;
const STREAMED_STATEMENT_BYTES = 256 * 1024;
/** On Citus all the rows of a file lie on one node, so it takes many files to fill the nodes evenly. */
const ROTATE_BYTES = 32 * 1024 * 1024;

interface Row {
  file: string;
  start: number;
  part: number;
  length: number;
  heads?: Buffer;
  text?: Buffer | null;
  bytes?: Buffer;
}

// Text travels as bytes, so that a page never has to become a string.
const insertWith = (text: string): BulkStatement<Row> => ({
  columns: {
    file: 'text',
    start: 'bigint',
    part: 'bigint',
    length: 'bigint',
    heads: 'bytea',
    text: 'bytea',
    bytes: 'bytea',
  },
  sql: `INSERT INTO bodies (file, start, part, length, stored_at, heads, text, bytes)
        SELECT r.file, r.start, r.part, r.length, NOW_MS, r.heads, ${text}, r.bytes FROM rows r`,
});
const INSERT = { sqlite: insertWith('CAST(r.text AS TEXT)'), postgres: insertWith("convert_from(r.text, 'UTF8')") };

export async function cutRows(db: Sql, file: string, length: number): Promise<void> {
  await db.run('DELETE FROM bodies WHERE file = ? AND start >= ?', [file, length]);
}

/** At least one part, even of an empty body. */
async function* partsOf(chunks: NonNullable<DecodedRecord['bytes']>, partBytes: number): AsyncIterable<Buffer> {
  let pending: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      if (size === partBytes) {
        yield Buffer.concat(pending);
        [pending, size] = [[], 0];
      }
      const piece = chunk.subarray(at, at + partBytes - size);
      pending.push(piece);
      size += piece.length;
      at += piece.length;
    }
  }
  yield Buffer.concat(pending);
}

async function* rowsOf({ heads, text, bytes, streamed }: DecodedRecord, location: BlobLocation): AsyncIterable<Row> {
  const record = { file: location.file, start: location.offset, length: location.length };
  if (!bytes) return yield { ...record, part: 0, heads, text };
  let part = 0;
  for await (const piece of partsOf(bytes, streamed ? STREAMED_PART_BYTES : PART_BYTES)) {
    yield { ...record, ...(part === 0 && { heads, text }), part: part++, bytes: piece };
  }
}

export function openDatabaseWriter(db: Sql, owner: string): BlobWriter {
  let open: { name: string; length: number } | undefined;
  const inTurn = createMutex();
  let closed = false;

  async function store<T>(
    items: readonly T[],
    decode: (item: T) => DecodedRecord | Promise<DecodedRecord>,
  ): Promise<Appended> {
    if (closed) throw new TreadlightError('closed', 'This blob writer is closed. Open another.');
    if (items.length === 0) return { locations: [], files: [] };
    const { name, length: begin } = open && open.length < ROTATE_BYTES ? open : { name: newBlobName(owner), length: 0 };
    // A statement that failed may still arrive, so after a failure this file is never written to again.
    open = undefined;
    const locations: BlobLocation[] = [];
    let end = begin;
    let rows: Row[] = [];
    let gathered = 0;
    // The next rows are decoded while the database stores the last.
    let sending: Promise<unknown> = Promise.resolve();
    async function send(): Promise<void> {
      await sending;
      sending = db.bulk(INSERT[db.dialect], rows);
      sending.catch(() => {});
      [rows, gathered] = [[], 0];
    }
    try {
      for (const item of items) {
        const record = await decode(item);
        const location = { file: name, offset: end, length: record.heads.length + record.size + RECORD_END.length };
        locations.push(location);
        end += location.length;
        for await (const row of rowsOf(record, location)) {
          rows.push(row);
          gathered += (row.heads?.length ?? 0) + (row.text?.length ?? 0) + (row.bytes?.length ?? 0);
          if (gathered >= (record.streamed ? STREAMED_STATEMENT_BYTES : STATEMENT_BYTES)) await send();
        }
      }
      await send();
      await sending;
    } catch (error) {
      await sending.catch(() => {});
      await cutRows(db, name, begin).catch(() => {});
      throw error;
    }
    open = { name, length: end };
    return { locations, files: [{ ...open }] };
  }

  return {
    append: (records) => inTurn(() => store(records, fromFetched)),
    copy: (source, locations) => inTurn(() => store(locations, (location) => fromStored(source, location))),
    close: () =>
      inTurn(async () => {
        closed = true;
      }),
  };
}
