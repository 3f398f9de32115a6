// A reply on its way into a WARC file.
import { gzipMember } from '../../../blobs/warc/gzip-member.ts';
import { type WarcFields, warcHeader, warcRecord } from '../../../blobs/warc/warc-record.ts';
import { headerValue } from '../../../core/response.ts';
import { type BodySource, withBody } from '../../../store/read/bodies.ts';
import type { UrlRow } from '../../../store/read/url-rows.ts';
import type { Capture } from './cdxj.ts';
import { streamedRecord, type WarcBody } from './warc-body.ts';

export interface Entry {
  bytes: Buffer | AsyncIterable<Buffer>;
  /** For a stream, an upper bound. */
  size: number;
  /** The encoder fills in where it put the record. */
  capture: Capture;
  /** The record of its request, which follows it in the same file. */
  request?: Buffer | undefined;
  /** A replay tool should show another record in its place, as it should for a 304 or for an error that a retry got past. */
  isSuperseded?: boolean;
  /** What a replay tool tells POSTs to one URL apart by. */
  post?: { contentType: string; body: Buffer } | undefined;
}

export interface EntryOptions {
  gzip: boolean;
  /** Called for each page in the export, with the time of its record. */
  onPage?(row: UrlRow, capturedAt: number): Promise<void>;
}

export const REVISIT_PROFILES = {
  samePayload: 'http://netpreserve.org/warc/1.1/revisits/identical-payload-digest',
  notModified: 'http://netpreserve.org/warc/1.1/revisits/server-not-modified',
};

/** A larger file is streamed. */
export const MAX_HELD_BYTES = 4 * 1024 * 1024;
/** Leaves room for the framing of a streamed gzip member. */
const FRAMED_SIZE = 1.01;

export const UNPLACED = { filename: '', offset: 0, length: 0 };

type Framed = Pick<Entry, 'bytes' | 'size'>;

export async function heldRecord(
  fields: WarcFields,
  block: readonly Buffer[],
  gzip: boolean,
  isCompressed = false,
): Promise<Framed & { bytes: Buffer }> {
  const record = warcRecord(fields, block);
  const bytes = Buffer.concat(gzip ? await gzipMember(record, isCompressed) : record);
  return { bytes, size: bytes.length };
}

/** A record with the whole of the body that is stored under `hash`. */
export async function fullRecord(
  source: BodySource,
  hash: string,
  fields: WarcFields,
  { response, head, wire, size }: Pick<WarcBody, 'response' | 'head' | 'wire' | 'size'>,
  gzip: boolean,
): Promise<Framed> {
  if (wire) return heldRecord(fields, [head, wire], gzip, headerValue(response.headers, 'content-encoding') !== null);
  const header = warcHeader(fields, head.length + size);
  const open = () => withBody(source, hash, async (store, at) => (await store.openBody(at)).body);
  return {
    bytes: streamedRecord([header, head], open, gzip),
    size: (header.length + head.length + size) * FRAMED_SIZE,
  };
}
