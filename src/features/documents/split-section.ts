// Splits the blocks under one heading into texts of at most a given length.
// Where several places would do, the choice goes by a hash of the text there and not by the length so far. So after an
// edit the other splits fall where they fell before, and the rest of the section keeps its chunks.
import { crc32 } from 'node:zlib';
import { type Block, fenceOf, prefixOf } from './markdown-blocks.ts';

/** A text that is not split. `cost` says how bad it is to start a chunk with it. */
interface Piece {
  text: string;
  gap: string;
  cost: number;
}

const COST = { block: 0, item: 1, nested: 2, line: 3, sentence: 4, word: 5, letter: 6, shortChunk: 7, afterLeadIn: 14 };
/** Empty, or only horizontal rules. */
const SAYS_NOTHING = /^(?:---\n*){0,100}$/;
/** How far ahead a split is looked for, which keeps the time linear. */
const MAX_CHUNKS_AHEAD = 10;

/** Ever finer places to split a text. Each match is the gap between two pieces. */
const GAPS = [
  { pattern: /(\n+)/, cost: COST.line },
  // Between the records of JSON that is all on one line.
  { pattern: /((?<=[}\]],) ?(?=[{["]))/, cost: COST.line },
  { pattern: /((?<=[.!?]["')*]?) (?=[^\p{Ll}])|(?<=[。！？]))/u, cost: COST.sentence },
  // The spaces in the text of a link come last.
  { pattern: /( (?![^[\]]{0,200}\]\())/, cost: COST.word },
  { pattern: /( )/, cost: COST.word },
];

function* slices({ text, gap, cost }: Piece, size: number): Generator<Piece> {
  for (let at = 0; at < text.length; ) {
    // Never between the halves of a surrogate pair.
    const end = at + size - Number((text.codePointAt(at + size - 1) ?? 0) > 0xffff);
    yield at === 0
      ? { text: text.slice(0, end), gap, cost }
      : { text: text.slice(at, end), gap: '', cost: COST.letter };
    at = end;
  }
}

function* splitText(piece: Piece, size: number, depth = 0): Generator<Piece> {
  const way = GAPS[depth];
  if (piece.text.length <= size) yield piece;
  else if (!way) yield* slices(piece, size);
  else {
    const parts = piece.text.split(way.pattern);
    for (let i = 0; i < parts.length; i += 2) {
      const start = i === 0 ? piece : { gap: parts[i - 1] as string, cost: way.cost };
      yield* splitText({ ...start, text: parts[i] as string }, size, depth + 1);
    }
  }
}

function* pack(pieces: readonly Piece[], size: number): Generator<string> {
  const ends = [0];
  for (const { gap, text } of pieces) ends.push((ends.at(-1) as number) + gap.length + text.length);
  const lengthOf = (start: number, end: number): number =>
    (ends[end] as number) - (ends[start] as number) - (pieces[start] as Piece).gap.length;
  const ranks = pieces.map(({ cost, text }) => cost + crc32(text.slice(0, 100)) / 2 ** 32);

  function bestSplit(start: number, end: number): number {
    let best = { at: start + 1, rank: Number.POSITIVE_INFINITY };
    for (let at = start + 1; at < end && lengthOf(start, at) < MAX_CHUNKS_AHEAD * size; at++) {
      const isShort = Math.min(lengthOf(start, at), lengthOf(at, end)) < size / 4;
      const rank = (ranks[at] as number) + (isShort ? COST.shortChunk : 0);
      if (rank < best.rank) best = { at, rank };
    }
    return best.at;
  }

  /** The splits that have been chosen and not yet reached, the nearest last. */
  const splits = [pieces.length];
  for (let start = 0; start < pieces.length; ) {
    const end = splits.at(-1) as number;
    if (end > start + 1 && lengthOf(start, end) > size) {
      splits.push(bestSplit(start, end));
      continue;
    }
    const texts = pieces.slice(start, end).map(({ text, gap }, i) => (i === 0 ? text : gap + text));
    yield texts.join('');
    start = splits.pop() as number;
  }
}

/** Each part of a block of code gets the fences, and each part of a table the header. Null if they leave no room. */
function framedParts({ kind, text }: Block, size: number): string[] | null {
  const lines = text.split('\n');
  const first = lines[0] as string;
  const closing = kind === 'code' ? `\n${prefixOf(first).replace(/[^>\t]/g, ' ')}${fenceOf(first)}` : '';
  const opening = `${lines.splice(0, kind === 'code' ? 1 : 2).join('\n')}\n`;
  if (kind === 'code' && lines.at(-1)?.trim() === closing.trim()) lines.pop();
  const room = size - opening.length - closing.length;
  if (room < size / 3) return null;
  const pieces = lines.flatMap((line, i) => {
    const cost = lines[i - 1]?.trim() === '' ? COST.block : COST.line;
    return [...splitText({ text: line, gap: '\n', cost }, room)];
  });
  return Array.from(pack(pieces, room), (part) => opening + part.trimEnd() + closing);
}

function piecesOf(block: Block, before: Block | undefined, size: number): Piece[] {
  const { kind, text, gap, isNested } = block;
  const isLedIn = before?.kind === 'heading' || (before?.kind === 'text' && before.text.endsWith(':'));
  const cost = isLedIn ? COST.afterLeadIn : isNested ? COST.nested : gap === '\n' ? COST.item : COST.block;
  if (text.length <= size) return [{ text, gap, cost }];
  // The first part leaves room for the heading above it.
  const room =
    before?.kind === 'heading' && before.text.length < size / 4 ? size - before.text.length - gap.length : size;
  const parts = kind === 'code' || kind === 'table' ? framedParts(block, room) : null;
  if (!parts) return [...splitText({ text, gap, cost }, room)];
  return parts.map((part, i) => (i === 0 ? { text: part, gap, cost } : { text: part, gap: '\n\n', cost: COST.block }));
}

/** A chunk that starts inside a list item loses the item's indentation, which would now mark it as code. */
function outdent(text: string): string {
  const indent = /^ */.exec(text)?.[0].length ?? 0;
  if (indent === 0) return text;
  const end = text.search(/\n\S|$/);
  return text.slice(0, end).replace(new RegExp(`^ {1,${indent}}`, 'gm'), '') + text.slice(end);
}

export function splitSection(blocks: readonly Block[], size: number): string[] {
  const pieces = blocks.flatMap((block, i) => piecesOf(block, blocks[i - 1], size));
  return Array.from(pack(pieces, size), (text) => outdent(text).trim()).filter((text) => !SAYS_NOTHING.test(text));
}
