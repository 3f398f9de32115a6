// Folds a page's shingles into the sketch that src/parse/fingerprint/near-duplicate.ts compares.

import {
  BOILERPLATE,
  FRAGMENT_PARITY,
  KIND_BITS,
  KIND_MASK,
  PARITY_WORDS,
  PROSE,
  PROSE_PARITY,
  SIMHASH,
} from '../src/parse/html/layout';
import { hashesAt, scratchAt, setWord, wordAt, wordRunsAt } from './memory';
import { runCount } from './page-text';
import { SHINGLE_WORDS } from './shingles';
import { majorityBits } from './simhash';

const SKETCH_BYTES = 512;
const BINS = 16;
const RECENT_BITS = 14;

export const SKETCH = memory.data(SKETCH_BYTES);
/** The least hash of the prose in each bin. */
export const MINIMA = memory.data(BINS * 4);
/** Drops repeats: a slot holds the latest shingle that fell in it. Repeats far apart may count twice, in any copy. */
const RECENT = memory.data(4 << RECENT_BITS);

/** Takes the number of shingles, and gives how many distinct ones are prose. */
export function sketchShingles(count: i32): i32 {
  memory.fill(SKETCH, 0, SKETCH_BYTES);
  memory.fill(RECENT, 0, 4 << RECENT_BITS);
  for (let bin = 0; bin < BINS; bin++) setWord(MINIMA, bin, i32.MAX_VALUE);
  let size = 0;
  let start = 0;
  // Shingles from here to the next prose or boilerplate touch a fragment or span two runs.
  let looseStart = 0;
  for (let index = 0; index < runCount; index++) {
    const run = wordAt(wordRunsAt, index);
    const end = run >>> KIND_BITS;
    const lastWhole = end - SHINGLE_WORDS;
    if ((run & KIND_MASK) === BOILERPLATE) {
      addFragments(looseStart, start - SHINGLE_WORDS + 1);
      looseStart = end;
    } else if ((run & KIND_MASK) === PROSE && lastWhole >= start) {
      addFragments(looseStart, start);
      size = addProse(start, lastWhole + 1, size);
      looseStart = lastWhole + 1;
    }
    start = end;
  }
  addFragments(looseStart, count);
  setWord(SKETCH, SIMHASH, majorityBits(scratchAt, size, 1));
  setWord(SKETCH, SIMHASH + 1, majorityBits(scratchAt, size, 0x9e3779b1));
  return size;
}

/** Gathers the distinct shingles in the scratch region, and gives their new number. */
function addProse(from: i32, to: i32, sizeSoFar: i32): i32 {
  const hashes = hashesAt;
  const prose = scratchAt;
  const parity = PROSE_PARITY;
  let size = sizeSoFar;
  for (let at = from; at < to; at++) {
    const hash = wordAt(hashes, at);
    if (!isNew(hash)) continue;
    flipParity(parity, hash);
    setWord(prose, size++, hash);
    if (hash < wordAt(MINIMA, hash & (BINS - 1))) setWord(MINIMA, hash & (BINS - 1), hash);
  }
  return size;
}

function addFragments(from: i32, to: i32): void {
  for (let at = from; at < to; at++) {
    // Inverted, so that a heading does not hide the same words in the prose.
    const hash = ~wordAt(hashesAt, at);
    if (isNew(hash)) flipParity(FRAGMENT_PARITY, hash);
  }
}

function isNew(hash: i32): bool {
  const slot = hash >>> (32 - RECENT_BITS);
  const latest = wordAt(RECENT, slot);
  setWord(RECENT, slot, hash);
  return latest !== hash;
}

/** Shingles that two pages share flip the same bits, so the bits that differ count the rest, however long the pages. */
function flipParity(parity: i32, hash: i32): void {
  const word = parity + ((hash >>> 5) & (PARITY_WORDS - 1));
  setWord(SKETCH, word, wordAt(SKETCH, word) ^ (1 << hash));
}
