// Finds the `meta` elements that may declare a page's encoding.

import { RAW_TEXT } from '../src/parse/html/layout';
import { traitsOf } from './names';
import { findRawTextEnd, skipDeclaration } from './skip';
import { BANG, byteAt, findByte, isLetter, LESS_THAN, openSource, QUESTION_MARK, SLASH, sourceEnd } from './source';
import { present, readTag, tagId } from './tag-reader';
import * as TAG from './tags';

/** The standard's prescan. Browsers also obey a later declaration while they are still in the head. */
const PRESCAN_BYTES = 1024;

let resumeAt = 0;
let inBody = false;

export function startPrescan(length: i32): void {
  openSource(length);
  resumeAt = 0;
  inBody = false;
}

/** Reads on to the next `meta` start tag, and gives its `present` bits, or -1 when there is none. */
export function nextMeta(): i32 {
  for (let at = findByte(LESS_THAN, resumeAt); at < sourceEnd; at = findByte(LESS_THAN, at)) {
    if (inBody && at > PRESCAN_BYTES) break;
    const next = byteAt(at + 1);
    const nameStart = next === SLASH ? at + 2 : at + 1;
    if (!isLetter(byteAt(nameStart))) {
      at = next === BANG || next === QUESTION_MARK || next === SLASH ? skipDeclaration(at) : at + 1;
      continue;
    }
    at = readTag(nameStart);
    if (at < 0) break;
    if (next === SLASH) continue;
    if (tagId === TAG.meta) {
      resumeAt = at;
      return present;
    }
    if (tagId === TAG.body) inBody = true;
    if (at > PRESCAN_BYTES && traitsOf(tagId) & RAW_TEXT) at = findRawTextEnd(tagId, at);
  }
  return -1;
}
