import { EMPTY_NAME } from '../src/parse/html/layout';
import { extendName } from './names';
import { BANG, byteAt, DASH, endsName, findByte, GREATER_THAN, LESS_THAN, SLASH, sourceEnd } from './source';
import * as TAG from './tags';

/** The offset after the comment, doctype or other non-tag that opens with the `<` at `start`. */
export function skipDeclaration(start: i32): i32 {
  let at = findByte(GREATER_THAN, start + 2);
  if (!opensComment(start)) return at + 1;
  for (; at < sourceEnd; at = findByte(GREATER_THAN, at + 1)) {
    if (followsDashes(at)) break;
    if (byteAt(at - 1) === BANG && at >= start + 7 && followsDashes(at - 1)) break;
  }
  return at + 1;
}

/** The offset of the end tag that closes the RAW_TEXT element `id`, or the end of the source. */
export function findRawTextEnd(id: i32, from: i32): i32 {
  if (id === TAG.plaintext) return sourceEnd;
  for (let at = findByte(LESS_THAN, from); at < sourceEnd; at = findByte(LESS_THAN, at + 1)) {
    if (closes(at, id)) return at;
    if (id === TAG.script && opensComment(at)) at = findEscapeEnd(at + 4) - 1;
  }
  return sourceEnd;
}

/** Between `<!--` and `-->` a script may hold whole script elements, whose end tags are not its own. */
function findEscapeEnd(from: i32): i32 {
  let nested = false;
  for (let at = from; at < sourceEnd; at++) {
    if (byteAt(at) === GREATER_THAN && followsDashes(at)) return at;
    if (byteAt(at) !== LESS_THAN) continue;
    if (closes(at, TAG.script)) {
      if (!nested) return at;
      nested = false;
    } else if (hasName(at + 1, TAG.script)) nested = true;
  }
  return sourceEnd;
}

function opensComment(at: i32): bool {
  return byteAt(at + 1) === BANG && byteAt(at + 2) === DASH && byteAt(at + 3) === DASH;
}

function followsDashes(at: i32): bool {
  return byteAt(at - 1) === DASH && byteAt(at - 2) === DASH;
}

function closes(at: i32, id: i32): bool {
  return byteAt(at + 1) === SLASH && hasName(at + 2, id);
}

function hasName(from: i32, wanted: i32): bool {
  for (let at = from, id = EMPTY_NAME; id !== 0 && at < sourceEnd; at++) {
    if (endsName(byteAt(at))) return id === wanted;
    id = extendName(id, byteAt(at));
  }
  return false;
}
