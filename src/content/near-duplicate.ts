import { FURNITURE, KIND_BITS, PROSE } from './html/page-text.ts';
import { mix, SHINGLE_WORDS, type Shingles } from './html/shingles.ts';
import { majorityBits } from './html/simhash.ts';

export interface NearPrint {
  /** Four integers below 2^48. Near-duplicates very likely share one, and other pages very likely none. */
  keys: number[];
  /** What `isNearDuplicate` compares. */
  sketch: Buffer;
}

// docs/near-duplicates.md gives the reasons for these. Sizes and changes are counted in distinct shingles.
const MIN_SHINGLES = 60;
const MIN_PROSE = 30;
const MAX_SIMHASH_DISTANCE = 20;
/** How much may change: a share of the smaller page's prose, up to a cap for prose and another for fragments. */
const SAME_TITLE = { share: 0.6, prose: 64, fragments: 160 };
const NO_TITLE = { share: 0.25, prose: 64, fragments: 160 };
const OTHER_TITLE = { share: 0.02, prose: 16, fragments: 16 };
/** From these sizes each key takes twice the MinHash values. They are far apart, so a small edit crosses only one. */
const LONG_PAGE_SIZES = [500, 800, 1100, 1400];

// The sketch, in 32-bit little-endian words. It is stored, so its layout and hashes are part of the store's format.
const PARITY_WORDS = 32;
const SIMHASH = 0;
const PROSE_SIZE = 2;
const TITLE = 3;
const PROSE_PARITY = 4;
const FRAGMENT_PARITY = PROSE_PARITY + PARITY_WORDS;
const SKETCH_WORDS = FRAGMENT_PARITY + PARITY_WORDS;

const NO_MINIMUM = 0x7fffffff;
const sketchWords = new Int32Array(SKETCH_WORDS);
const minima = new Int32Array(16);
/** Drops repeats: a slot holds the latest shingle that fell in it. Repeats far apart may count twice, in any copy. */
const recent = new Int32Array(1 << 14);
const sharedProse = new Int32Array(64 * 1024);

export function nearPrintOf({ hashes, runs }: Shingles, title: string | null): NearPrint | null {
  if (hashes.length < MIN_SHINGLES) return null;
  const prose = hashes.length <= sharedProse.length ? sharedProse : new Int32Array(hashes.length);
  sketchWords.fill(0);
  recent.fill(0);
  minima.fill(NO_MINIMUM);
  let size = 0;
  let start = 0;
  // Shingles from here to the next prose or furniture touch a fragment or span two runs.
  let looseStart = 0;
  for (const run of runs) {
    const kind = run & ((1 << KIND_BITS) - 1);
    const end = run >>> KIND_BITS;
    const lastWhole = end - SHINGLE_WORDS;
    if (kind === FURNITURE) {
      addFragments(hashes, looseStart, start - SHINGLE_WORDS + 1);
      looseStart = end;
    } else if (kind === PROSE && lastWhole >= start) {
      addFragments(hashes, looseStart, start);
      size = addProse(hashes, start, lastWhole + 1, prose, size);
      looseStart = lastWhole + 1;
    }
    start = end;
  }
  if (size < MIN_PROSE) return null;
  addFragments(hashes, looseStart, hashes.length);
  sketchWords[SIMHASH] = majorityBits(prose, size, 1);
  sketchWords[SIMHASH + 1] = majorityBits(prose, size, 0x9e3779b1);
  sketchWords[PROSE_SIZE] = size;
  sketchWords[TITLE] = hashTitle(title ?? '');
  const sketch = Buffer.allocUnsafe(SKETCH_WORDS * 4);
  for (let word = 0; word < SKETCH_WORDS; word++) sketch.writeInt32LE(sketchWords[word] as number, word * 4);
  return { keys: lookupKeys(size), sketch };
}

/** Confirms a candidate that shares a key. */
export function isNearDuplicate(sketchA: Buffer, sketchB: Buffer): boolean {
  if (sketchA.length !== SKETCH_WORDS * 4 || sketchB.length !== SKETCH_WORDS * 4) return false;
  if (differingBits(sketchA, sketchB, SIMHASH, 2) > MAX_SIMHASH_DISTANCE) return false;
  const size = Math.min(sketchA.readInt32LE(PROSE_SIZE * 4), sketchB.readInt32LE(PROSE_SIZE * 4));
  const { share, prose, fragments } = allowance(sketchA.readInt32LE(TITLE * 4), sketchB.readInt32LE(TITLE * 4));
  const within = (parity: number, cap: number): boolean =>
    changedShingles(differingBits(sketchA, sketchB, parity, PARITY_WORDS)) <= Math.min(cap, share * size);
  return within(PROSE_PARITY, prose) && within(FRAGMENT_PARITY, fragments);
}

function allowance(titleA: number, titleB: number): typeof SAME_TITLE {
  if (titleA !== titleB) return OTHER_TITLE;
  return titleA === hashTitle('') ? NO_TITLE : SAME_TITLE;
}

function addProse(hashes: Int32Array, from: number, to: number, prose: Int32Array, sizeSoFar: number): number {
  let size = sizeSoFar;
  for (let at = from; at < to; at++) {
    const hash = hashes[at] as number;
    if (!isNew(hash)) continue;
    flipParity(PROSE_PARITY, hash);
    prose[size++] = hash;
    if (hash < (minima[hash & 15] as number)) minima[hash & 15] = hash;
  }
  return size;
}

function addFragments(hashes: Int32Array, from: number, to: number): void {
  for (let at = from; at < to; at++) {
    // Inverted, so that a heading does not hide the same words in the prose.
    const hash = ~(hashes[at] as number);
    if (isNew(hash)) flipParity(FRAGMENT_PARITY, hash);
  }
}

function isNew(hash: number): boolean {
  if (recent[hash >>> 18] === hash) return false;
  recent[hash >>> 18] = hash;
  return true;
}

/** Shingles that two pages share flip the same bits, so the bits that differ count the rest, however long the pages. */
function flipParity(parity: number, hash: number): void {
  const word = parity + ((hash >>> 5) & (PARITY_WORDS - 1));
  sketchWords[word] = (sketchWords[word] as number) ^ (1 << hash);
}

/** Allows for pairs of changes that fell on one bit and cancelled out. */
function changedShingles(differing: number): number {
  const half = PARITY_WORDS * 16;
  return differing >= half ? Number.POSITIVE_INFINITY : Math.floor(-half * Math.log(1 - differing / half));
}

function differingBits(a: Buffer, b: Buffer, firstWord: number, words: number): number {
  let count = 0;
  for (let at = firstWord * 4; at < (firstWord + words) * 4; at += 4) {
    for (let bits = a.readInt32LE(at) ^ b.readInt32LE(at); bits !== 0; bits &= bits - 1) count++;
  }
  return count;
}

/**
 * A 16-bit SimHash band alone would match thousands of pages in a billion, so each key joins several features.
 * MinHash values outlast a band when a short page changes.
 */
function lookupKeys(size: number): number[] {
  const simHash = sketchWords[SIMHASH] as number;
  return LONG_PAGE_SIZES.map((longSize, index) => {
    const feature = (bin: number): number => {
      const one = minima[bin] as number;
      const other = minima[bin + 1] as number;
      if (size >= longSize) return one ^ mix(other);
      return Math.min(one, other) === NO_MINIMUM ? simHash : Math.min(one, other);
    };
    const first = feature(index * 4);
    const second = index === 0 ? simHash >>> 16 : feature(index * 4 + 2);
    return (mix(first ^ mix(second)) >>> 0) * 2 ** 16 + (mix(second + 1) & 0xffff);
  });
}

function hashTitle(title: string): number {
  let hash = 0;
  for (let at = 0; at < title.length; at++) hash = mix(hash + title.charCodeAt(at));
  return hash;
}
