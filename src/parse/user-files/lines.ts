import { isUtf8 } from 'node:buffer';
import { codeOf, messageOf } from '../../core/errors.ts';
import { textBytes } from './text-bytes.ts';

export const MAX_LINE_BYTES = 1024 * 1024;
const BLOCK_BYTES = 64 * 1024;
const LF = 0x0a;
const CR = 0x0d;
const LINE_END = /\r\n|\n|\r/;
/** Byte order marks, which joined files have in mid-stream too, and the end-of-file mark of DOS. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: that mark is a control character
const MARKS = /[\ufeff\x1a]/g;

async function decodeLines(block: Buffer): Promise<string[]> {
  if (isUtf8(block)) return block.toString().replace(MARKS, '').split(LINE_END);
  // Each line is decoded alone, since lists are pasted together from many sources. Node 20 decodes windows-1252 wrongly.
  const { windows1252toString } = await import('@exodus/bytes/single-byte.js');
  return block
    .toString('latin1')
    .split(LINE_END)
    .map((line) => {
      const bytes = Buffer.from(line, 'latin1');
      return (isUtf8(bytes) ? bytes.toString() : windows1252toString(bytes)).replace(MARKS, '');
    });
}

function firstLineEnd(block: Buffer): number {
  const ends = [block.indexOf(LF), block.indexOf(CR)].filter((index) => index >= 0);
  return Math.min(block.length, ...ends);
}

/**
 * Every line of a text file, in batches, blank ones included so that callers can number them.
 * A line is truncated at MAX_LINE_BYTES. Throws `invalid-file` for a binary file or damaged gzip.
 */
export async function* readLines(source: AsyncIterable<Buffer>, name: string): AsyncGenerator<string[]> {
  let unfinished: Buffer[] = [];
  let room = MAX_LINE_BYTES;
  let endedInCr = false;
  const keep = (bytes: Buffer): void => {
    if (room > 0 && bytes.length > 0) unfinished.push(bytes.subarray(0, room));
    room -= bytes.length;
  };

  for await (const chunk of textBytes(source, name)) {
    for (let offset = 0; offset < chunk.length; offset += BLOCK_BYTES) {
      const block: Buffer = chunk.subarray(
        endedInCr && chunk[offset] === LF ? offset + 1 : offset,
        offset + BLOCK_BYTES,
      );
      endedInCr = block.at(-1) === CR;
      const first = firstLineEnd(block);
      keep(block.subarray(0, first));
      if (first === block.length) continue;
      const end = Math.max(block.lastIndexOf(LF), block.lastIndexOf(CR)) + 1;
      const lines = await decodeLines(Buffer.concat([...unfinished, block.subarray(first, end)]));
      lines.pop();
      unfinished = [];
      room = MAX_LINE_BYTES;
      keep(block.subarray(end));
      yield lines;
    }
  }
  if (unfinished.length > 0) yield await decodeLines(Buffer.concat(unfinished));
}

/** Ends a sentence about a file that the user named. */
export function whyUnreadable(error: unknown, wanted: string): string {
  const code = codeOf(error);
  if (code === 'ENOENT') return 'does not exist. Check the path';
  if (code === 'EISDIR') return `is a folder. Name ${wanted}`;
  return code === 'EACCES' ? 'may not be read. Check its permissions' : `could not be read (${messageOf(error)})`;
}
