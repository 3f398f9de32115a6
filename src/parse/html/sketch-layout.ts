// A near-duplicate sketch, in 32-bit little-endian words. It is stored, so its layout is part of the store's format.
export const PARITY_WORDS = 32;
export const SIMHASH = 0;
export const PROSE_SIZE = 2;
export const TITLE = 3;
export const PROSE_PARITY = 4;
export const FRAGMENT_PARITY = PROSE_PARITY + PARITY_WORDS;
export const SKETCH_WORDS = FRAGMENT_PARITY + PARITY_WORDS;
