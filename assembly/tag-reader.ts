// Reads one tag at a time as the HTML tokenizer does, and remembers where the latest one's attributes are.

import { EMPTY_NAME, INFORMATIVE } from '../src/parse/html/layout';
import { setWord } from './memory';
import { extendName, slotOf, traitsOf } from './names';
import {
  byteAt,
  DASH,
  EQUALS,
  endsName,
  findByte,
  GREATER_THAN,
  isSpace,
  lanesOf,
  SLASH,
  sourceEnd,
  vectorAt,
} from './source';

/** For each slot, the start and the end of an attribute's value. */
export const VALUES = memory.data(32 * 8);

export let tagId = 0;
export let selfClosing = false;
/** A bit for each slot that the tag fills. Only INFORMATIVE elements have any. */
export let present = 0;

/** Reads the tag whose name begins at `start`. Gives the offset after it, or -1 if the source ends first. */
export function readTag(start: i32): i32 {
  const end = sourceEnd;
  let id = EMPTY_NAME;
  present = 0;
  selfClosing = false;
  for (let at = start; at < end; at++) {
    const byte = byteAt(at);
    if (endsName(byte)) {
      tagId = id;
      return byte === GREATER_THAN ? at + 1 : readAttributes(at, (traitsOf(id) & INFORMATIVE) !== 0);
    }
    id = extendName(id, byte);
  }
  return -1;
}

function readAttributes(from: i32, remembers: bool): i32 {
  const end = sourceEnd;
  let at = from;
  while (at < end) {
    const first = byteAt(at);
    if (first === GREATER_THAN) return at + 1;
    if (endsName(first)) {
      at++;
      if (first === SLASH && byteAt(at) === GREATER_THAN) selfClosing = true;
      continue;
    }
    const nameStart = at;
    at = findNameEnd(at + 1);
    const nameEnd = at;
    while (isSpace(byteAt(at))) at++;
    let valueStart = at;
    let valueEnd = at;
    if (byteAt(at) === EQUALS) {
      at++;
      while (isSpace(byteAt(at))) at++;
      const quote = byteAt(at);
      if (quote === 0x22 || quote === 0x27) {
        valueStart = at + 1;
        valueEnd = findByte(quote, valueStart);
        at = valueEnd + 1;
      } else {
        valueStart = at;
        while (at < end && byteAt(at) !== GREATER_THAN && !isSpace(byteAt(at))) at++;
        valueEnd = at;
      }
    }
    if (remembers) remember(nameStart, nameEnd, valueStart, valueEnd);
  }
  return -1;
}

function findNameEnd(from: i32): i32 {
  // Nearly every name is a few letters, so they are passed over in one step.
  const bytes = vectorAt(from);
  const mayEnd = v128.andnot(i8x16.le_u(bytes, i8x16.splat(i8(GREATER_THAN))), lanesOf(bytes, DASH));
  let at = from + ctz(i8x16.bitmask(mayEnd) | 0x10000);
  while (at < sourceEnd && byteAt(at) !== EQUALS && !endsName(byteAt(at))) at++;
  return at;
}

function remember(nameStart: i32, nameEnd: i32, valueStart: i32, valueEnd: i32): void {
  let id = EMPTY_NAME;
  for (let at = nameStart; at < nameEnd; at++) id = extendName(id, byteAt(at));
  const slot = slotOf(id);
  // Of two attributes with one name, the first counts.
  if (present & (1 << slot)) return;
  present |= 1 << slot;
  setWord(VALUES, slot * 2, valueStart);
  setWord(VALUES, slot * 2 + 1, valueEnd);
}
