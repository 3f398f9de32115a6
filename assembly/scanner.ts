// Reads UTF-8 markup in one pass, as the HTML tokenizer does with scripting disabled, and builds no tree.

import { BLOCK, INFORMATIVE, MENU, RAW_TEXT, STATEFUL } from '../src/parse/html/layout';
import * as foreign from './foreign-content';
import { isShadowRoot, takeElement, takeNoscriptText, takeScript, takeTitle } from './host';
import { traitsOf } from './names';
import * as text from './page-text';
import { findRawTextEnd, skipDeclaration } from './skip';
import {
  BANG,
  byteAt,
  findByte,
  GREATER_THAN,
  isLetter,
  LESS_THAN,
  openSource,
  QUESTION_MARK,
  SLASH,
  sourceEnd,
} from './source';
import { present, readTag, selfClosing, tagId } from './tag-reader';
import * as TAG from './tags';

const CDATA_OPEN = '<![CDATA[';
const CLOSING_BRACKET = 0x5d;

/** In XHTML, `<script/>` is a whole element. */
let isXml = false;
let hrefBit = 0;
/** Counts inert templates. A declarative shadow root is shown, so its content is read as the page's own. */
let templateDepth = 0;
let hidden = false;
let noscriptStart = -1;

/** Gives the length of the visible text. */
export function scanHtml(length: i32, xml: bool, hrefSlot: i32): i32 {
  openSource(length);
  text.startText();
  foreign.reset();
  isXml = xml;
  hrefBit = 1 << hrefSlot;
  templateDepth = 0;
  hidden = false;
  noscriptStart = -1;
  const needsAttention = RAW_TEXT | INFORMATIVE | MENU | STATEFUL;
  let at = 0;
  while (at < length) {
    if (byteAt(at) !== LESS_THAN) {
      at = hidden ? findByte(LESS_THAN, at) : text.appendData(at);
      if (at === length) break;
    }
    const isEndTag = byteAt(at + 1) === SLASH;
    const nameStart = at + 1 + i32(isEndTag);
    if (!isLetter(byteAt(nameStart))) {
      at = readNonTag(at);
      continue;
    }
    at = readTag(nameStart);
    if (at < 0) break;
    const traits = traitsOf(tagId);
    if (traits & BLOCK && !hidden) text.endBlock();
    if (traits & needsAttention || foreign.depth > 0) {
      if (isEndTag) close(tagId, traits);
      else at = open(tagId, traits, at);
      hidden = templateDepth > 0 || foreign.hidesText();
    }
  }
  text.endBlock();
  return text.textLength();
}

/** Gives the length of the text, which is all one run. */
export function scanPlainText(length: i32): i32 {
  text.startText();
  text.setKeepsLines(true);
  text.appendLiteral(0, length);
  text.endBlock();
  return text.textLength();
}

function open(id: i32, traits: i32, at: i32): i32 {
  const isForeign = foreign.open(id, selfClosing);
  const inDocument = templateDepth === 0;
  if (traits & INFORMATIVE && inDocument && (!isForeign || id === TAG.a)) {
    takeElement(id, present, noscriptStart >= 0, isForeign);
  }
  if (isForeign || (isXml && selfClosing)) return at;
  if (traits & RAW_TEXT) return readRawText(id, at);
  if (id === TAG.template) templateDepth += i32(!inDocument || !isShadowRoot(present));
  else if (!inDocument) return at;
  else if (id === TAG.a) text.setInLink((present & hrefBit) !== 0);
  else if (traits & MENU) text.openMenu();
  else if (id === TAG.pre) text.setKeepsLines(true);
  else if (id === TAG.noscript) noscriptStart = text.textLength();
  return at;
}

function close(id: i32, traits: i32): void {
  if (foreign.depth > 0) foreign.close(id);
  if (templateDepth > 0) {
    if (id === TAG.template) templateDepth--;
  } else if (id === TAG.a) text.setInLink(false);
  else if (traits & MENU) text.closeMenu();
  else if (id === TAG.pre) text.setKeepsLines(false);
  else if (id === TAG.noscript && noscriptStart >= 0) {
    takeNoscriptText(text.textLength() - noscriptStart);
    noscriptStart = -1;
  }
}

function readRawText(id: i32, start: i32): i32 {
  const end = findRawTextEnd(id, start);
  if (id === TAG.title && templateDepth === 0) takeTitle(start, end);
  if (id === TAG.script && templateDepth === 0) takeScript(start, end);
  if (!hidden && (id === TAG.xmp || id === TAG.plaintext)) text.appendLiteral(start, end);
  if (!hidden && id === TAG.textarea) {
    for (let at = text.appendData(start); at < end; at = text.appendData(at + 1)) text.appendByte(LESS_THAN);
  }
  if (!hidden && traitsOf(id) & BLOCK) text.endBlock();
  // The end tag is read here, so that it cannot close an SVG element of the same name.
  const after = readTag(end + 2);
  return after < 0 ? sourceEnd : after;
}

function readNonTag(start: i32): i32 {
  const next = byteAt(start + 1);
  if (next !== BANG && next !== QUESTION_MARK && (next !== SLASH || start + 2 === sourceEnd)) {
    if (!hidden) text.appendByte(LESS_THAN);
    return start + 1;
  }
  return foreign.isActive() && opensCdata(start) ? readCdata(start + CDATA_OPEN.length) : skipDeclaration(start);
}

function opensCdata(start: i32): bool {
  for (let at = 0; at < CDATA_OPEN.length; at++) if (byteAt(start + at) !== CDATA_OPEN.charCodeAt(at)) return false;
  return true;
}

function readCdata(start: i32): i32 {
  let end = findByte(CLOSING_BRACKET, start);
  while (end < sourceEnd && (byteAt(end + 1) !== CLOSING_BRACKET || byteAt(end + 2) !== GREATER_THAN)) {
    end = findByte(CLOSING_BRACKET, end + 1);
  }
  if (!hidden) text.appendLiteral(start, end);
  return end + 3;
}
