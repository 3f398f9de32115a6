// Imported from src/parse/html/sketch-layout.ts.
export declare const SIMHASH: i32;
export declare const PROSE_PARITY: i32;
export declare const FRAGMENT_PARITY: i32;
export declare const PARITY_WORDS: i32;
