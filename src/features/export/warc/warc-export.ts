import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { newRecordId, warcRecord } from '../../../blobs/warc/warc-record.ts';
import { VERSION } from '../../../core/version.ts';
import { type CrawlContext, contributionOf } from '../../../feature-support/context.ts';
import { bodySourceOf } from '../../../feature-support/pages.ts';
import { selectionOf } from '../../../store/read/selection.ts';
import { destinationOf } from '../output.ts';
import type { ExportRequest, Written } from '../types.ts';
import { type Emit, type Encoder, writeParts } from '../write-parts.ts';
import { type Capture, cdxjLine, writeCdxj } from './cdxj.ts';
import type { Entry, EntryOptions } from './entry.ts';
import { LineSorter } from './line-sorter.ts';
import { versionEntries } from './version-entries.ts';
import { digestOf } from './warc-body.ts';

declare module '../../../feature-support/context.ts' {
  interface Contributions {
    /** @internal The records of a WARC, made from exchanges as they happened. Null if the store has none. */
    recordedEntries?(
      context: CrawlContext,
      request: ExportRequest,
      options: EntryOptions,
    ): Promise<AsyncIterable<Entry> | null>;
  }
}

export function warcEncoder(emit: Emit, name: string, gzip: boolean, now: number): Encoder<Entry> {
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
    return place(bytes);
  }
  function place(bytes: Buffer): Buffer {
    offset += bytes.length;
    return bytes;
  }
  async function* countedStream({ bytes, capture, request }: Entry): AsyncGenerator<Buffer> {
    for await (const chunk of bytes as AsyncIterable<Buffer>) yield counted(chunk, capture);
    if (request) yield place(request);
  }
  return {
    add(entry, maxBytes) {
      const { bytes, size, capture, request } = entry;
      if (offset + size + (request?.length ?? 0) > maxBytes) return false;
      Object.assign(capture, { filename, offset });
      if (Buffer.isBuffer(bytes)) {
        emit(counted(bytes, capture));
        if (request) emit(place(request));
      } else emit(countedStream(entry));
      return true;
    },
  };
}

/** The recorded exchanges of the selected URLs, or else their versions. The filters are checked before it resolves. */
export async function warcEntries(
  context: CrawlContext,
  request: ExportRequest,
  options: EntryOptions,
): Promise<AsyncIterable<Entry>> {
  const recorded = await contributionOf(context, 'recordedEntries')?.(context, request, options);
  if (recorded) return recorded;
  const source = await bodySourceOf(context);
  return versionEntries(source, await selectionOf(source.sql, request, context.clock.now()), options);
}

export async function exportWarc(context: CrawlContext, options: ExportRequest): Promise<Written> {
  const destination = destinationOf(context, options);
  const now = context.clock.now();
  const path = typeof options.out === 'string' ? options.out : '';
  const isFile = path !== '' && !path.startsWith('/dev/') && ((await stat(path).catch(() => null))?.isFile() ?? true);
  const index = isFile && destinationOf(context, { out: `${path.replace(/(\.warc)?(\.gz)?$/i, '')}.cdxj` });
  const gzip = !/\.warc$/i.test(path);
  const all = await warcEntries(context, options, { gzip });
  const sorter = new LineSorter();
  async function* entries(): AsyncGenerator<Entry> {
    for await (const entry of all) {
      options.signal?.throwIfAborted();
      yield entry;
      if (index && !entry.isSuperseded) await sorter.add(cdxjLine(entry.capture));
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
