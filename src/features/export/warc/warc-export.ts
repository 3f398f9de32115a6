import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { gzipMember } from '../../../blobs/warc/gzip-member.ts';
import {
  type Exchange,
  newRecordId,
  responseFields,
  type WarcFields,
  warcHeader,
  warcRecord,
} from '../../../blobs/warc/warc-record.ts';
import { mayBePage, mediaTypeOf } from '../../../core/content-type.ts';
import { readAhead } from '../../../core/read-ahead.ts';
import { headerValue } from '../../../core/response.ts';
import { VERSION } from '../../../core/version.ts';
import type { CrawlContext } from '../../../feature-support/context.ts';
import { bodySourceOf } from '../../../feature-support/pages.ts';
import { type BodySource, withBody } from '../../../store/read/bodies.ts';
import { type Selection, selectedRow, selectedRows, selectionOf } from '../../../store/read/selection.ts';
import type { UrlRow } from '../../../store/read/url-rows.ts';
import { parseUrl } from '../../../url/parse-url.ts';
import { destinationOf } from '../output.ts';
import type { ExportOptions, Written } from '../types.ts';
import { type Emit, type Encoder, writeParts } from '../write-parts.ts';
import { type Capture, cdxjLine, writeCdxj } from './cdxj.ts';
import { LineSorter } from './line-sorter.ts';
import { digestOf, readForDigests, readWhole, streamedRecord } from './warc-body.ts';

interface Entry {
  bytes: Buffer | AsyncIterable<Buffer>;
  /** For a stream, an upper bound. */
  size: number;
  /** The encoder fills in where it put the record. */
  capture: Capture;
}

const REVISIT_PROFILE = 'http://netpreserve.org/warc/1.1/revisits/identical-payload-digest';
/** A larger file is streamed. Pages have a limit of their own, and are worth compressing. */
const MAX_HELD_BYTES = 4 * 1024 * 1024;
/** Leaves room for the framing of a streamed gzip member. */
const FRAMED_SIZE = 1.01;

const capturedAt = (row: UrlRow): number => row.changed_at ?? row.fetched_at ?? 0;

/**
 * A body is stored once, with the record of the request that first brought it. If that was for this page, it has the
 * request URL that answered, which a redirect may have changed. Its address holds only for that very request.
 */
function exchangeOf(row: UrlRow, stored: Exchange): Exchange {
  const fetchedAt = capturedAt(row);
  // A route was never part of a request.
  const url = row.url.split('#')[0] as string;
  const isSamePage = stored.url === url || parseUrl(stored.url)?.key === row.key;
  const isSameRequest = isSamePage && stored.fetchedAt === fetchedAt;
  return {
    url: isSamePage ? stored.url : url,
    fetchedAt,
    address: isSameRequest ? stored.address : null,
    truncated: row.reason === 'truncated' || (isSameRequest && stored.truncated),
  };
}

async function entryOf(source: BodySource, selection: Selection, row: UrlRow, gzip: boolean): Promise<Entry> {
  // A WARC holds what the server sent, and not what was rendered from it.
  const hash = row.reply_hash ?? (row.content_hash as string);
  const isLarge = (row.size ?? 0) > MAX_HELD_BYTES && !mayBePage(mediaTypeOf(row.content_type));
  const { body, location } = await withBody(source, hash, async (store, location) => ({
    body: await (isLarge ? readForDigests : readWhole)(store, location),
    location,
  }));
  const { response, head, wire, payloadDigest: digest } = body;
  const { host, key } = location;
  const isCopy = host !== null && key !== null && (host !== row.host || key !== row.key);
  const owner = isCopy ? await selectedRow(source.sql, selection, { host, key }) : undefined;
  // A revisit record is only of use when its original is in the same export.
  const original = owner?.content_hash === hash && owner.reply_hash === null ? owner : undefined;
  const exchange = exchangeOf(row, body.stored);
  const fields: WarcFields = {
    ...responseFields(exchange),
    ...(original && {
      'WARC-Type': 'revisit',
      'WARC-Profile': REVISIT_PROFILE,
      'WARC-Refers-To-Target-URI': exchangeOf(original, body.stored).url,
      'WARC-Refers-To-Date': new Date(capturedAt(original)).toISOString(),
    }),
    'WARC-Payload-Digest': digest,
    'WARC-Block-Digest': original ? digestOf([head]) : body.blockDigest,
  };
  const capture: Capture = {
    url: exchange.url,
    fetchedAt: exchange.fetchedAt,
    mime: original ? 'warc/revisit' : row.content_type,
    status: response.status,
    digest,
    filename: '',
    offset: 0,
    length: 0,
  };
  const block = original ? [head] : wire && [head, wire];
  if (!block) {
    const header = warcHeader(fields, head.length + body.size);
    const open = () => withBody(source, hash, async (store, at) => (await store.openBody(at)).body);
    const size = (header.length + head.length + body.size) * FRAMED_SIZE;
    return { bytes: streamedRecord([header, head], open, gzip), size, capture };
  }
  const record = warcRecord(fields, block);
  const isCompressed = !original && headerValue(response.headers, 'content-encoding') !== null;
  const bytes = Buffer.concat(gzip ? await gzipMember(record, isCompressed) : record);
  return { bytes, size: bytes.length, capture };
}

function warcEncoder(emit: Emit, name: string, gzip: boolean, now: number): Encoder<Entry> {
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
  function counted(bytes: Buffer, capture: Capture): Buffer {
    capture.length += bytes.length;
    offset += bytes.length;
    return bytes;
  }
  async function* countedStream(chunks: AsyncIterable<Buffer>, capture: Capture): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) yield counted(chunk, capture);
  }
  return {
    add({ bytes, size, capture }, maxBytes) {
      if (offset + size > maxBytes) return false;
      Object.assign(capture, { filename, offset });
      emit(Buffer.isBuffer(bytes) ? counted(bytes, capture) : countedStream(bytes, capture));
      return true;
    },
  };
}

/** A response record for each selected URL that has content, or a revisit record for a duplicate. */
export async function exportWarc(context: CrawlContext, options: ExportOptions): Promise<Written> {
  const destination = destinationOf(context, options);
  const source = await bodySourceOf(context);
  const now = context.clock.now();
  const selection = await selectionOf(source.sql, options, now);
  const path = typeof options.out === 'string' ? options.out : '';
  const isFile = path !== '' && !path.startsWith('/dev/') && ((await stat(path).catch(() => null))?.isFile() ?? true);
  const index = isFile && destinationOf(context, { out: `${path.replace(/(\.warc)?(\.gz)?$/i, '')}.cdxj` });
  const gzip = !/\.warc$/i.test(path);
  const sorter = new LineSorter();
  async function* rows(): AsyncGenerator<UrlRow> {
    for await (const page of selectedRows(source.sql, selection)) yield* page.filter((row) => row.content_hash);
  }
  async function* entries(): AsyncGenerator<Entry> {
    for await (const entry of readAhead(rows(), (row) => entryOf(source, selection, row, gzip))) {
      options.signal?.throwIfAborted();
      yield entry;
      if (index) await sorter.add(cdxjLine(entry.capture));
    }
  }
  try {
    const written = await writeParts(entries(), (emit, name) => warcEncoder(emit, name, gzip, now), destination);
    if (index && !written.cutShort) written.files.push(...(await writeCdxj(sorter, index)).files);
    return written;
  } finally {
    await sorter.close();
  }
}
