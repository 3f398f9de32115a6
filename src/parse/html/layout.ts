// What the WebAssembly scanner and its caller must agree on. assembly/ compiles this file too, so it holds only integers.

// The trie of tag and attribute names.
export const SYMBOL_BITS = 6;
export const MAX_NAME_IDS = 512;
/** Where a lookup begins. Id 0 is a dead end: it stands for every name that was never registered. */
export const EMPTY_NAME = 1;

/** A run of a page's text is `end << KIND_BITS | kind`. */
export const KIND_BITS = 2;
export const KIND_MASK = (1 << KIND_BITS) - 1;
/** A stretch of running text outside links and menus. */
export const PROSE = 0;
/** Link text, and lines too short to be sentences: labels, dates, table cells, the items of a plain-text menu. */
export const FRAGMENTS = 1;
/** All that a `nav`, `header`, `footer` or the like holds. */
export const BOILERPLATE = 2;

// The traits of an element.

/** Starts and ends a line of visible text. */
export const BLOCK = 1;
/** Its content is text, up to its own end tag. */
export const RAW_TEXT = 2;
/** Its attributes say something about the page. */
export const INFORMATIVE = 4;
/** Holds a site's boilerplate, not the page's own content. */
export const MENU = 8;
/** Cannot be inside SVG or MathML, so it ends them. */
export const LEAVES_FOREIGN = 16;
/** Inside SVG, its content is HTML again. */
export const HTML_IN_SVG = 32;
export const HTML_IN_MATH = 64;
/** Inside SVG or MathML, its text is not drawn. */
export const UNDRAWN = 128;
/** Changes how what follows is read. */
export const STATEFUL = 256;
// A near-duplicate sketch, in 32-bit little-endian words. It is stored, so its layout is part of the store's format.
export const PARITY_WORDS = 32;
export const SIMHASH = 0;
export const PROSE_SIZE = 2;
export const TITLE = 3;
export const PROSE_PARITY = 4;
export const FRAGMENT_PARITY = PROSE_PARITY + PARITY_WORDS;
export const SKETCH_WORDS = FRAGMENT_PARITY + PARITY_WORDS;
