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
  return byte <= GREATER_THAN && (byte === GREATER_THAN || isSpace(byte) || byte === SLASH);
}

/** Never reads past the end: one such read makes V8 compile slower code for that place. */
export function byteAt(bytes: Buffer, at: number): number {
  return at < bytes.length ? (bytes[at] as number) : -1;
}
