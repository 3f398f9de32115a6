import { TAG } from './elements.ts';
import { EMPTY_NAME, extendName } from './name-table.ts';
import * as syntax from './syntax.ts';

// Private copies are faster: see syntax.ts.
const { BANG, byteAt, DASH, endsName, findInView, GREATER_THAN, LESS_THAN, SLASH } = syntax;

/** The offset of the next `byte`, or the end of the input. */
export function findByte(bytes: Buffer, byte: number, from: number): number {
  // A native search costs as much as looking at a few dozen bytes, so it is kept for long stretches.
  const near = Math.min(from + 24, bytes.length);
  for (let at = from; at < near; at++) if (bytes[at] === byte) return at;
  const found = bytes.indexOf(byte, near);
  return found < 0 ? bytes.length : found;
}

/** The offset after the comment, doctype or other non-tag that opens with the `<` at `start`. */
export function skipDeclaration(bytes: Buffer, start: number): number {
  let at = findByte(bytes, GREATER_THAN, start + 2);
  if (!opensComment(bytes, start)) return at + 1;
  for (; at < bytes.length; at = findByte(bytes, GREATER_THAN, at + 1)) {
    if (followsDashes(bytes, at)) break;
    if (bytes[at - 1] === BANG && at >= start + 7 && followsDashes(bytes, at - 1)) break;
  }
  return at + 1;
}

/** The offset of the end tag that closes the RAW_TEXT element `id`, or the end of the input. */
export function findRawTextEnd(bytes: Buffer, id: number, from: number): number {
  if (id === TAG.plaintext) return bytes.length;
  const end = bytes.length;
  const view = syntax.viewOf(bytes);
  for (let at = findByte(bytes, LESS_THAN, from); at < end; at = findAgain(bytes, view, at + 1)) {
    if (closes(bytes, at, id)) return at;
    if (id === TAG.script && opensComment(bytes, at)) at = findEscapeEnd(bytes, at + 4) - 1;
  }
  return bytes.length;
}

/** A script with one `<` often has many, close together. */
function findAgain(bytes: Buffer, view: DataView, from: number): number {
  const near = Math.min(from + 128, bytes.length);
  const found = findInView(view, LESS_THAN, from, near);
  return found < near ? found : findByte(bytes, LESS_THAN, near);
}

/** Between `<!--` and `-->` a script may hold whole script elements, whose end tags are not its own. */
function findEscapeEnd(bytes: Buffer, from: number): number {
  let nested = false;
  for (let at = from; at < bytes.length; at++) {
    if (bytes[at] === GREATER_THAN && followsDashes(bytes, at)) return at;
    if (bytes[at] !== LESS_THAN) continue;
    if (closes(bytes, at, TAG.script)) {
      if (!nested) return at;
      nested = false;
    } else if (hasName(bytes, at + 1, TAG.script)) nested = true;
  }
  return bytes.length;
}

function opensComment(bytes: Buffer, at: number): boolean {
  return byteAt(bytes, at + 1) === BANG && byteAt(bytes, at + 2) === DASH && byteAt(bytes, at + 3) === DASH;
}

function followsDashes(bytes: Buffer, at: number): boolean {
  return bytes[at - 1] === DASH && bytes[at - 2] === DASH;
}

function closes(bytes: Buffer, at: number, id: number): boolean {
  return byteAt(bytes, at + 1) === SLASH && hasName(bytes, at + 2, id);
}

function hasName(bytes: Buffer, from: number, wanted: number): boolean {
  for (let at = from, id = EMPTY_NAME; id !== 0 && at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (endsName(byte)) return id === wanted;
    id = extendName(id, byte);
  }
  return false;
}
