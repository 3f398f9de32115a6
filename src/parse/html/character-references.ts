import { decodeHTML } from 'entities/decode';

const HASH = 0x23;
const SEMICOLON = 0x3b;
const MAX_REMEMBERED = 4096;
/** Five characters of six bits make a key that V8 keeps as a small integer. */
const MAX_KEYED_NAME = 5;
const remembered = new Map<number, Buffer>();

/** The UTF-8 that a reference in text stands for; the same bytes if it is none. */
export function decodeReference(bytes: Buffer, start: number, end: number): Buffer {
  const nameEnd = bytes[end - 1] === SEMICOLON ? end - 1 : end;
  if (nameEnd - start - 1 > MAX_KEYED_NAME) return decode(bytes, start, end);
  let key = 0;
  for (let at = start + 1; at < nameEnd; at++) key = (key << 6) | sixBits(bytes[at] as number);
  if (nameEnd === end) key = ~key;
  let decoded = remembered.get(key);
  if (decoded === undefined) {
    if (remembered.size === MAX_REMEMBERED) remembered.clear();
    // Copied out of Node's shared pool, of which a kept slice would hold a whole slab.
    decoded = Buffer.from(Uint8Array.from(decode(bytes, start, end)).buffer);
    remembered.set(key, decoded);
  }
  return decoded;
}

function decode(bytes: Buffer, start: number, end: number): Buffer {
  return Buffer.from(decodeHTML(bytes.toString('latin1', start, end)));
}

/** A different number from 1 to 63 for each letter, digit and `#`. */
function sixBits(byte: number): number {
  if (byte >= 0x61) return byte - 0x60;
  if (byte >= 0x41) return byte - 0x40 + 26;
  return byte === HASH ? 63 : byte - 0x30 + 53;
}
