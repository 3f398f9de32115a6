// Rewrites the text into the scratch region as bare words: ASCII letters in lower case, and zeros between words.

import { KIND_BITS, KIND_MASK } from '../src/parse/html/layout';
import { runsAt, SLACK, scratchAt, setWord, textAt, wordAt, wordRunsAt } from './memory';
import { runCount } from './page-text';
import { lanesOf } from './source';

export let wordsEnd: usize = 0;
let count = 0;

/** Also notes where each run ends, in words. A word never spans two runs. */
export function isolateWords(): void {
  store<u8>(scratchAt - 1, 0);
  wordsEnd = scratchAt;
  count = 0;
  let start = textAt;
  for (let index = 0; index < runCount; index++) {
    const run = wordAt(runsAt, index);
    const end = textAt + (run >>> KIND_BITS);
    for (let at = copyNarrow(start, end); at < end; ) at = copyNarrow(copyWide(at, end), end);
    store<u8>(wordsEnd++, 0);
    setWord(wordRunsAt, index, (count << KIND_BITS) | (run & KIND_MASK));
    start = end;
  }
  memory.fill(wordsEnd, 0, SLACK);
}

/** Copies up to a character that needs a closer look: U+0080 to U+00BF, or one of three bytes or more. */
function copyNarrow(from: usize, end: usize): usize {
  let at = from;
  let to = wordsEnd;
  let words = count;
  let inWord = i32(load<u8>(to - 1) !== 0);
  for (let taken = 16; taken === 16; ) {
    const bytes = v128.load(at);
    const lower = v128.or(bytes, i8x16.splat(0x20));
    const alphanumeric = v128.or(lanesWithin(lower, 0x61, 0x7a), lanesWithin(bytes, 0x30, 0x39));
    const high = i8x16.lt_s(bytes, i8x16.splat(0));
    v128.store(to, v128.or(v128.and(lower, alphanumeric), v128.and(bytes, high)));
    const wide = i8x16.bitmask(v128.or(lanesOf(bytes, 0xc2), i8x16.ge_u(bytes, i8x16.splat(i8(0xe0)))));
    taken = min(ctz(wide | 0x10000), i32(end - at));
    const letters = i8x16.bitmask(v128.or(alphanumeric, high));
    words += popcnt(letters & ~((letters << 1) | inWord) & ((1 << taken) - 1));
    inWord = letters >>> 15;
    at += taken;
    to += taken;
  }
  wordsEnd = to;
  count = words;
  return at;
}

function lanesWithin(bytes: v128, first: i8, last: i8): v128 {
  return i8x16.le_u(i8x16.sub(bytes, i8x16.splat(first)), i8x16.splat(last - first));
}

/** Copies one character, and gives the address after it. */
function copyWide(start: usize, end: usize): usize {
  const lead: i32 = load<u8>(start);
  const after = min(start + (lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4), end);
  let code = lead & (lead < 0xe0 ? 0x1f : 0x0f);
  for (let at = start + 1; at < after; at++) code = (code << 6) | (load<u8>(at) & 0x3f);
  if (isPunctuation(code)) {
    store<u8>(wordsEnd++, 0);
    return after;
  }
  const standsAlone = standsForWord(code);
  if (standsAlone) store<u8>(wordsEnd++, 0);
  if (load<u8>(wordsEnd - 1) === 0) count++;
  store<u32>(wordsEnd, load<u32>(start));
  wordsEnd += after - start;
  if (standsAlone) store<u8>(wordsEnd++, 0);
  return after;
}

function isPunctuation(code: i32): bool {
  return code < 0xc0 || (code >= 0x2000 && code < 0x2c00) || (code >= 0x3000 && code < 0x3005) || code === 0xff0c;
}

/** Scripts written without spaces: Thai to Myanmar, Khmer, kana and Han. Emoji too. */
function standsForWord(code: i32): bool {
  if (code < 0x2e80) return (code >= 0xe00 && code < 0x10a0) || (code >= 0x1780 && code < 0x1800);
  return code < 0xa4d0 || (code >= 0xf900 && code < 0xfb00) || code >= 0xff66;
}
