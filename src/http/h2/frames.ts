/** The frames of HTTP/2 (RFC 9113). A frame here is its bytes, header included. */

export const [DATA, HEADERS, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION] = [
  0, 1, 3, 4, 5, 6, 7, 8, 9,
];
export const [END_STREAM, END_HEADERS] = [1, 4];
const [ACK, PADDED, PRIORITY] = [1, 8, 32];
export const FRAME_HEADER_BYTES = 9;
/** The default, which we never raise. */
const MAX_PAYLOAD_BYTES = 16_384;

// biome-ignore format: a list
const ERROR_NAMES = [
  'NO_ERROR', 'PROTOCOL_ERROR', 'INTERNAL_ERROR', 'FLOW_CONTROL_ERROR', 'SETTINGS_TIMEOUT', 'STREAM_CLOSED', 'FRAME_SIZE_ERROR',
  'REFUSED_STREAM', 'CANCEL', 'COMPRESSION_ERROR', 'CONNECT_ERROR', 'ENHANCE_YOUR_CALM', 'INADEQUATE_SECURITY', 'HTTP_1_1_REQUIRED',
];

export const errorName = (code: number): string => ERROR_NAMES[code] ?? `error ${code}`;

/** Whether a request may end with this error though HTTP/2 works. */
export const isOrdinaryError = (name: string): boolean =>
  ['NO_ERROR', 'INTERNAL_ERROR', 'REFUSED_STREAM', 'CANCEL'].includes(name);

export const typeOf = (frame: Buffer): number => frame.readUInt8(3);
export const hasFlag = (frame: Buffer, flag: number): boolean => (frame.readUInt8(4) & flag) !== 0;
export const streamOf = (frame: Buffer): number => frame.readUInt32BE(5) & 0x7fffffff;

export const goawayOf = (frame: Buffer): { lastStream: number; code: number } => ({
  lastStream: frame.readUInt32BE(FRAME_HEADER_BYTES) & 0x7fffffff,
  code: frame.readUInt32BE(FRAME_HEADER_BYTES + 4),
});

/** Whether a frame's length and stream suit its type. */
export function isWellFormed(frame: Buffer): boolean {
  const type = typeOf(frame);
  const length = frame.length - FRAME_HEADER_BYTES;
  const isOfConnection = streamOf(frame) === 0;
  if (type === DATA || type === HEADERS) {
    const padding = hasFlag(frame, PADDED) ? 1 + (frame[FRAME_HEADER_BYTES] ?? 0) : 0;
    return !isOfConnection && length >= padding + (type === HEADERS && hasFlag(frame, PRIORITY) ? 5 : 0);
  }
  if (type === RST_STREAM) return !isOfConnection && length === 4;
  if (type === SETTINGS) return isOfConnection && (hasFlag(frame, ACK) ? length === 0 : length % 6 === 0);
  if (type === PING) return isOfConnection && length === 8;
  if (type === GOAWAY) return isOfConnection && length >= 8;
  return type !== WINDOW_UPDATE || length === 4;
}

/** Cuts one direction of a connection into frames. */
export class FrameSplitter {
  /** A frame states too great a length, so nothing more can be read. */
  isBroken = false;
  #rest: Buffer = Buffer.alloc(0);
  #at: number;

  constructor(skippedBytes = 0) {
    this.#at = skippedBytes;
  }

  /** Gives the frames that `chunk` completes. Keeps no reference to `chunk`. */
  *push(chunk: Buffer): Generator<Buffer> {
    const bytes = Buffer.concat([this.#rest, chunk]);
    let at = this.#at;
    while (at + FRAME_HEADER_BYTES <= bytes.length) {
      const length = bytes.readUIntBE(at, 3);
      this.isBroken = length > MAX_PAYLOAD_BYTES;
      const end = at + FRAME_HEADER_BYTES + length;
      if (this.isBroken || end > bytes.length) break;
      yield bytes.subarray(at, end);
      at = end;
    }
    // Copied, or an idle connection would hold on to the whole chunk.
    this.#rest = Buffer.from(bytes.subarray(at));
    this.#at = Math.max(0, at - bytes.length);
  }
}
