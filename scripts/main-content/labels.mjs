const SEED_WORDS = 3;
/** A phrase that the known content repeats more often than this starts no match. */
const MAX_PLACES = 30;

/** Every longest run of at least `SEED_WORDS` words that both lists share, the longest first. */
function sharedRuns(words, wanted) {
  const seedAt = (list, at) => list.slice(at, at + SEED_WORDS).join(' ');
  const places = new Map();
  for (let at = 0; at + SEED_WORDS <= wanted.length; at++) {
    const seed = seedAt(wanted, at);
    if (!places.get(seed)?.push(at)) places.set(seed, [at]);
  }
  const runs = [];
  for (let from = 0; from + SEED_WORDS <= words.length; from++) {
    const starts = places.get(seedAt(words, from)) ?? [];
    for (const to of starts.length > MAX_PLACES ? [] : starts) {
      if (from > 0 && words[from - 1] === wanted[to - 1]) continue;
      let length = SEED_WORDS;
      while (from + length < words.length && words[from + length] === wanted[to + length]) length++;
      runs.push({ from, to, length });
    }
  }
  return runs.sort((a, b) => b.length - a.length);
}

/**
 * For each block, given as its words, the share of them that are in the known content.
 * A word of that content is used once, so of two copies of a text only the one in the longer match counts.
 */
export function labelBlocks(blocks, wanted) {
  const words = blocks.flat();
  const [found, used] = [new Uint8Array(words.length), new Uint8Array(wanted.length)];
  for (const { from, to, length } of sharedRuns(words, wanted)) {
    const free = Array.from({ length }, (_, at) => at).filter((at) => !found[from + at] && !used[to + at]);
    if (free.length >= SEED_WORDS) for (const at of free) found[from + at] = used[to + at] = 1;
  }
  let end = 0;
  const shares = blocks.map(({ length }) => {
    end += length;
    return found.subarray(end - length, end).reduce((sum, flag) => sum + flag, 0) / (length || 1);
  });

  // A short block, or one that the known content words differently, counts if it is near a match and its words are left.
  const left = new Map();
  for (const [at, word] of wanted.entries()) if (!used[at]) left.set(word, (left.get(word) ?? 0) + 1);
  return shares.map((share, at) => {
    const isNear = shares.slice(Math.max(0, at - 3), at + 4).some((each) => each > 0.5);
    if (share > 0 || !isNear || blocks[at].length === 0 || !blocks[at].every((word) => left.get(word) > 0))
      return share;
    for (const word of blocks[at]) left.set(word, left.get(word) - 1);
    return 1;
  });
}
