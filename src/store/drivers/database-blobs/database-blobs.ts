import { pipeline, Readable } from 'node:stream';
import { constants, createGzip } from 'node:zlib';
import type { BlobLocation, BlobStore } from '../../../blobs/contract.ts';
import { unreadable } from '../../../blobs/errors.ts';
import { parseHttpHead } from '../../../blobs/warc/http-head.ts';
import { RECORD_END } from '../../../blobs/warc/warc-record.ts';
import type { ResponseHead } from '../../../core/response.ts';
import type { Sql } from '../../database.ts';
import { cutRows, openDatabaseWriter } from './writer.ts';

const BLANK_LINE = '\r\n\r\n';

const READ_PART = `SELECT heads, bytes, CASE WHEN bytes IS NULL THEN text END AS text FROM bodies
  WHERE file = ? AND start = ? AND length = ? AND part = ?`;

const NEXT_FILE = 'SELECT file FROM bodies WHERE file > ? ORDER BY file LIMIT 1';

const FILE_END = `SELECT file AS name, start + length AS length, stored_at AS "modifiedAt" FROM bodies
  WHERE file = ? ORDER BY start DESC, part DESC LIMIT 1`;

const ERASE = 'DELETE FROM bodies WHERE file = ? AND start >= ? AND start < ? RETURNING part, length';

interface Part {
  heads: Buffer;
  bytes: Buffer | null;
  text: string | null;
}

const warcHeaderOf = (heads: Buffer): string => heads.toString('latin1', 0, heads.indexOf(BLANK_LINE));

function httpHeadOf(heads: Buffer): ResponseHead {
  const start = heads.indexOf(BLANK_LINE) + BLANK_LINE.length;
  return parseHttpHead(heads.toString('latin1', start, heads.length - BLANK_LINE.length));
}

/**
 * Bodies as rows, decoded so that SQL can read them. Offsets and lengths count the records' uncompressed bytes,
 * and a record becomes a gzip member only when it is asked for as one.
 */
export function openDatabaseBlobs(db: Sql): BlobStore {
  async function openRecord({
    file,
    offset,
    length,
  }: BlobLocation): Promise<{ heads: Buffer; body: AsyncIterable<Buffer> }> {
    async function readPart(part: number): Promise<Part> {
      const row = await db.get<Part>(READ_PART, [file, offset, length, part]);
      if (!row) throw unreadable(new Error('the table "bodies" lacks it'), `${file} at byte ${offset}`);
      return row;
    }
    const first = await readPart(0);
    async function* body(): AsyncIterable<Buffer> {
      let left = length - first.heads.length - RECORD_END.length;
      for (let part = 0; left > 0; part++) {
        const { bytes, text } = part === 0 ? first : await readPart(part);
        const piece = bytes ?? Buffer.from(text ?? '');
        left -= piece.length;
        yield piece;
      }
    }
    return { heads: first.heads, body: body() };
  }

  return {
    commitIntervalMs: 250,
    openWriter: (owner) => openDatabaseWriter(db, owner),
    async read(location) {
      const { heads, body } = await openRecord(location);
      const pieces: Buffer[] = [];
      for await (const piece of body) pieces.push(piece);
      return { ...httpHeadOf(heads), warcHeader: warcHeaderOf(heads), wire: Buffer.concat(pieces) };
    },
    async readRecordBytes(location) {
      const { heads, body } = await openRecord(location);
      async function* record(): AsyncIterable<Buffer> {
        yield heads;
        yield* body;
        yield RECORD_END;
      }
      // The pipeline's failures surface through its last stream.
      return pipeline(record, createGzip({ level: constants.Z_BEST_SPEED }), () => {});
    },
    async openBody(location) {
      const { heads, body } = await openRecord(location);
      return {
        warcHeader: warcHeaderOf(heads),
        head: httpHeadOf(heads),
        body: Readable.from(body, { objectMode: false }),
      };
    },
    async *list(prefix = '') {
      for (let after = prefix; ; ) {
        const next = await db.get<{ file: string }>(NEXT_FILE, [after]);
        if (!next?.file.startsWith(prefix)) return;
        after = next.file;
        yield* await db.all<{ name: string; length: number; modifiedAt: number }>(FILE_END, [after]);
      }
    },
    truncate: (file, length) => cutRows(db, file, length),
    erasingFrees: true,
    async erase(stretches) {
      let freed = 0;
      for (const { file, offset, length } of stretches) {
        const rows = await db.all<{ part: number; length: number }>(ERASE, [file, offset, offset + length]);
        for (const row of rows) if (row.part === 0) freed += row.length;
      }
      return freed;
    },
    remove: (file) => cutRows(db, file, 0),
    close: async () => {},
  };
}
