// The loops over a page's bytes are WebAssembly with SIMD, built from assembly/. This file joins them to the rest.
import { readFileSync } from 'node:fs';
import { decodeReference } from './character-references.ts';
import { TAG, TRAITS } from './elements.ts';
import { SKETCH_WORDS } from './layout.ts';
import { SYMBOLS, TRIE } from './name-table.ts';
import { ATTRIBUTE, SLOTS, Tag } from './tag.ts';

/** Node's types leave WebAssembly to the DOM library. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Exports };
};

type Table = 'SYMBOLS' | 'TRIE' | 'TRAITS' | 'SLOTS' | 'VALUES' | 'SKETCH' | 'MINIMA';
type Region = 'SOURCE' | 'textAt' | 'runsAt' | 'hashesAt';

interface Exports extends Record<Table | Region | 'runCount' | 'spacingHash', { value: number }> {
  memory: { buffer: ArrayBuffer };
  reserve(capacity: number): number;
  scanHtml(length: number, isXml: boolean, hrefSlot: number): number;
  scanPlainText(length: number): number;
  startPrescan(length: number): void;
  nextMeta(): number;
  hashShingles(): number;
  sketchShingles(count: number): number;
}

/** Hears of the elements that describe a page. */
export interface ScanListener {
  takeElement(tag: Tag, inNoscript: boolean): void;
  takeTitle(bytes: Buffer, start: number, end: number): void;
  /** The text of the `script` element that was taken last. */
  takeScript(bytes: Buffer, start: number, end: number): void;
  takeNoscriptText(size: number): void;
}

/** Larger pages get an instance of their own, whose memory goes with them. */
const SHARED_CAPACITY = 4 * 2 ** 20;
/** The regions take 13 bytes for each byte of a page, and their addresses must stay below 2^31. */
const MAX_CAPACITY = 128 * 2 ** 20;
// Written so that it names the same file from src/ and from dist/.
const WASM = new URL('../../../dist/parse/html/core.wasm', import.meta.url);

let compiled: object | undefined;
let shared: WasmScanner | undefined;

export class WasmScanner {
  readonly wasm: Exports;
  readonly tag: Tag;
  readonly text: Buffer;
  readonly runs: Int32Array;
  readonly hashes: Uint32Array;
  readonly sketch: Buffer;
  readonly minima: Int32Array;
  listener: ScanListener | null = null;
  private readonly source: Buffer;

  constructor(capacity: number) {
    compiled ??= new WebAssembly.Module(readFileSync(WASM));
    const host = {
      takeElement: (id: number, present: number, inNoscript: number, isForeign: number): void => {
        this.tag.id = id;
        this.tag.present = present;
        this.tag.isForeign = isForeign !== 0;
        this.listener?.takeElement(this.tag, inNoscript !== 0);
      },
      isShadowRoot: (present: number): boolean => {
        this.tag.present = present;
        return /^(?:open|closed)$/i.test(this.tag.get(ATTRIBUTE.shadowRootMode) ?? '');
      },
      takeScript: (start: number, end: number): void => this.listener?.takeScript(this.source, start, end),
      takeTitle: (start: number, end: number): void => this.listener?.takeTitle(this.source, start, end),
      takeNoscriptText: (size: number): void => this.listener?.takeNoscriptText(size),
      decodeReference: (start: number, end: number, to: number): number => {
        const decoded = decodeReference(this.source, start, end);
        for (let at = 0; at < decoded.length; at++) memory[to + at] = decoded[at] as number;
        return decoded.length;
      },
    };
    const wasm = new WebAssembly.Instance(compiled, { host, tags: TAG }).exports;
    if (!wasm.reserve(capacity))
      throw new RangeError(`There is not enough memory to read a page of ${capacity} bytes.`);
    const { buffer } = wasm.memory;
    const memory = new Uint8Array(buffer);
    memory.set(SYMBOLS, wasm.SYMBOLS.value);
    memory.set(SLOTS, wasm.SLOTS.value);
    new Uint16Array(buffer, wasm.TRIE.value).set(TRIE);
    new Uint16Array(buffer, wasm.TRAITS.value).set(TRAITS);
    this.wasm = wasm;
    this.source = Buffer.from(buffer, wasm.SOURCE.value, capacity);
    this.tag = new Tag(this.source, new Int32Array(buffer, wasm.VALUES.value));
    this.text = Buffer.from(buffer, wasm.textAt.value);
    this.runs = new Int32Array(buffer, wasm.runsAt.value);
    this.hashes = new Uint32Array(buffer, wasm.hashesAt.value);
    this.sketch = Buffer.from(buffer, wasm.SKETCH.value, SKETCH_WORDS * 4);
    this.minima = new Int32Array(buffer, wasm.MINIMA.value);
  }

  /** Copies in as much of a page as fits, and gives that length. */
  load(bytes: Buffer): number {
    return bytes.copy(this.source);
  }
}

/** An instance with room for `size` bytes. Ordinary pages share one, so each overwrites the last one's results. */
export function scannerFor(size: number): WasmScanner {
  if (size > SHARED_CAPACITY) return new WasmScanner(Math.min(size, MAX_CAPACITY));
  shared ??= new WasmScanner(SHARED_CAPACITY);
  return shared;
}
