// Nothing is allocated. Each region is sized for the worst page of `capacity` bytes, and costs only what is touched.

/** Above the fixed tables. A constant, so that reading the source needs no addition. */
export const SOURCE: usize = 256 * 1024;
/** Vectors are read and written past the end of a region. */
export const SLACK: i32 = 128;

export let textAt: usize = 0;
/** For each run of the text, `end << KIND_BITS | kind`. */
export let runsAt: usize = 0;
/** The same runs, with their ends counted in words. */
export let wordRunsAt: usize = 0;
export let hashesAt: usize = 0;
export let scratchAt: usize = 0;

/** Call it once: growing the memory would detach the caller's views. Says whether the memory could be had. */
export function reserve(capacity: usize): bool {
  // The reference that grows most, `&nGt;`, turns five bytes into six.
  const textBytes = capacity + capacity / 4;
  // It takes three bytes of markup to end a run.
  const runs = capacity / 3 + 2;
  // Words are a byte or more apart, unless a run ends between them.
  const words = textBytes / 2 + runs;
  textAt = after(SOURCE, capacity);
  runsAt = after(textAt, textBytes);
  wordRunsAt = after(runsAt, runs * 4);
  hashesAt = after(wordRunsAt, runs * 4);
  scratchAt = after(hashesAt, words * 4);
  return memory.grow(i32(after(scratchAt, words * 4) >>> 16) + 1 - memory.size()) >= 0;
}

function after(start: usize, size: usize): usize {
  return (start + size + 2 * SLACK) & ~15;
}

export function wordAt(region: usize, index: i32): i32 {
  return load<i32>(region + (index << 2));
}

export function setWord(region: usize, index: i32, value: i32): void {
  store<i32>(region + (index << 2), value);
}
