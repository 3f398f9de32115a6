// These hashes go into stored sketches, so they are part of the store's format.
import { hashesAt, scratchAt } from './memory';
import { lanesOf } from './source';
import { isolateWords, wordsEnd } from './words';

export const SHINGLE_WORDS = 3;

const LOW_MULTIPLIER: u64 = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;
const HIGH_MULTIPLIER: u64 = (u64(0xbf58476d) << 32) | 0x1ce4e5b9;
/** Read from n bytes before its middle, it is a mask for the first n bytes of a vector. */
const PREFIX_MASKS = memory.data<i64>([-1, -1, 0, 0]);

/** Hashes every three words in a row, ignoring punctuation and the case of ASCII letters. Gives their number. */
export function hashShingles(): i32 {
  isolateWords();
  const count = max(0, hashWords() - SHINGLE_WORDS + 1);
  for (let at = hashesAt, end = hashesAt + count * 4; at < end; at += 16) {
    const first = times(v128.load(at), 0x9e3779b1);
    const second = times(v128.load(at, 4), 0x85ebca77);
    v128.store(at, mix(i32x4.add(i32x4.add(first, second), v128.load(at, 8))));
  }
  return count;
}

/** Word ends cannot be predicted, so they are found in bit masks and take no branch. */
function hashWords(): i32 {
  let to = hashesAt;
  let afterGap: u64 = 1;
  for (let block = scratchAt, end = wordsEnd; block < end; block += 64) {
    const gaps = gapsAt(block) | (gapsAt(block + 16) << 16) | (gapsAt(block + 32) << 32) | (gapsAt(block + 48) << 48);
    for (let starts = ~gaps & ((gaps << 1) | afterGap); starts !== 0; starts &= starts - 1) {
      store<u32>(to, hashWord(block + usize(ctz(starts))));
      to += 4;
    }
    afterGap = gaps >>> 63;
  }
  return i32((to - hashesAt) >>> 2);
}

function gapsAt(at: usize): u64 {
  return u64(u32(i8x16.bitmask(lanesOf(v128.load(at), 0))));
}

function hashWord(start: usize): u32 {
  let hash: u64 = 0;
  let at = start;
  let size: usize;
  do {
    const bytes = v128.load(at);
    size = ctz(i8x16.bitmask(lanesOf(bytes, 0)) | 0x10000);
    const part = v128.and(bytes, v128.load(16 - size, PREFIX_MASKS));
    hash = (hash ^ i64x2.extract_lane(part, 0)) * LOW_MULTIPLIER;
    hash = (rotl(hash, 32) ^ i64x2.extract_lane(part, 1)) * HIGH_MULTIPLIER;
    hash ^= hash >>> 32;
    at += 16;
  } while (size === 16);
  return u32(hash);
}

function times(values: v128, factor: u32): v128 {
  return i32x4.mul(values, i32x4.splat(factor));
}

/** Spreads every bit of each lane over all the others, and maps no two values to one. */
function mix(values: v128): v128 {
  return folded(times(folded(times(folded(values, 16), 0x7feb352d), 15), 0x846ca68b), 16);
}

function folded(values: v128, shift: i32): v128 {
  return v128.xor(values, i32x4.shr_u(values, shift));
}
