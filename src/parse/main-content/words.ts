// Words are handled as hashes, since cutting a string for each one would cost more than all the rest of the choice.

const mixed = (hash: number, code: number): number => (Math.imul(hash, 31) + code) & 0x3fffffff;

/** The hash of a word in lower case, which may go on from the hash of a `prefix`. */
export function hashOf(word: string, prefix: number = 0): number {
  let hash = prefix;
  for (let at = 0; at < word.length; at++) hash = mixed(hash, word.charCodeAt(at));
  return hash;
}

/** Adds the hash of each run of ASCII letters, until `hashes` has `limit` items. `topNav` is two words. */
export function addWords(text: string, hashes: number[], limit: number): void {
  let hash = 0;
  let afterLower = false;
  for (let at = 0; at < text.length && hashes.length < limit; at++) {
    const code = text.charCodeAt(at);
    if (code >= 97 && code <= 122) {
      hash = mixed(hash, code);
      afterLower = true;
      continue;
    }
    const isUpper = code >= 65 && code <= 90;
    if (hash !== 0 && (afterLower || !isUpper)) {
      hashes.push(hash);
      hash = 0;
    }
    if (isUpper) hash = mixed(hash, code + 32);
    afterLower = false;
  }
  if (hash !== 0 && hashes.length < limit) hashes.push(hash);
}
