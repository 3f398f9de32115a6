import { isUtf8 } from 'node:buffer';
import {
  brotliDecompressSync,
  constants,
  crc32,
  gunzipSync,
  inflateRawSync,
  inflateSync,
  type ZlibOptions,
} from 'node:zlib';
import { kindOf } from '../../core/content-type.ts';
import { codeOf } from '../../core/errors.ts';
import { decodeBrotliInto, gunzipInto } from './decode-into.ts';
import { endsLikePage, type Layer } from './layer.ts';
import { isZstdAt } from './zstd/frames.ts';
import { readZstd } from './zstd/read-zstd.ts';

type Decompress = (input: Buffer, options: ZlibOptions) => Buffer;

const MAX_REPAIRED_MEMBERS = 256;
const MAX_SALVAGE_TRIES = 14;
const MAX_CHEAP_PREFIX_BYTES = 1024 * 1024;
/** The size in a gzip trailer can lie, so it presizes the output only up to this compression ratio. */
const MAX_TRUSTED_RATIO = 64;
/** Less output than this, with input left over, means that plain bytes decoded by accident. */
const MIN_CONVINCING_BYTES = 16;
export const NO_BYTES = Buffer.alloc(0);
/** Fewer bytes than this do not show whether they are text. */
const MIN_SNIFF_BYTES = 64;

function run(
  decompress: Decompress,
  input: Buffer,
  maxBytes: number,
  options?: ZlibOptions,
): Layer | 'large' | 'invalid' {
  try {
    const maxOutputLength = Math.max(1, Math.min(maxBytes, 2 ** 31 - 1));
    // With `info`, Node returns this pair instead of the buffer that its types promise.
    const { buffer, engine } = decompress(input, { ...options, maxOutputLength, info: true }) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    return { body: buffer, tooLarge: false, damaged: false, used: engine.bytesWritten };
  } catch (error) {
    return codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? 'large' : 'invalid';
  }
}

/** Node gives no output when a stream fails or overflows, so this bisects for the longest input that does neither. */
function salvage(decompress: Decompress, input: Buffer, maxBytes: number, why: 'large' | 'invalid'): Layer {
  const finishFlush = decompress === brotliDecompressSync ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH;
  const tries = why === 'large' && maxBytes > MAX_CHEAP_PREFIX_BYTES ? 0 : MAX_SALVAGE_TRIES;
  let body: Buffer = NO_BYTES;
  let good = 0;
  let bad = input.length + 1;
  for (let i = 0; i < tries && bad - good > 1 && body.length < maxBytes; i++) {
    const length = i === 0 ? input.length : (good + bad) >>> 1;
    const layer = run(decompress, input.subarray(0, length), why === 'large' ? 4 * maxBytes : maxBytes, {
      finishFlush,
    });
    if (typeof layer === 'string') bad = length;
    else [good, body] = [length, layer.body];
  }
  // A stream that is merely truncated reads to its last byte without a fault.
  if (why === 'invalid')
    return { body, tooLarge: false, damaged: true, used: input.length, corrupt: good < input.length };
  body = body.length < maxBytes ? NO_BYTES : body.subarray(0, maxBytes);
  return { body, tooLarge: true, damaged: false, used: input.length };
}

function readStream(decompress: Decompress, input: Buffer, maxBytes: number): Layer {
  const layer = run(decompress, input, maxBytes);
  return typeof layer === 'string' ? salvage(decompress, input, maxBytes, layer) : layer;
}

export function isGzipAt(input: Buffer, at: number): boolean {
  return input[at] === 0x1f && input[at + 1] === 0x8b && input[at + 2] === 8;
}

function afterGzipHeader(input: Buffer, start: number): number {
  const flags = input[start + 3] ?? 0;
  let at = start + 10;
  if (flags & 4) at += 2 + (input[at] ?? 0) + 256 * (input[at + 1] ?? 0);
  for (const textField of [8, 16]) if (flags & textField) at = input.indexOf(0, at) + 1 || input.length;
  return flags & 2 ? at + 2 : at;
}

function endsAfterPage(input: Buffer, { body, corrupt }: Layer): boolean {
  const isFlushed = !corrupt && input.toString('hex', input.length - 4) === '0000ffff';
  return isFlushed && endsLikePage(body);
}

/** Old PHP scripts print 8 bytes of a gzip header and then a zlib stream, which ends in a checksum of its own kind. */
function hasRightChecksum(input: Buffer, start: number, { body, used }: Layer): boolean {
  const end = start + used;
  if (end + 4 > input.length || input.readUInt32LE(end) === crc32(body)) return true;
  return typeof run(inflateSync, input.subarray(start - 2, end + 4), body.length + 1) !== 'string';
}

/** Reads member by member, so that a bad trailer or text after the end loses nothing. */
function repairGzip(input: Buffer, maxBytes: number): Layer {
  const parts: Buffer[] = [];
  let left = maxBytes;
  let at = 0;
  let damaged = false;
  let corrupt = false;
  while (isGzipAt(input, at) && parts.length < MAX_REPAIRED_MEMBERS) {
    at = afterGzipHeader(input, at);
    const member = readStream(inflateRawSync, input.subarray(at), left);
    parts.push(member.body);
    if (member.tooLarge || member.body.length > left) {
      const body = member.body.length < left ? NO_BYTES : Buffer.concat(parts, maxBytes);
      return { body, tooLarge: true, damaged, used: input.length };
    }
    left -= member.body.length;
    corrupt ||= member.corrupt === true;
    damaged ||= !(member.damaged ? endsAfterPage(input, member) : hasRightChecksum(input, at, member));
    at += member.used + 8;
  }
  return { body: Buffer.concat(parts), tooLarge: false, damaged: damaged || isGzipAt(input, at), used: at, corrupt };
}

function readGzip(input: Buffer, maxBytes: number, scratch?: Buffer): Layer {
  const stated = input.length < 18 ? 0 : input.readUInt32LE(input.length - 4);
  const whole = scratch && stated < scratch.length ? gunzipInto(input, scratch) : null;
  if (whole && whole.length <= maxBytes) return { body: whole, tooLarge: false, damaged: false, used: input.length };
  // With one byte to spare, Node sees the end without allocating a second chunk.
  const chunkSize = Math.min(stated, maxBytes, input.length * MAX_TRUSTED_RATIO) + 1;
  const layer = run(gunzipSync, input, maxBytes, { chunkSize: Math.max(chunkSize, 4096) });
  if (layer === 'large') return salvage(gunzipSync, input, maxBytes, layer);
  return layer === 'invalid' ? repairGzip(input, maxBytes) : layer;
}

function hasZlibHeader(input: Buffer): boolean {
  return input.length > 2 && (input.readUInt16BE(0) & 0x8f20) === 0x0800 && input.readUInt16BE(0) % 31 === 0;
}

function looksLikeText(input: Buffer): boolean {
  const start = input.toString('latin1', 0, 512);
  if (start.startsWith('\xff\xfe') || start.startsWith('\xfe\xff')) return true;
  if (input.length < MIN_SNIFF_BYTES && !isUtf8(input) && !start.startsWith('<')) return false;
  return !/[^\t\n\f\r -\xff]/.test(start.replaceAll('\x1b', ''));
}

export const looksBinary = (input: Buffer): boolean => kindOf('text/html', input) === 'other';

/** A script may have printed a blank line or a byte order mark before it began to compress. */
export const paddingOf = (input: Buffer): number =>
  /^[\s\xef\xbb\xbf]*/.exec(input.toString('latin1', 0, 64))?.[0].length ?? 0;

/** Servers confuse the codings, so the bytes decide and `label` is a hint. Null if they are not compressed. */
export function decodeLeniently(
  input: Buffer,
  label: 'gzip' | 'deflate' | 'br' | 'zstd',
  maxBytes: number,
  scratch?: Buffer,
): Layer | null {
  if (isGzipAt(input, 0)) return readGzip(input, maxBytes, scratch);
  if ((input.length < 3 && input[0] === 0x1f) || (label === 'zstd' && input.length < 4 && input[0] === 0x28))
    return { body: NO_BYTES, tooLarge: false, damaged: true, used: input.length };
  const padding = paddingOf(input);
  if (isGzipAt(input, padding)) return readGzip(input.subarray(padding), maxBytes);
  if (isZstdAt(input, padding)) return readZstd(input.subarray(padding), maxBytes);
  const whole = scratch && label === 'br' ? decodeBrotliInto(input, scratch) : null;
  if (whole && whole.length <= maxBytes) return { body: whole, tooLarge: false, damaged: false, used: input.length };
  const zlib = hasZlibHeader(input);
  const deflate = [inflateRawSync, zlib ? input.subarray(2) : input] as const;
  const brotli = [brotliDecompressSync, input] as const;
  const guesses = label === 'br' ? ([brotli, deflate] as const) : ([deflate, brotli] as const);
  const text = looksLikeText(input);
  for (const guess of guesses) {
    const [decompress, stream] = guess;
    const layer = run(decompress, stream, maxBytes);
    if (layer === 'large') return salvage(decompress, stream, maxBytes, layer);
    if (layer === 'invalid') continue;
    // Neither format has a signature, and plain bytes can begin with what reads as a tiny whole stream.
    const exact = layer.used === stream.length - (guess === deflate && zlib ? 4 : 0);
    if (exact || (!text && (zlib || layer.body.length >= MIN_CONVINCING_BYTES))) return layer;
  }
  if (text || ((label === 'gzip' || label === 'zstd') && !zlib)) return null;
  const [decompress, stream] = guesses[0];
  const layer = salvage(decompress, stream, maxBytes, 'invalid');
  const endsEarly = !layer.corrupt && (input.length < MIN_SNIFF_BYTES || looksBinary(input));
  return layer.body.length > 0 || endsEarly ? layer : null;
}
