import { KIND_BITS, type PageText } from './page-text.ts';

export const SHINGLE_WORDS = 3;

export interface Shingles {
  /** Hash number n covers words n to n + 2. A view of a buffer that the next page reuses. */
  hashes: Int32Array;
  /** For each run of the text, `words so far << KIND_BITS | kind`. */
  runs: number[];
}

const WIDE = -1;
const WORD_MULTIPLIER = 0x01000193;
const shared = new Int32Array(128 * 1024);

/** 0 for a byte between words, WIDE for one that starts a character to look at, or else the byte in lower case. */
const WORD_BYTES = Int16Array.from({ length: 256 }, (_, byte) => {
  if (byte === 0xc2 || byte >= 0xe0) return WIDE;
  if (byte >= 0x80) return byte;
  return /[a-z\d]/i.test(String.fromCharCode(byte)) ? byte | 0x20 : 0;
});

/** Spreads every bit of a 32-bit value over all the others, and maps no two values to one. */
export function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x7feb352d);
  const second = Math.imul(first ^ (first >>> 15), 0x846ca68b);
  return second ^ (second >>> 16);
}

/** Hashes every three words in a row, ignoring punctuation and the case of ASCII letters. */
export function shinglesOf(text: PageText): Shingles {
  // Words are a byte or more apart, unless a run ends between them.
  const capacity = (text.length >>> 1) + text.runs.length + 2;
  const hashes = capacity <= shared.length ? shared : new Int32Array(capacity);
  let words = 0;
  let start = 0;
  const runs: number[] = [];
  for (const run of text.runs) {
    const end = run >>> KIND_BITS;
    words = hashWords(text.bytes, start, end, hashes, words);
    start = end;
    runs.push((words << KIND_BITS) | (run & ((1 << KIND_BITS) - 1)));
  }
  const count = Math.max(0, words - SHINGLE_WORDS + 1);
  combineWords(hashes, count);
  return { hashes: hashes.subarray(0, count), runs };
}

function combineWords(hashes: Int32Array, count: number): void {
  let first = hashes[0] as number;
  let second = hashes[1] as number;
  for (let at = 0; at < count; at++) {
    const third = hashes[at + 2] as number;
    hashes[at] = mix((Math.imul(first, 0x9e3779b1) + Math.imul(second, 0x85ebca77) + third) | 0);
    first = second;
    second = third;
  }
}

/** Appends a hash for each word, and gives the new count. Word ends cannot be predicted, so they take no branch. */
function hashWords(bytes: Buffer, start: number, end: number, words: Int32Array, wordsSoFar: number): number {
  let count = wordsSoFar;
  let hash = 0;
  let inWord = 0;
  for (let at = start; at < end; at++) {
    let value = WORD_BYTES[bytes[at] as number] as number;
    if (value === WIDE) {
      const lead = bytes[at] as number;
      const last = Math.min(at + (lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3), end - 1);
      value = lead & (lead < 0xe0 ? 0x1f : 0x0f);
      while (at < last) value = (value << 6) | ((bytes[++at] as number) & 0x3f);
      if (isPunctuation(value)) value = 0;
      else if (standsForWord(value)) {
        if (inWord) words[count++] = hash;
        words[count++] = value;
        hash = 0;
        inWord = 0;
        continue;
      }
    }
    const isLetter = (0 - value) >> 31;
    words[count] = hash;
    count = (count - (inWord & ~isLetter)) | 0;
    hash = Math.imul(hash ^ value, WORD_MULTIPLIER) & isLetter;
    inWord = isLetter;
  }
  if (inWord) words[count++] = hash;
  return count;
}

function isPunctuation(code: number): boolean {
  return code < 0xc0 || (code >= 0x2000 && code < 0x2c00) || (code >= 0x3000 && code < 0x3005) || code === 0xff0c;
}

/** Scripts written without spaces: Thai to Myanmar, Khmer, kana and Han. Emoji too. */
function standsForWord(code: number): boolean {
  if (code < 0x2e80) return (code >= 0xe00 && code < 0x10a0) || (code >= 0x1780 && code < 0x1800);
  return code < 0xa4d0 || (code >= 0xf900 && code < 0xfb00) || code >= 0xff66;
}
