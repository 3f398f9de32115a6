import { ATTRIBUTE } from './tag.ts';
import { type ScanListener, scannerFor, type WasmScanner } from './wasm-scanner.ts';

/**
 * A page's visible text as UTF-8: white space collapsed, a line for each block, and divided into runs by kind.
 * It is a view of its scanner's memory, valid only until the next page is read.
 */
export interface PageText {
  scanner: WasmScanner;
  bytes: Buffer;
  /** For each run in order, `end << KIND_BITS | kind`. */
  runs: Int32Array;
}

const pageText = (scanner: WasmScanner, length: number): PageText => ({
  scanner,
  bytes: scanner.text.subarray(0, length),
  runs: scanner.runs.subarray(0, scanner.wasm.runCount.value),
});

/** Without the line feed that ends the last block. */
export const stringOf = ({ bytes }: PageText): string => bytes.toString('utf8', 0, Math.max(0, bytes.length - 1));

/** A hash of every three words in a row, ignoring punctuation and the case of ASCII letters. */
export const shinglesOf = ({ scanner }: PageText): Uint32Array =>
  scanner.hashes.subarray(0, scanner.wasm.hashShingles());

/** Gives the visible text of UTF-8 markup, and tells `listener` of the elements that describe the page. */
export function scanHtml(bytes: Buffer, servedAsXml: boolean, listener: ScanListener | null): PageText {
  const scanner = scannerFor(bytes.length);
  const isXml = servedAsXml || bytes.toString('latin1', 0, 5) === '<?xml';
  scanner.listener = listener;
  const length = scanner.wasm.scanHtml(scanner.load(bytes), isXml, ATTRIBUTE.href);
  scanner.listener = null;
  return pageText(scanner, length);
}

/** The text of a plain-text body, which is all one run. */
export function plainText(bytes: Buffer): PageText {
  const scanner = scannerFor(bytes.length);
  return pageText(scanner, scanner.wasm.scanPlainText(scanner.load(bytes)));
}
