import { decodeReference, findReferenceEnd } from './character-references.ts';
import * as syntax from './syntax.ts';

// Private copies are faster: see syntax.ts.
const { isSpace, LESS_THAN, viewOf } = syntax;

/** A stretch of running text outside links and menus. */
export const PROSE = 0;
/** Link text, and lines too short to be sentences: labels, dates, table cells, the items of a plain-text menu. */
const FRAGMENTS = 1;
/** All that a `nav`, `header`, `footer` or the like holds. */
export const FURNITURE = 2;
export const KIND_BITS = 2;

const MIN_PROSE_BYTES = 40;
const SPACE = 0x20;
const NEWLINE = 0x0a;
const AMPERSAND = 0x26;
const shared = Buffer.allocUnsafeSlow(512 * 1024);

/**
 * A page's visible text as UTF-8: white space collapsed, a line for each block, and divided into runs by kind.
 * Ordinary pages share one buffer, so an instance is valid only until the next is made.
 */
export class PageText {
  readonly bytes: Buffer;
  length = 0;
  /** For each run in order, `end << KIND_BITS | kind`. */
  readonly runs: number[] = [];
  /** Whether line feeds in the source end lines. */
  keepsLines = false;
  private readonly view: DataView;
  private readonly source: Buffer;
  private readonly sourceView: DataView;
  private inLink = false;
  private runStart = 0;
  private menuDepth = 0;
  private runsBeforeMenu = 0;

  constructor(source: Buffer) {
    this.source = source;
    this.sourceView = viewOf(source);
    // The reference that grows most, `&nGt;`, turns five bytes into six.
    const capacity = source.length + (source.length >>> 2) + 8;
    this.bytes = capacity <= shared.length ? shared : Buffer.allocUnsafeSlow(capacity);
    this.view = viewOf(this.bytes);
  }

  /** Appends text up to the next `<`, or to `end`, and gives the offset where it stopped. */
  appendData(from: number, end: number): number {
    const source = this.source;
    let at = this.appendPlain(from, end);
    while (at < end) {
      const byte = source[at] as number;
      if (byte === LESS_THAN) break;
      if (byte === AMPERSAND) {
        const referenceEnd = findReferenceEnd(source, at);
        const decoded = decodeReference(source, at, referenceEnd);
        this.appendLiteral(decoded, 0, decoded.length);
        at = referenceEnd;
      } else {
        this.appendByte(byte);
        at++;
        // Indentation is most of the text of many pages.
        if (isSpace(byte)) while (at < end && (source[at] === SPACE || source[at] === 0x09)) at++;
      }
      at = this.appendPlain(at, end);
    }
    return at;
  }

  /** Appends text in which `<` and `&` mean nothing. */
  appendLiteral(source: Buffer, from: number, end: number): void {
    for (let at = from; at < end; at++) this.appendByte(source[at] as number);
  }

  appendByte(byte: number): void {
    if (byte > SPACE) this.bytes[this.length++] = byte;
    else if (byte === NEWLINE && this.keepsLines) this.endLine();
    else if (isSpace(byte) && this.lastByte() > SPACE) this.bytes[this.length++] = SPACE;
  }

  endBlock(): void {
    if (this.length === this.runStart && this.lastByte() === NEWLINE) return;
    this.endLine();
    this.endRun();
  }

  setInLink(inLink: boolean): void {
    this.endRun();
    this.inLink = inLink;
  }

  openMenu(): void {
    if (this.menuDepth++ === 0) this.runsBeforeMenu = this.runs.length;
  }

  /** Text becomes furniture only here, so a menu that is never closed does not swallow the page. */
  closeMenu(): void {
    if (this.menuDepth === 0 || --this.menuDepth > 0) return;
    this.runs.length = this.runsBeforeMenu;
    this.runs.push((this.length << KIND_BITS) | FURNITURE);
  }

  toString(): string {
    return this.bytes.toString('utf8', 0, Math.max(0, this.length - 1));
  }

  /** The hot loop: copies four bytes a step, up to `<`, `&`, a control character or a space that is not needed. */
  private appendPlain(from: number, end: number): number {
    const { sourceView, view } = this;
    const shift = this.length - from;
    // Each mask has the top bit set in the bytes that it means.
    let afterSpace = this.lastByte() > SPACE ? 0 : 0x80;
    let at = from;
    for (; at + 4 <= end; at += 4) {
      const word = sourceView.getInt32(at, true);
      view.setInt32(at + shift, word, true);
      const low = word & 0x7f7f7f7f;
      const ascii = ~word & 0x80808080;
      const spaces = ~((low ^ 0x20202020) + 0x7f7f7f7f) & ascii;
      const ordinary = ((low ^ 0x3c3c3c3c) + 0x7f7f7f7f) & ((low ^ 0x26262626) + 0x7f7f7f7f) & (low + 0x60606060);
      const stops = (~ordinary & ascii) | (spaces & ((spaces << 8) | afterSpace));
      if (stops !== 0) {
        at += (31 - Math.clz32(stops ^ (stops - 1))) >> 3;
        break;
      }
      afterSpace = spaces >>> 24;
    }
    this.length = at + shift;
    return at;
  }

  private lastByte(): number {
    return this.length === 0 ? NEWLINE : (this.bytes[this.length - 1] as number);
  }

  private endLine(): void {
    const last = this.lastByte();
    if (last === SPACE) this.bytes[this.length - 1] = NEWLINE;
    else if (last !== NEWLINE) this.bytes[this.length++] = NEWLINE;
  }

  private endRun(): void {
    const size = this.length - this.runStart;
    if (size === 0) return;
    this.runs.push((this.length << KIND_BITS) | (this.inLink || size < MIN_PROSE_BYTES ? FRAGMENTS : PROSE));
    this.runStart = this.length;
  }
}

/** The text of a plain-text body, which is all one run. */
export function plainText(bytes: Buffer): PageText {
  const text = new PageText(bytes);
  text.keepsLines = true;
  text.appendLiteral(bytes, 0, bytes.length);
  text.endBlock();
  return text;
}
