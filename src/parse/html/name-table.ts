// assembly/names.ts reads these tables.
import { EMPTY_NAME, MAX_NAME_IDS, SYMBOL_BITS } from './layout.ts';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz123456-:';
export const SYMBOLS = new Uint8Array(256);
for (const [index, letter] of [...ALPHABET].entries()) {
  SYMBOLS[letter.charCodeAt(0)] = index + 1;
  SYMBOLS[letter.toUpperCase().charCodeAt(0)] = index + 1;
}

// A trie, so that a name is recognised exactly and in any letter case without making a string of it.
export const TRIE = new Uint16Array(MAX_NAME_IDS << SYMBOL_BITS);
let nextId = EMPTY_NAME + 1;

/** Registers a tag or attribute name, and gives its id. */
export function nameId(name: string): number {
  let id = EMPTY_NAME;
  for (const byte of Buffer.from(name)) {
    const slot = (id << SYMBOL_BITS) | (SYMBOLS[byte] as number);
    TRIE[slot] ||= nextId++;
    id = TRIE[slot] as number;
  }
  if (id >= MAX_NAME_IDS) throw new RangeError('The name table is full: raise MAX_NAME_IDS.');
  return id;
}
