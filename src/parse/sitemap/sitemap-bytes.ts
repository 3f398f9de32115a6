import { constants, createInflateRaw, inflateRawSync } from 'node:zlib';
import { orNull } from '../../core/errors.ts';
import { SitemapLimit } from './sitemap-entries.ts';

export const HEAD_BYTES = 4096;
const CHUNK_BYTES = 32 * 1024;
const MAX_GZIP_MEMBERS = 1000;
const GZIP = { headerBytes: 10, trailerBytes: 8, hasChecksum: 2, hasExtra: 4, hasName: 8, hasComment: 16 };
const AS_FAR_AS_IT_GOES = { finishFlush: constants.Z_SYNC_FLUSH, chunkSize: CHUNK_BYTES };

/**
 * What follows a gzip member's header, or null when `bytes` start with none.
 * Members are unwrapped here because Node's gunzip drops its last output at a bad checksum or at text after the end.
 */
function deflatedPart(bytes: Buffer): Buffer | null {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return null;
  const flags = bytes[3] ?? 0;
  let start = GZIP.headerBytes;
  if (flags & GZIP.hasExtra) start += 2 + (bytes[start] ?? 0) + 256 * (bytes[start + 1] ?? 0);
  if (flags & GZIP.hasName) start = bytes.indexOf(0, start) + 1 || bytes.length;
  if (flags & GZIP.hasComment) start = bytes.indexOf(0, start) + 1 || bytes.length;
  if (flags & GZIP.hasChecksum) start += 2;
  return bytes.subarray(start);
}

/** The first decoded bytes; none when they are damaged. */
export function headOf(body: Buffer): Buffer {
  const deflated = deflatedPart(body);
  if (!deflated) return body.subarray(0, HEAD_BYTES);
  const inflated = orNull(() => inflateRawSync(deflated.subarray(0, HEAD_BYTES), AS_FAR_AS_IT_GOES));
  return inflated?.subarray(0, HEAD_BYTES) ?? Buffer.alloc(0);
}

/** The decoded bytes, in chunks. Throws after the last good chunk when the compression is damaged or breaks off. */
export async function* chunksOf(body: Buffer): AsyncGenerator<Buffer> {
  let deflated = deflatedPart(body);
  if (!deflated) {
    for (let start = 0; start < body.length; start += CHUNK_BYTES) yield body.subarray(start, start + CHUNK_BYTES);
  }
  for (let member = 1; deflated; member++) {
    if (member > MAX_GZIP_MEMBERS) throw new SitemapLimit();
    const inflater = createInflateRaw(AS_FAR_AS_IT_GOES).end(deflated);
    yield* inflater;
    if (inflater.bytesWritten === deflated.length) throw new SitemapLimit();
    deflated = deflatedPart(deflated.subarray(inflater.bytesWritten + GZIP.trailerBytes));
  }
}
