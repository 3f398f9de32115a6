// The ids of names, imported from TAG in src/parse/html/elements.ts.
export declare const a: i32;
export declare const body: i32;
export declare const math: i32;
export declare const meta: i32;
export declare const noscript: i32;
export declare const plaintext: i32;
export declare const pre: i32;
export declare const script: i32;
export declare const svg: i32;
export declare const template: i32;
export declare const textarea: i32;
export declare const title: i32;
export declare const xmp: i32;
