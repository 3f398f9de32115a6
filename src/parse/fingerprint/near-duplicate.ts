import {
  FRAGMENT_PARITY,
  PARITY_WORDS,
  PROSE_PARITY,
  PROSE_SIZE,
  SIMHASH,
  SKETCH_WORDS,
  TITLE,
} from '../html/layout.ts';
import type { WasmScanner } from '../html/wasm-scanner.ts';
import { mix } from './mix.ts';

export interface NearFingerprint {
  /** Four integers below 2^48. Near-duplicates very likely share one, and other pages very likely none. */
  keys: number[];
  /** What `isNearDuplicate` compares. */
  sketch: Buffer;
}

// docs/internals/near-duplicates.md gives the reasons for these. Sizes and changes are counted in distinct shingles.
const MIN_SHINGLES = 60;
const MIN_PROSE = 30;
const MAX_SIMHASH_DISTANCE = 20;
/** How much may change: a share of the smaller page's prose, up to a cap for prose and another for fragments. */
const SAME_TITLE = { share: 0.6, prose: 64, fragments: 160 };
const NO_TITLE = { share: 0.25, prose: 64, fragments: 160 };
const OTHER_TITLE = { share: 0.02, prose: 16, fragments: 16 };
/** From these sizes each key takes twice the MinHash values. They are far apart, so a small edit crosses only one. */
const LONG_PAGE_SIZES = [500, 800, 1100, 1400];

const NO_MINIMUM = 0x7fffffff;

/** A sketch is the largest part of a page's rows, so each of the scanner's parities is stored at half its length. */
const STORED_PARITY_WORDS = PARITY_WORDS / 2;
const STORED_FRAGMENT_PARITY = PROSE_PARITY + STORED_PARITY_WORDS;
const STORED_BYTES = (STORED_FRAGMENT_PARITY + STORED_PARITY_WORDS) * 4;

/** The two halves of a parity, XORed, are the parity of the same shingles over half as many bits. */
function halved(whole: Buffer): Buffer {
  const sketch = Buffer.from(whole.subarray(0, STORED_BYTES));
  const half = STORED_PARITY_WORDS * 4;
  const join = (from: number, to: number): void => {
    for (let at = 0; at < half; at += 4) {
      sketch.writeInt32LE(whole.readInt32LE(from * 4 + at) ^ whole.readInt32LE(from * 4 + half + at), to * 4 + at);
    }
  };
  join(PROSE_PARITY, PROSE_PARITY);
  join(FRAGMENT_PARITY, STORED_FRAGMENT_PARITY);
  return sketch;
}

/** Pages that were stored in format 1 have whole sketches. */
const asStored = (sketch: Buffer): Buffer => (sketch.length === SKETCH_WORDS * 4 ? halved(sketch) : sketch);

/** For the page whose shingles `scanner` has just hashed. */
export function nearFingerprintOf(
  scanner: WasmScanner,
  shingleCount: number,
  title: string | null,
): NearFingerprint | null {
  if (shingleCount < MIN_SHINGLES) return null;
  const size = scanner.wasm.sketchShingles(shingleCount);
  if (size < MIN_PROSE) return null;
  const sketch = halved(scanner.sketch);
  sketch.writeInt32LE(size, PROSE_SIZE * 4);
  sketch.writeInt32LE(hashTitle(title ?? ''), TITLE * 4);
  return { keys: lookupKeys(sketch.readInt32LE(SIMHASH * 4), scanner.minima, size), sketch };
}

/** Confirms a candidate that shares a key. */
export function isNearDuplicate(a: Buffer, b: Buffer): boolean {
  const [sketchA, sketchB] = [asStored(a), asStored(b)];
  if (sketchA.length !== STORED_BYTES || sketchB.length !== STORED_BYTES) return false;
  if (differingBits(sketchA, sketchB, SIMHASH, 2) > MAX_SIMHASH_DISTANCE) return false;
  const size = Math.min(sketchA.readInt32LE(PROSE_SIZE * 4), sketchB.readInt32LE(PROSE_SIZE * 4));
  const { share, prose, fragments } = allowance(sketchA.readInt32LE(TITLE * 4), sketchB.readInt32LE(TITLE * 4));
  const within = (parity: number, cap: number): boolean =>
    changedShingles(differingBits(sketchA, sketchB, parity, STORED_PARITY_WORDS)) <= Math.min(cap, share * size);
  return within(PROSE_PARITY, prose) && within(STORED_FRAGMENT_PARITY, fragments);
}

function allowance(titleA: number, titleB: number): typeof SAME_TITLE {
  if (titleA !== titleB) return OTHER_TITLE;
  return titleA === hashTitle('') ? NO_TITLE : SAME_TITLE;
}

/** Allows for pairs of changes that fell on one bit and cancelled out. */
function changedShingles(differing: number): number {
  const half = STORED_PARITY_WORDS * 16;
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
function lookupKeys(simHash: number, minima: Int32Array, size: number): number[] {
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
