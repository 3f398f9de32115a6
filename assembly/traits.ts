// Imported from src/parse/html/elements.ts, which says what each means.
export declare const BLOCK: i32;
export declare const RAW_TEXT: i32;
export declare const INFORMATIVE: i32;
export declare const MENU: i32;
export declare const LEAVES_FOREIGN: i32;
export declare const HTML_IN_SVG: i32;
export declare const HTML_IN_MATH: i32;
export declare const UNDRAWN: i32;
export declare const STATEFUL: i32;
