import * as elements from './elements.ts';
import { ForeignContent } from './foreign-content.ts';
import type { Metadata } from './metadata.ts';
import { PageText } from './page-text.ts';
import { findByte, findRawTextEnd, skipDeclaration } from './skip.ts';
import * as syntax from './syntax.ts';
import { ATTRIBUTE, TagReader } from './tag-reader.ts';

// Private copies are faster: see syntax.ts.
const { BLOCK, INFORMATIVE, MENU, RAW_TEXT, STATEFUL, TAG, TRAITS } = elements;
const { BANG, byteAt, isLetter, LESS_THAN, QUESTION_MARK, SLASH } = syntax;

const NEEDS_ATTENTION = RAW_TEXT | INFORMATIVE | MENU | STATEFUL;
const CDATA_OPEN = '<![CDATA[';
const CDATA_CLOSE = ']]>';

/**
 * Reads UTF-8 markup in one pass, as the HTML tokenizer does with scripting disabled, and builds no tree.
 * Gives the visible text, and tells `metadata` of the elements that describe the page.
 */
export function scanHtml(bytes: Buffer, servedAsXml: boolean, metadata: Metadata | null): PageText {
  return new Scanner(bytes, servedAsXml || bytes.toString('latin1', 0, 5) === '<?xml', metadata).scan();
}

class Scanner {
  private readonly bytes: Buffer;
  /** In XHTML, `<script/>` is a whole element. */
  private readonly isXml: boolean;
  private readonly metadata: Metadata | null;
  private readonly tag: TagReader;
  private readonly text: PageText;
  private readonly foreign = new ForeignContent();
  private templateDepth = 0;
  private hidden = false;
  private noscriptStart = -1;

  constructor(bytes: Buffer, isXml: boolean, metadata: Metadata | null) {
    this.bytes = bytes;
    this.isXml = isXml;
    this.metadata = metadata;
    this.tag = new TagReader(bytes);
    this.text = new PageText(bytes);
  }

  scan(): PageText {
    const { bytes, tag, text, foreign } = this;
    const end = bytes.length;
    let at = 0;
    while (at < end) {
      if (bytes[at] !== LESS_THAN) {
        at = this.hidden ? findByte(bytes, LESS_THAN, at) : text.appendData(at, end);
        if (at === end) break;
      }
      const isEndTag = byteAt(bytes, at + 1) === SLASH;
      const nameStart = isEndTag ? at + 2 : at + 1;
      if (!isLetter(byteAt(bytes, nameStart))) {
        at = this.readNonTag(at);
        continue;
      }
      at = tag.read(nameStart);
      if (at < 0) break;
      const traits = TRAITS[tag.id] as number;
      if (traits & BLOCK && !this.hidden) text.endBlock();
      if (traits & NEEDS_ATTENTION || foreign.depth > 0) {
        if (isEndTag) this.close(tag.id, traits);
        else at = this.open(tag.id, traits, at);
        this.hidden = this.templateDepth > 0 || foreign.hidesText;
      }
    }
    text.endBlock();
    return text;
  }

  private open(id: number, traits: number, at: number): number {
    const { tag, text } = this;
    const isForeign = this.foreign.open(id, tag.selfClosing);
    const inDocument = this.templateDepth === 0;
    if (traits & INFORMATIVE && inDocument && (!isForeign || id === TAG.a)) {
      this.metadata?.takeElement(tag, this.noscriptStart >= 0);
    }
    if (isForeign || (this.isXml && tag.selfClosing)) return at;
    if (traits & RAW_TEXT) return this.readRawText(id, at);
    if (id === TAG.template) this.templateDepth++;
    else if (!inDocument) return at;
    else if (id === TAG.a) text.setInLink(tag.has(ATTRIBUTE.href));
    else if (traits & MENU) text.openMenu();
    else if (id === TAG.pre) text.keepsLines = true;
    else if (id === TAG.noscript) this.noscriptStart = text.length;
    return at;
  }

  private close(id: number, traits: number): void {
    const text = this.text;
    if (this.foreign.depth > 0) this.foreign.close(id);
    if (this.templateDepth > 0) {
      if (id === TAG.template) this.templateDepth--;
    } else if (id === TAG.a) text.setInLink(false);
    else if (traits & MENU) text.closeMenu();
    else if (id === TAG.pre) text.keepsLines = false;
    else if (id === TAG.noscript && this.noscriptStart >= 0) {
      this.metadata?.takeNoscriptText(text.length - this.noscriptStart);
      this.noscriptStart = -1;
    }
  }

  private readRawText(id: number, start: number): number {
    const { bytes, text } = this;
    const end = findRawTextEnd(bytes, id, start);
    if (id === TAG.title && this.templateDepth === 0) this.metadata?.takeTitle(bytes, start, end);
    if (!this.hidden && (id === TAG.xmp || id === TAG.plaintext)) text.appendLiteral(bytes, start, end);
    if (!this.hidden && id === TAG.textarea) {
      for (let at = text.appendData(start, end); at < end; at = text.appendData(at + 1, end)) {
        text.appendByte(LESS_THAN);
      }
    }
    if (!this.hidden && (TRAITS[id] as number) & BLOCK) text.endBlock();
    // The end tag is read here, so that it cannot close an SVG element of the same name.
    const after = this.tag.read(end + 2);
    return after < 0 ? bytes.length : after;
  }

  private readNonTag(start: number): number {
    const bytes = this.bytes;
    const next = byteAt(bytes, start + 1);
    if (next !== BANG && next !== QUESTION_MARK && (next !== SLASH || start + 2 === bytes.length)) {
      if (!this.hidden) this.text.appendByte(LESS_THAN);
      return start + 1;
    }
    const contentStart = start + CDATA_OPEN.length;
    if (!this.foreign.active || bytes.toString('latin1', start, contentStart) !== CDATA_OPEN) {
      return skipDeclaration(bytes, start);
    }
    const found = bytes.indexOf(CDATA_CLOSE, contentStart, 'latin1');
    const end = found < 0 ? bytes.length : found;
    if (!this.hidden) this.text.appendLiteral(bytes, contentStart, end);
    return end + CDATA_CLOSE.length;
  }
}
