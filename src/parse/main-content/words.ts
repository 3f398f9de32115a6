// Words are handled as hashes, since cutting a string for each one would cost more than all the rest of the choice.

const mixed = (hash: number, code: number): number => (Math.imul(hash, 31) + code) & 0x3fffffff;

/** The hash of a word in lower case, which may go on from the hash of a `prefix`. */
export function hashOf(word: string, prefix: number = 0): number {
  let hash = prefix;
  for (let at = 0; at < word.length; at++) hash = mixed(hash, word.charCodeAt(at));
  return hash;
}

/** Near enough: what lies between Latin-1's signs and the general punctuation is the letters of most alphabets. */
const isOtherLetter = (code: number): boolean => code >= 0xc0 && code < 0x2000;
/** Chinese, Japanese or Korean. */
export const isCjk = (code: number): boolean => code >= 0x3040 && code <= 0xd7af;

/**
 * Adds the hash of each run of letters, until `hashes` has `limit` items.
 * `topNav` is two words, and so are two Chinese characters, since no space parts their words.
 */
export function addWords(text: string, hashes: number[], limit: number): void {
  let hash = 0;
  let afterLower = false;
  for (let at = 0; at < text.length && hashes.length < limit; at++) {
    const code = text.charCodeAt(at);
    if ((code >= 97 && code <= 122) || isOtherLetter(code)) {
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
    else if (isCjk(code)) hash = code;
    afterLower = false;
  }
  if (hash !== 0 && hashes.length < limit) hashes.push(hash);
}
