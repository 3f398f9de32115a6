/**
 * V8 folds a module's private constants into compiled code, but loads an exported binding at every use.
 * So the hot modules here take private copies from a namespace import, and this one spells its bytes out.
 */

export const LESS_THAN = 0x3c;
export const GREATER_THAN = 0x3e;
export const SLASH = 0x2f;
export const EQUALS = 0x3d;
export const DASH = 0x2d;
export const BANG = 0x21;
export const QUESTION_MARK = 0x3f;

export function isSpace(byte: number): boolean {
  return byte <= 0x20 && (byte === 0x20 || byte === 0x0a || byte === 0x09 || byte === 0x0d || byte === 0x0c);
}

export function isLetter(byte: number): boolean {
  return ((byte | 0x20) - 0x61) >>> 0 < 26;
}

export function endsName(byte: number): boolean {
  return byte <= 0x3e && (byte === 0x3e || byte === 0x20 || byte === 0x2f || (byte < 0x20 && isSpace(byte)));
}

/** Never reads past the end: one such read makes V8 compile slower code for that place. */
export function byteAt(bytes: Buffer, at: number): number {
  return at < bytes.length ? (bytes[at] as number) : -1;
}

export function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** The offset of the next `byte`, or `end`. It looks at four bytes a step, and has no native call's cost to start. */
export function findInView(view: DataView, byte: number, from: number, end: number): number {
  const pattern = Math.imul(byte, 0x01010101);
  let at = from;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true) ^ pattern;
    const zeros = (word - 0x01010101) & ~word & 0x80808080;
    if (zeros !== 0) return at + ((31 - Math.clz32(zeros ^ (zeros - 1))) >> 3);
  }
  while (at < end && view.getUint8(at) !== byte) at++;
  return at;
}
