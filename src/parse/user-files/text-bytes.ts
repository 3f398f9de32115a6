import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { codeOf, messageOf, TreadlightError } from '../../core/errors.ts';

type Chunks = AsyncIterable<Buffer>;

const HEAD_BYTES = 1024;
const SAVE_AS_TEXT = 'Save it as CSV or plain text (UTF-8)';

/** Matched against a file's first bytes, read as Latin-1. */
const BINARY_FORMATS: [signature: string, name: string][] = [
  ['PK\x03\x04', 'a workbook (xlsx, ods, numbers) or a zip archive'],
  ['\xd0\xcf\x11\xe0', 'an Excel or Word file'],
  ['%PDF-', 'a PDF'],
  ['{\\rtf', 'rich text (RTF)'],
  ['\xff\xfe\0\0', 'UTF-32'],
  ['\0\0\xfe\xff', 'UTF-32'],
];

/** Calls `use` with the first bytes and with the whole stream, however the source happens to cut its chunks. */
async function* withHead(source: Chunks, use: (head: Buffer, all: Chunks) => Chunks): AsyncGenerator<Buffer> {
  const iterator = source[Symbol.asyncIterator]();
  try {
    let start = Buffer.alloc(0);
    while (start.length < HEAD_BYTES) {
      const next = await iterator.next();
      if (next.done) break;
      start = Buffer.concat([start, next.value]);
    }
    async function* all(): AsyncGenerator<Buffer> {
      yield start;
      for (let next = await iterator.next(); !next.done; next = await iterator.next()) yield next.value;
    }
    yield* use(start.subarray(0, HEAD_BYTES), all());
  } finally {
    await iterator.return?.();
  }
}

async function* gunzipped(chunks: Chunks, name: string): AsyncGenerator<Buffer> {
  try {
    // A failure of either stream reaches the reader of the last one.
    yield* pipeline(Readable.from(chunks), createGunzip({ chunkSize: 64 * 1024 }), () => {});
  } catch (error) {
    if (!codeOf(error).startsWith('Z_')) throw error;
    throw new TreadlightError('invalid-file', `${name} is a damaged gzip file (${messageOf(error)}). Get a new copy.`);
  }
}

/** Without a byte order mark, UTF-16 shows in the NUL that is the high byte of each ASCII character. */
function utf16Order(head: Buffer): 'utf-16le' | 'utf-16be' | null {
  if (head[0] === 0xff && head[1] === 0xfe) return 'utf-16le';
  if (head[0] === 0xfe && head[1] === 0xff) return 'utf-16be';
  const nulsAt = (parity: number): number => head.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  const [even, odd] = [nulsAt(0), nulsAt(1)];
  if (Math.max(even, odd) <= Math.max(head.length / 8, Math.min(even, odd) * 8)) return null;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

function isBinary(head: Buffer): boolean {
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 26) || (byte > 27 && byte < 32)).length;
  return controls > 2 && controls > head.length / 50;
}

async function* withoutUtf16(head: Buffer, chunks: Chunks, name: string): AsyncGenerator<Buffer> {
  const format = BINARY_FORMATS.find(([signature]) => head.toString('latin1').startsWith(signature))?.[1];
  const order = utf16Order(head);
  if (format || (!order && isBinary(head))) {
    throw new TreadlightError('invalid-file', `${name} is ${format ?? 'a binary file'}. ${SAVE_AS_TEXT}.`);
  }
  if (!order) return yield* chunks;
  const decoder = new TextDecoder(order);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

/** A text file's bytes, unpacked, in an encoding that agrees with ASCII. A file that is not text is refused. */
export function textBytes(source: Chunks, name: string): Chunks {
  const unpacked = withHead(source, (head, all) => (head[0] === 0x1f && head[1] === 0x8b ? gunzipped(all, name) : all));
  return withHead(unpacked, (head, all) => withoutUtf16(head, all, name));
}
