import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { gzipMember } from '../blobs/gzip-member.ts';
import { formatHttpHead } from '../blobs/http-head.ts';
import { newRecordId, responseFields, type WarcFields, warcRecord } from '../blobs/warc-record.ts';
import { headerValue } from '../model/response.ts';
import { VERSION } from '../model/version.ts';
import { type BodySource, withBody } from './bodies.ts';
import { type Capture, cdxjLine, writeCdxj } from './export/cdxj.ts';
import type { Destination } from './export/destination.ts';
import { LineSorter } from './export/line-sorter.ts';
import { type Emit, type Encoder, type Written, writeParts } from './export/write-parts.ts';
import { readAhead } from './read-ahead.ts';
import { type Selection, selectedRow, selectedRows } from './selection.ts';
import type { UrlRow } from './url-rows.ts';

export interface WarcOutput {
  destination: Destination;
  /** Where the CDXJ index goes, if anywhere. */
  index: Destination | null;
  /** One gzip member a record, or plain records. */
  gzip: boolean;
  now: number;
  signal: AbortSignal | undefined;
}

interface Entry {
  bytes: Buffer;
  /** The encoder fills in where it put the record. */
  capture: Capture;
}

const REVISIT_PROFILE = 'http://netpreserve.org/warc/1.1/revisits/identical-payload-digest';

function digestOf(pieces: readonly Buffer[]): string {
  const hash = createHash('sha256');
  for (const piece of pieces) hash.update(piece);
  return `sha256:${hash.digest('hex')}`;
}

const capturedAt = (row: UrlRow): number => row.changed_at ?? row.fetched_at ?? 0;

async function entryOf(source: BodySource, selection: Selection, row: UrlRow, gzip: boolean): Promise<Entry> {
  const { response, place } = await withBody(source, row.content_hash as string, async (store, place) => ({
    response: await store.read(place),
    place,
  }));
  const { host, key } = place;
  const isCopy = host !== null && key !== null && (host !== row.host || key !== row.key);
  const owner = isCopy ? await selectedRow(source.sql, selection, { host, key }) : undefined;
  // A revisit record is only of use when its original is in the same export.
  const original = owner?.content_hash === row.content_hash ? owner : undefined;
  const head = formatHttpHead(response, response.wire.length);
  const block = original ? [head] : [head, response.wire];
  const digest = digestOf([response.wire]);
  const fields: WarcFields = {
    ...responseFields({
      url: row.url,
      fetchedAt: capturedAt(row),
      address: null,
      truncated: row.reason === 'truncated',
    }),
    ...(original && {
      'WARC-Type': 'revisit',
      'WARC-Profile': REVISIT_PROFILE,
      'WARC-Refers-To-Target-URI': original.url,
      'WARC-Refers-To-Date': new Date(capturedAt(original)).toISOString(),
    }),
    'WARC-Payload-Digest': digest,
    'WARC-Block-Digest': digestOf(block),
  };
  const record = warcRecord(fields, block);
  const isCompressed = !original && headerValue(response.headers, 'content-encoding') !== null;
  return {
    bytes: Buffer.concat(gzip ? await gzipMember(record, isCompressed) : record),
    capture: {
      url: row.url,
      fetchedAt: new Date(capturedAt(row)).toISOString(),
      mime: original ? 'warc/revisit' : row.content_type,
      status: response.status,
      digest,
      filename: '',
      offset: 0,
      length: 0,
    },
  };
}

function warcEncoder(emit: Emit, name: string, { gzip, now }: WarcOutput): Encoder<Entry> {
  const filename = basename(name);
  const about = [Buffer.from(`software: treadlight/${VERSION}\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n`)];
  const fields = {
    'WARC-Type': 'warcinfo',
    'WARC-Record-ID': newRecordId(),
    'WARC-Date': new Date(now).toISOString(),
    'WARC-Filename': name === '-' ? null : filename,
    'WARC-Block-Digest': digestOf(about),
    'Content-Type': 'application/warc-fields',
  };
  const plainInfo = Buffer.concat(warcRecord(fields, about));
  const info = gzip ? gzipSync(plainInfo) : plainInfo;
  emit(info);
  let offset = info.length;
  return {
    add({ bytes, capture }, maxBytes) {
      if (offset + bytes.length > maxBytes) return false;
      Object.assign(capture, { filename, offset, length: bytes.length });
      emit(bytes);
      offset += bytes.length;
      return true;
    },
    finish() {},
  };
}

/** A response record for each selected URL that has content, or a revisit record for a duplicate. */
export async function writeWarc(source: BodySource, selection: Selection, output: WarcOutput): Promise<Written> {
  const sorter = new LineSorter();
  async function* rows(): AsyncGenerator<UrlRow> {
    for await (const page of selectedRows(source.sql, selection)) yield* page.filter((row) => row.content_hash);
  }
  async function* entries(): AsyncGenerator<Entry> {
    for await (const entry of readAhead(rows(), (row) => entryOf(source, selection, row, output.gzip))) {
      output.signal?.throwIfAborted();
      yield entry;
      if (output.index) await sorter.add(cdxjLine(entry.capture));
    }
  }
  try {
    const written = await writeParts(entries(), (emit, name) => warcEncoder(emit, name, output), output.destination);
    if (output.index && !written.cutShort) written.parts.push(...(await writeCdxj(sorter, output.index)).parts);
    return written;
  } finally {
    await sorter.close();
  }
}
