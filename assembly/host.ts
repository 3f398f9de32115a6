// What the scan tells its caller. Offsets count from the start of the source.

/** `present` has a bit for each known attribute that the tag has. */
export declare function takeElement(id: i32, present: i32, inNoscript: bool, isForeign: bool): void;
/** Whether the `template` that was just read is a declarative shadow root. */
export declare function isShadowRoot(present: i32): bool;
export declare function takeTitle(start: i32, end: i32): void;
export declare function takeScript(start: i32, end: i32): void;
export declare function takeNoscriptText(size: i32): void;
/** Writes the UTF-8 of a character reference at the address `to`, and gives its length. */
export declare function decodeReference(start: i32, end: i32, to: usize): i32;
