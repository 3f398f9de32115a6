import { KIND_BITS } from '../html/layout.ts';
import type { PageText } from '../html/scanner.ts';
import { mix } from './mix.ts';

const SPACE = 0x20;
const NEWLINE = 0x0a;
const FIRST_LETTER = 0x41;
const MULTIPLIER = 0x01000193;
/** In a script without spaces, a character of three bytes or more counts as a word. */
const WIDE_LEAD = 0xe3;

/**
 * Calls `each` with a hash and a count of words for every line and link text: the pieces that a catalogue rearranges.
 * Numbers in a row are hashed together with those before them, since a table of known numbers is still a new table.
 */
export function forEachPiece({ bytes, runs }: PageText, each: (hash: number, words: number) => void): void {
  let at = 0;
  let numbers = 0;
  for (const run of runs) {
    const end = run >>> KIND_BITS;
    while (at < end) {
      let hash = 0;
      let words = 1;
      let hasLetters = false;
      for (; at < end && bytes[at] !== NEWLINE; at++) {
        const byte = bytes[at] as number;
        hash = Math.imul(hash ^ byte, MULTIPLIER);
        if (byte === SPACE || byte >= WIDE_LEAD) words++;
        if (byte >= FIRST_LETTER) hasLetters = true;
      }
      if (at < end) at++;
      if (hash === 0) continue;
      numbers = hasLetters ? 0 : mix(numbers + hash);
      each(hasLetters ? mix(hash) : numbers, words);
    }
  }
}
