// A page's visible text as UTF-8: white space collapsed, a line for each block, and divided into runs by kind.
import { BOILERPLATE, FRAGMENTS, KIND_BITS, PROSE } from '../src/parse/html/layout';
import { decodeReference } from './host';
import { runsAt, SOURCE, setWord, textAt } from './memory';
import { AMPERSAND, byteAt, isLetter, isSpace, LESS_THAN, lanesOf, NEWLINE, SPACE, vectorAt } from './source';

const MIN_PROSE_BYTES: usize = 40;
const CARRIAGE_RETURN = 0x0d;
const HASH = 0x23;
const SEMICOLON = 0x3b;

export let runCount = 0;
/** A hash of the white space in preformatted text, and of where it stood. The text itself has it collapsed. */
export let spacingHash: u32 = 0;
let textEnd: usize = 0;
let runStart: usize = 0;
let keepsLines = false;
let inLink = false;
let menuDepth = 0;
let runsBeforeMenu = 0;

export function startText(): void {
  // So that there is always a last byte.
  store<u8>(textAt - 1, NEWLINE);
  textEnd = textAt;
  runStart = textAt;
  runCount = 0;
  spacingHash = 0;
  keepsLines = false;
  inLink = false;
  menuDepth = 0;
}

export function textLength(): i32 {
  return i32(textEnd - textAt);
}

/** Whether line feeds in the source end lines. */
export function setKeepsLines(keeps: bool): void {
  keepsLines = keeps;
}

/** Appends text up to the next `<` or the end of the source, and gives the offset where it stopped. */
export function appendData(from: i32): i32 {
  let at = appendPlain(from);
  for (let byte = byteAt(at); byte !== LESS_THAN; byte = byteAt(at)) {
    if (byte === AMPERSAND) at = appendReference(at);
    else if (keepsLines) {
      if (byte !== CARRIAGE_RETURN || byteAt(at + 1) !== NEWLINE) appendByte(byte);
      at++;
    } else {
      appendByte(byte);
      at = isSpace(byte) ? skipIndentation(at + 1) : at + 1;
    }
    if (byteAt(at) !== LESS_THAN) at = appendPlain(at);
  }
  return at;
}

/** Appends a part of the source in which `<` and `&` mean nothing. */
export function appendLiteral(from: i32, end: i32): void {
  appendBytes(SOURCE + from, SOURCE + end);
}

export function appendByte(byte: i32): void {
  if (byte > SPACE) store<u8>(textEnd++, byte);
  else if (isSpace(byte)) appendSpace(byte);
}

function appendSpace(byte: i32): void {
  const followsWord = lastByte() > SPACE;
  if (keepsLines && (byte !== SPACE || !followsWord)) {
    spacingHash = (rotl<u32>(spacingHash, 13) ^ u32((textLength() << 6) | byte)) * 0x9e3779b1;
  }
  if (byte === NEWLINE && keepsLines) endLine();
  else if (followsWord) store<u8>(textEnd++, SPACE);
}

export function endBlock(): void {
  if (textEnd === runStart && lastByte() === NEWLINE) return;
  endLine();
  endRun();
}

export function setInLink(isInLink: bool): void {
  endRun();
  inLink = isInLink;
}

export function openMenu(): void {
  if (menuDepth++ === 0) runsBeforeMenu = runCount;
}

/** Text becomes boilerplate only here, so a menu that is never closed does not swallow the page. */
export function closeMenu(): void {
  if (menuDepth === 0 || --menuDepth > 0) return;
  runCount = runsBeforeMenu;
  addRun(BOILERPLATE);
}

/** The hot loop: copies up to `<`, `&`, a control character or a space that is not needed. */
function appendPlain(from: i32): i32 {
  let at = from;
  let to = textEnd;
  let afterSpace = i32(lastByte() <= SPACE);
  while (true) {
    const bytes = vectorAt(at);
    v128.store(to, bytes);
    const spaces = i8x16.bitmask(lanesOf(bytes, SPACE));
    const markup = v128.or(lanesOf(bytes, LESS_THAN), lanesOf(bytes, AMPERSAND));
    const controls = i8x16.le_u(bytes, i8x16.splat(i8(SPACE - 1)));
    const stops = i8x16.bitmask(v128.or(markup, controls)) | (spaces & ((spaces << 1) | afterSpace));
    if (stops !== 0) {
      textEnd = to + ctz(stops);
      return at + ctz(stops);
    }
    afterSpace = spaces >>> 15;
    at += 16;
    to += 16;
  }
}

/** Indentation is most of the text of many pages. */
function skipIndentation(from: i32): i32 {
  let at = from;
  let blanks = 16;
  while (blanks === 16) {
    const bytes = vectorAt(at);
    blanks = ctz(~i8x16.bitmask(v128.or(lanesOf(bytes, SPACE), lanesOf(bytes, 0x09))));
    at += blanks;
  }
  return at;
}

function appendReference(start: i32): i32 {
  let end = byteAt(start + 1) === HASH ? start + 2 : start + 1;
  while (isLetter(byteAt(end)) || u32(byteAt(end) - 0x30) < 10) end++;
  if (byteAt(end) === SEMICOLON) end++;
  // Decoded in place: collapsing white space never writes ahead of what it has read.
  const decoded = textEnd;
  appendBytes(decoded, decoded + decodeReference(start, end, decoded));
  return end;
}

function appendBytes(from: usize, end: usize): void {
  for (let at = from; at < end; at++) appendByte(load<u8>(at));
}

function lastByte(): i32 {
  return load<u8>(textEnd - 1);
}

function endLine(): void {
  const last = lastByte();
  if (last === SPACE) store<u8>(textEnd - 1, NEWLINE);
  else if (last !== NEWLINE) store<u8>(textEnd++, NEWLINE);
}

function endRun(): void {
  if (textEnd === runStart) return;
  addRun(inLink || textEnd - runStart < MIN_PROSE_BYTES ? FRAGMENTS : PROSE);
  runStart = textEnd;
}

function addRun(kind: i32): void {
  setWord(runsAt, runCount++, (textLength() << KIND_BITS) | kind);
}
