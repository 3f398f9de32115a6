/** The layout of Zstandard frames (RFC 8878), as far as it can be read without decoding them. */

const MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const BLOCK_HEADER_BYTES = 3;
const RUN_LENGTH_BLOCK = 1;

/** A skippable frame counts, since a stream may begin with one. */
export function isZstdAt(input: Buffer, at: number): boolean {
  if (at + 4 > input.length) return false;
  const magic = input.readUInt32LE(at);
  return magic === MAGIC || magic >>> 4 === SKIPPABLE_MAGIC;
}

/** The header of the frame at `at`, with the memory that it asks of a decoder. Null if the input ends within it. */
export function frameHeaderAt(input: Buffer, at: number): { end: number; windowBytes: number } | null {
  if (at + 6 > input.length) return null;
  if (input.readUInt32LE(at) !== MAGIC) return { end: at + 4, windowBytes: 0 };
  const flags = input.readUInt8(at + 4);
  const isOneSegment = (flags & 32) !== 0;
  const sizeStart = at + (isOneSegment ? 5 : 6) + ((1 << (flags & 3)) >> 1);
  const end = sizeStart + (flags >> 6 === 0 ? Number(isOneSegment) : 1 << (flags >> 6));
  if (end > input.length) return null;
  // The window of a single segment is its whole content.
  if (isOneSegment)
    return { end, windowBytes: input.subarray(sizeStart, end).reduceRight((sum, byte) => sum * 256 + byte, 0) };
  const window = input.readUInt8(at + 5);
  return { end, windowBytes: 2 ** (10 + (window >> 3)) * (1 + (window & 7) / 8) };
}

/** Where the input stops within the unfinished frame at `start`. */
export function placeOfCut(input: Buffer, start: number): 'in-checksum' | 'between-blocks' | 'elsewhere' {
  const header = frameHeaderAt(input, start);
  if (header === null || input.readUInt32LE(start) !== MAGIC) return 'elsewhere';
  let at = header.end;
  while (at + BLOCK_HEADER_BYTES <= input.length) {
    const block = input.readUIntLE(at, BLOCK_HEADER_BYTES);
    at += BLOCK_HEADER_BYTES + (((block >> 1) & 3) === RUN_LENGTH_BLOCK ? 1 : block >> 3);
    if (block & 1) return at <= input.length ? 'in-checksum' : 'elsewhere';
  }
  return at === input.length ? 'between-blocks' : 'elsewhere';
}
