import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { frameHeaderAt, isZstdAt } from './frames.ts';

/** The most that HTTP allows (RFC 9659), and that browsers accept. */
const MAX_WINDOW_BYTES = 8 * 1024 * 1024;
/** The size of a block. */
const PIECE_BYTES = 128 * 1024;
/** A block costs far more than a byte, so a stream may have only this many, and one more for so many decoded bytes. */
const FREE_BLOCKS = 100_000;
const BYTES_A_BLOCK = 256;
/** `ZSTD_inBuffer` and `ZSTD_outBuffer` each hold a pointer, a size and a position. */
const [POINTER, SIZE, POSITION, STRUCT_BYTES] = [0, 4, 8, 12];
const NO_BYTES: Buffer = Buffer.alloc(0);

interface Libzstd {
  memory: { buffer: ArrayBuffer };
  malloc(bytes: number): number;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): number;
  /** Negative for an error, and 0 at the end of a frame. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

/** Node's types leave WebAssembly to the DOM library. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Libzstd };
};

let compiled: object | undefined;

/**
 * Node 20 has no Zstandard, so every Node uses the build of libzstd that `zstddec` holds in Base64.
 * That package's own wrapper loads only asynchronously, and goes on for ever after an error in the input.
 */
function instantiate(): Libzstd {
  if (!compiled) {
    const source = readFileSync(createRequire(import.meta.url).resolve('zstddec/stream'), 'latin1');
    compiled = new WebAssembly.Module(Buffer.from(/AGFzbQ[\w+/=]+/.exec(source)?.[0] ?? '', 'base64'));
  }
  const imports = { env: { emscripten_notify_memory_growth() {} } };
  return new WebAssembly.Instance(compiled, imports).exports;
}

/** Decodes one stream at a time, piece by piece. Its memory is its own, and is collected with it. */
export class ZstdDecoder {
  /** `text` means that something other than a frame followed one. `corrupt` covers a stream that is past a limit. */
  state: 'between-frames' | 'in-frame' | 'text' | 'corrupt' = 'between-frames';
  /** Where the latest frame began, in the input of the latest `push`. */
  frameStart = 0;
  readonly #lib = instantiate();
  readonly #input = this.#lib.malloc(STRUCT_BYTES + PIECE_BYTES);
  readonly #output = this.#lib.malloc(STRUCT_BYTES + PIECE_BYTES);
  #context = this.#lib.ZSTD_createDCtx();
  #memory = NO_BYTES;
  /** How many bytes libzstd would like next. */
  #wanted = 0;
  /** The start of a frame's header, which is held back until its window can be checked. */
  #held = NO_BYTES;
  #blocksLeft = FREE_BLOCKS;

  get isComplete(): boolean {
    return this.state === 'between-frames' && this.#held.length === 0;
  }

  /** Memory that grows leaves the earlier view empty. */
  get #heap(): Buffer {
    if (this.#memory.length === 0) this.#memory = Buffer.from(this.#lib.memory.buffer);
    return this.#memory;
  }

  reset(): void {
    if (this.state !== 'between-frames') {
      this.#lib.ZSTD_freeDCtx(this.#context);
      this.#context = this.#lib.ZSTD_createDCtx();
    }
    this.state = 'between-frames';
    this.#held = NO_BYTES;
    this.#blocksLeft = FREE_BLOCKS;
  }

  /** Gives what `chunk` decodes to. It stops at a fault, which `state` then names. */
  *push(chunk: Buffer): Generator<Buffer> {
    const input = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    this.#held = NO_BYTES;
    for (let at = 0; at < input.length; ) {
      if (this.state === 'between-frames') this.#startFrame(input, at);
      if (this.state === 'in-frame' && --this.#blocksLeft < 0) this.state = 'corrupt';
      if (this.state !== 'in-frame') return;
      // libzstd reports nothing of a call that meets a fault, so each is given only the bytes that it asks for.
      const piece = input.subarray(at, at + Math.min(this.#wanted, PIECE_BYTES));
      at += yield* this.#decode(piece);
    }
  }

  #startFrame(input: Buffer, at: number): void {
    this.frameStart = at;
    const header = frameHeaderAt(input, at);
    if (at + 4 <= input.length && !isZstdAt(input, at)) this.state = 'text';
    else if (header === null) this.#held = Buffer.from(input.subarray(at));
    else {
      this.state = header.windowBytes > MAX_WINDOW_BYTES ? 'corrupt' : 'in-frame';
      this.#wanted = header.end - at;
    }
  }

  /** Returns how much of `piece` was used. */
  *#decode(piece: Buffer): Generator<Buffer, number> {
    const [input, output] = [this.#input, this.#output];
    piece.copy(this.#heap, input + STRUCT_BYTES);
    this.#setBuffer(input, piece.length);
    for (;;) {
      this.#setBuffer(output, PIECE_BYTES);
      const result = this.#lib.ZSTD_decompressStream(this.#context, output, input);
      this.#wanted = result;
      if (result <= 0) this.state = result < 0 ? 'corrupt' : 'between-frames';
      const length = this.#heap.readUInt32LE(output + POSITION);
      this.#blocksLeft += length / BYTES_A_BLOCK;
      if (length > 0) yield Buffer.from(this.#heap.subarray(output + STRUCT_BYTES, output + STRUCT_BYTES + length));
      if (result <= 0 || length < PIECE_BYTES) return this.#heap.readUInt32LE(input + POSITION);
    }
  }

  /** The bytes lie just after the structure. */
  #setBuffer(struct: number, size: number): void {
    this.#heap.writeUInt32LE(struct + STRUCT_BYTES, struct + POINTER);
    this.#heap.writeUInt32LE(size, struct + SIZE);
    this.#heap.writeUInt32LE(0, struct + POSITION);
  }
}
