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
import { codeOf } from '../../core/errors.ts';
import { type HeaderList, headerValue, headerValues, type RawResponse } from '../../core/response.ts';
import { kindOf } from '../../parse/content-type.ts';
import { gunzipInto } from './gunzip-into.ts';

export interface DecodedBody {
  body: Buffer;
  /** The body then holds the first `maxBytes`, or nothing if that would be costly. */
  tooLarge: boolean;
  /** Some of the content is missing or may be wrong. */
  damaged: boolean;
  /** It is in a coding that is not supported, or corrupt from the start. It is then `damaged` too, and `body` is of no use. */
  unreadable: boolean;
  /** Whether the wire bytes really were compressed. */
  coded: boolean;
}

/** One layer taken off. `used` counts the input bytes that belonged to it. */
type Layer = Omit<DecodedBody, 'coded' | 'unreadable'> & { used: number; corrupt?: boolean };
type Codec = (input: Buffer, options: ZlibOptions) => Buffer;

const MAX_LAYERS = 4;
const MAX_MENDED_MEMBERS = 256;
const MAX_SALVAGE_TRIES = 14;
const MAX_CHEAP_PREFIX_BYTES = 1024 * 1024;
/** A gzip trailer is only a claim, so it sizes the output up to this ratio. */
const MAX_BELIEVED_RATIO = 64;
/** Less output than this, with input left over, is taken for chance. */
const MIN_CONVINCING_BYTES = 16;
const NO_BYTES = Buffer.alloc(0);
const CODING = /^(?:(?:x-)?gzip|(?:x-)?deflate|br)$/;
/** Zstandard and `compress`, whose short streams can pass for text. */
const UNSUPPORTED_SIGNATURE = /^(?:28b52ffd|1f9d)/;
/** Fewer bytes than this do not show whether they are text. */
const MIN_TELLING_BYTES = 64;
const TEXT_TYPE = /^(?:$|text\/|application\/(?:[\w.-]+\+)?(?:xml|json)\b)/i;

function run(codec: Codec, input: Buffer, maxBytes: number, options?: ZlibOptions): Layer | 'large' | 'invalid' {
  try {
    const maxOutputLength = Math.max(1, Math.min(maxBytes, 2 ** 31 - 1));
    // With `info`, Node returns this pair instead of the buffer that its types promise.
    const { buffer, engine } = codec(input, { ...options, maxOutputLength, info: true }) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    return { body: buffer, tooLarge: false, damaged: false, used: engine.bytesWritten };
  } catch (error) {
    return codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? 'large' : 'invalid';
  }
}

/** Node gives no output when a stream fails or overflows, so this bisects for the longest input that does neither. */
function salvage(codec: Codec, input: Buffer, maxBytes: number, why: 'large' | 'invalid'): Layer {
  const finishFlush = codec === brotliDecompressSync ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH;
  const tries = why === 'large' && maxBytes > MAX_CHEAP_PREFIX_BYTES ? 0 : MAX_SALVAGE_TRIES;
  let body: Buffer = NO_BYTES;
  let good = 0;
  let bad = input.length + 1;
  for (let i = 0; i < tries && bad - good > 1 && body.length < maxBytes; i++) {
    const length = i === 0 ? input.length : (good + bad) >>> 1;
    const layer = run(codec, input.subarray(0, length), why === 'large' ? 4 * maxBytes : maxBytes, { finishFlush });
    if (typeof layer === 'string') bad = length;
    else [good, body] = [length, layer.body];
  }
  // A stream that is only cut reads to its last byte without a fault.
  if (why === 'invalid')
    return { body, tooLarge: false, damaged: true, used: input.length, corrupt: good < input.length };
  body = body.length < maxBytes ? NO_BYTES : body.subarray(0, maxBytes);
  return { body, tooLarge: true, damaged: false, used: input.length };
}

function readStream(codec: Codec, input: Buffer, maxBytes: number): Layer {
  const layer = run(codec, input, maxBytes);
  return typeof layer === 'string' ? salvage(codec, input, maxBytes, layer) : layer;
}

function isGzipAt(input: Buffer, at: number): boolean {
  return input[at] === 0x1f && input[at + 1] === 0x8b && input[at + 2] === 8;
}

function afterGzipHeader(input: Buffer, start: number): number {
  const flags = input[start + 3] ?? 0;
  let at = start + 10;
  if (flags & 4) at += 2 + (input[at] ?? 0) + 256 * (input[at + 1] ?? 0);
  for (const textField of [8, 16]) if (flags & textField) at = input.indexOf(0, at) + 1 || input.length;
  return flags & 2 ? at + 2 : at;
}

/** Some servers flush their last block and never close the stream. Only the page itself can show that it is all there. */
function endsAfterPage(input: Buffer, { body, corrupt }: Layer): boolean {
  const isFlushed = !corrupt && input.toString('hex', input.length - 4) === '0000ffff';
  return isFlushed && /<\/html>\s*$/i.test(body.toString('latin1', body.length - 64));
}

/** Old PHP scripts print 8 bytes of a gzip header and then a zlib stream, which ends in a checksum of its own kind. */
function hasRightChecksum(input: Buffer, start: number, { body, used }: Layer): boolean {
  const end = start + used;
  if (end + 4 > input.length || input.readUInt32LE(end) === crc32(body)) return true;
  return typeof run(inflateSync, input.subarray(start - 2, end + 4), body.length + 1) !== 'string';
}

/** Reads member by member, so that a bad trailer or text after the end loses nothing. */
function mendGzip(input: Buffer, maxBytes: number): Layer {
  const parts: Buffer[] = [];
  let left = maxBytes;
  let at = 0;
  let damaged = false;
  let corrupt = false;
  while (isGzipAt(input, at) && parts.length < MAX_MENDED_MEMBERS) {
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

function readGzip(input: Buffer, maxBytes: number, room?: Buffer): Layer {
  const stated = input.length < 18 ? 0 : input.readUInt32LE(input.length - 4);
  const whole = room && stated < room.length ? gunzipInto(input, room) : null;
  if (whole && whole.length <= maxBytes) return { body: whole, tooLarge: false, damaged: false, used: input.length };
  // With one byte to spare, Node sees the end without allocating a second chunk.
  const chunkSize = Math.min(stated, maxBytes, input.length * MAX_BELIEVED_RATIO) + 1;
  const layer = run(gunzipSync, input, maxBytes, { chunkSize: Math.max(chunkSize, 4096) });
  if (layer === 'large') return salvage(gunzipSync, input, maxBytes, layer);
  return layer === 'invalid' ? mendGzip(input, maxBytes) : layer;
}

function hasZlibHeader(input: Buffer): boolean {
  return input.length > 2 && (input.readUInt16BE(0) & 0x8f20) === 0x0800 && input.readUInt16BE(0) % 31 === 0;
}

function looksLikeText(input: Buffer): boolean {
  const start = input.toString('latin1', 0, 512);
  if (start.startsWith('\xff\xfe') || start.startsWith('\xfe\xff')) return true;
  if (input.length < MIN_TELLING_BYTES && !isUtf8(input) && !start.startsWith('<')) return false;
  return !/[^\t\n\f\r -\xff]/.test(start.replaceAll('\x1b', ''));
}

const looksBinary = (input: Buffer): boolean => kindOf('text/html', input) === 'other';

/** Takes off a layer that is labelled as compressed, going by its bytes. Null if it is not compressed after all. */
function readLabelled(input: Buffer, label: string, maxBytes: number, room?: Buffer): Layer | null {
  if (isGzipAt(input, 0)) return readGzip(input, maxBytes, room);
  if (input.length < 3 && input[0] === 0x1f)
    return { body: NO_BYTES, tooLarge: false, damaged: true, used: input.length };
  // A script may have printed a blank line or a byte order mark before it began to compress.
  const padding = /^[\s\xef\xbb\xbf]*/.exec(input.toString('latin1', 0, 64))?.[0].length ?? 0;
  if (isGzipAt(input, padding)) return readGzip(input.subarray(padding), maxBytes);
  const zlib = hasZlibHeader(input);
  const deflate = [inflateRawSync, zlib ? input.subarray(2) : input] as const;
  const brotli = [brotliDecompressSync, input] as const;
  const guesses = label === 'br' ? ([brotli, deflate] as const) : ([deflate, brotli] as const);
  const text = looksLikeText(input);
  for (const guess of guesses) {
    const [codec, stream] = guess;
    const layer = run(codec, stream, maxBytes);
    if (layer === 'large') return salvage(codec, stream, maxBytes, layer);
    if (layer === 'invalid') continue;
    // Neither format has a signature, and plain bytes can begin with what reads as a tiny whole stream.
    const exact = layer.used === stream.length - (guess === deflate && zlib ? 4 : 0);
    if (exact || (!text && (zlib || layer.body.length >= MIN_CONVINCING_BYTES))) return layer;
  }
  if (text || (label.endsWith('gzip') && !zlib)) return null;
  const [codec, stream] = guesses[0];
  const layer = salvage(codec, stream, maxBytes, 'invalid');
  const isCutEarly = !layer.corrupt && (input.length < MIN_TELLING_BYTES || looksBinary(input));
  return layer.body.length > 0 || isCutEarly ? layer : null;
}

function labelsOf(headers: HeaderList): string[] {
  return [...headerValues(headers, 'content-encoding'), ...headerValues(headers, 'transfer-encoding')]
    .join(',')
    .toLowerCase()
    .split(/[\s,;"]+/)
    .filter((label) => !['', 'identity', 'none', 'chunked'].includes(label));
}

/** Labels are often nonsense, so one that was not undone counts only if the bytes bear it out. */
function isStillCoded(body: Buffer, promisesText: boolean): boolean {
  return UNSUPPORTED_SIGNATURE.test(body.toString('hex', 0, 4)) || (promisesText && looksBinary(body));
}

/**
 * Undoes a reply's compression as far as it can be read. The same input always gives the same result. Never throws.
 * The body may lie in `room`, if that is given.
 */
export function decodeBody({ headers, wire }: RawResponse, maxBytes: number, room?: Buffer): DecodedBody {
  const stated = labelsOf(headers);
  const labels = stated.filter((label) => CODING.test(label));
  const promisesText = (): boolean => TEXT_TYPE.test(headerValue(headers, 'content-type') ?? '');
  let body = wire;
  let damaged = false;
  let corrupt = false;
  let undone = 0;
  for (let layers = 0; layers < MAX_LAYERS && body.length > 0; layers++) {
    const label = labels.pop();
    // Without a label, gzip is undone only where text was promised: an archive stays an archive.
    if (label === undefined && !(isGzipAt(body, 0) && promisesText())) break;
    const layer = readLabelled(body, label ?? 'gzip', maxBytes, body === wire ? room : undefined);
    if (layer === null) continue;
    damaged ||= layer.damaged;
    corrupt ||= layer.corrupt === true;
    undone++;
    body = layer.body;
    if (layer.tooLarge) {
      const stillCoded = labels.length > 0 || isGzipAt(body, 0);
      return { body: stillCoded ? NO_BYTES : body, tooLarge: true, damaged, unreadable: false, coded: true };
    }
  }
  const tooLarge = body.length > maxBytes;
  const unreadable = body.length === 0 ? corrupt : undone < stated.length && isStillCoded(body, promisesText());
  damaged ||= unreadable;
  return { body: tooLarge ? body.subarray(0, maxBytes) : body, tooLarge, damaged, unreadable, coded: undone > 0 };
}
