import { SLACK, SOURCE } from './memory';

export const NEWLINE = 0x0a;
export const SPACE = 0x20;
export const BANG = 0x21;
export const AMPERSAND = 0x26;
export const DASH = 0x2d;
export const SLASH = 0x2f;
export const LESS_THAN = 0x3c;
export const EQUALS = 0x3d;
export const GREATER_THAN = 0x3e;
export const QUESTION_MARK = 0x3f;

const SPACES: u64 = (1 << 0x20) | (1 << 0x0a) | (1 << 0x09) | (1 << 0x0d) | (1 << 0x0c);
const NAME_ENDS: u64 = SPACES | (1 << 0x2f) | (1 << 0x3e);

export let sourceEnd = 0;

/** Follows the source with `<`, which stops a run of text and continues no construct, so looking ahead needs no check. */
export function openSource(length: i32): void {
  sourceEnd = length;
  memory.fill(SOURCE + length, u8(LESS_THAN), SLACK);
}

export function byteAt(at: i32): i32 {
  return load<u8>(at, SOURCE);
}

export function vectorAt(at: i32): v128 {
  return v128.load(at, SOURCE);
}

export function isSpace(byte: i32): bool {
  return (i32(SPACES >> u64(byte)) & i32(byte < 64)) !== 0;
}

export function endsName(byte: i32): bool {
  return (i32(NAME_ENDS >> u64(byte)) & i32(byte < 64)) !== 0;
}

export function isLetter(byte: i32): bool {
  return u32((byte | 0x20) - 0x61) < 26;
}

/** All ones in the lanes that hold `byte`. */
export function lanesOf(bytes: v128, byte: i32): v128 {
  return i8x16.eq(bytes, i8x16.splat(i8(byte)));
}

/** The offset of the next `byte`, or the end of the source. */
export function findByte(byte: i32, from: i32): i32 {
  const end = sourceEnd;
  const wanted = i8x16.splat(i8(byte));
  for (let at = from; at < end; at += 16) {
    const found = i8x16.bitmask(i8x16.eq(vectorAt(at), wanted));
    if (found !== 0) return min(at + ctz(found), end);
  }
  return end;
}
