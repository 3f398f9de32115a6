// Splits HTML into tags and text. Most of a page is scripts, styles and attribute values, and a native search for the
// end of each takes a fraction of the time that a state machine needs to step through them.
import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { AttributeList, type Attributes, NO_ATTRIBUTES } from './attributes.ts';

export interface TokenVisitor {
  start(name: string, attributes: Attributes, selfClosing: boolean): void;
  end(name: string): void;
  text(text: string): void;
  /** Called for each attribute of a tag past `MAX_ATTRIBUTES`. */
  onTooManyAttributes(): void;
}

export const MAX_ATTRIBUTES = 256;

/** These hold no tags, and end only at their own end tag. */
const RAW_TEXT_ENDS = new Map(
  ['script', 'style', 'xmp', 'title', 'textarea'].map((name) => [name, new RegExp(`</${name}[\\t\\n\\f\\r />]`, 'gi')]),
);
const COMMENT_END = /--!?>/g;

const BANG = 33;
const QUOTE = 34;
const APOSTROPHE = 39;
const SLASH = 47;
const EQUALS = 61;
const GREATER = 62;
const QUESTION = 63;

const isSpace = (code: number): boolean =>
  code <= 32 && (code === 32 || code === 10 || code === 9 || code === 13 || code === 12);
const isLetter = (code: number): boolean => (code | 32) >= 97 && (code | 32) <= 122;

/** Recent names by their hash. One shared string for a name is faster to compare and look up than a new one each time. */
const NAMES: string[] = new Array(4096).fill('');
const MAX_SHARED_NAME = 40;
/** A property's key is the engine's own copy of that text, which keeps no page in memory. */
const shared = (name: string): string => Object.keys({ [name]: true })[0] as string;

class Tokenizer {
  private readonly html: string;
  private readonly visitor: TokenVisitor;
  /** The names and values of the current tag's attributes, and after them those of earlier tags. */
  private readonly items: string[] = [];
  private at = 0;

  constructor(html: string, visitor: TokenVisitor) {
    this.html = html;
    this.visitor = visitor;
  }

  run(): void {
    const { html } = this;
    for (let open = html.indexOf('<'); open >= 0; open = html.indexOf('<', Math.max(this.at, open + 1))) {
      const code = this.codeAt(open + 1);
      if (!isLetter(code) && code !== SLASH && code !== BANG && code !== QUESTION) continue;
      this.textUntil(open, true);
      if (isLetter(code)) this.startTag(open + 1);
      else if (code === SLASH && isLetter(this.codeAt(open + 2))) this.endTag(open + 2);
      else if (html.startsWith('!--', open + 1)) this.at = this.after('>', this.search(COMMENT_END, open + 2));
      // A doctype, `<?xml` and `<![CDATA[` are all read as comments that end at the next `>`.
      else this.at = this.after('>', open);
    }
    this.textUntil(html.length, true);
  }

  /** Gives -1 at the end, since one read past it would slow all later reads. */
  private codeAt(at: number): number {
    return at < this.html.length ? this.html.charCodeAt(at) : -1;
  }

  private search(pattern: RegExp, from: number): number {
    pattern.lastIndex = from;
    return pattern.exec(this.html)?.index ?? this.html.length;
  }

  private after(character: string, from: number): number {
    return this.html.indexOf(character, from) + 1 || this.html.length;
  }

  private skipSpaces(): number {
    let code = this.codeAt(this.at);
    while (isSpace(code)) code = this.codeAt(++this.at);
    return code;
  }

  private textUntil(end: number, hasReferences: boolean): void {
    if (end <= this.at) return;
    const text = this.html.slice(this.at, end);
    this.at = end;
    this.visitor.text(hasReferences && text.includes('&') ? decodeHTML(text) : text);
  }

  /** Reads a name in lower case. Its first character can be any, and `alsoEndsAt` is one more that ends it. */
  private name(start: number, alsoEndsAt: number): string {
    const { html } = this;
    let hash = html.charCodeAt(start);
    let end = start + 1;
    for (; end < html.length; end++) {
      const code = html.charCodeAt(end);
      if (code <= GREATER && (code === GREATER || code === SLASH || code === alsoEndsAt || isSpace(code))) break;
      hash = (Math.imul(hash, 31) + code) | 0;
    }
    this.at = end;
    const slot = (hash ^ (hash >> 12)) & (NAMES.length - 1);
    const known = NAMES[slot] as string;
    let same = 0;
    if (known.length === end - start) {
      while (same < known.length && known.charCodeAt(same) === html.charCodeAt(start + same)) same++;
    }
    if (same === end - start) return known;
    const name = html.slice(start, end).toLowerCase();
    if (name.length > MAX_SHARED_NAME) return name;
    if (name !== known) NAMES[slot] = shared(name);
    return NAMES[slot] as string;
  }

  /** Reads what follows the name of an attribute. */
  private value(): string {
    if (this.skipSpaces() !== EQUALS) return '';
    this.at++;
    let code = this.skipSpaces();
    const start = this.at;
    if (code === QUOTE || code === APOSTROPHE) {
      this.at = this.after(code === QUOTE ? '"' : "'", start + 1);
      return this.html.slice(start + 1, this.at - 1);
    }
    while (code >= 0 && code !== GREATER && !isSpace(code)) code = this.codeAt(++this.at);
    return this.html.slice(start, this.at);
  }

  private startTag(start: number): void {
    const name = this.name(start, GREATER);
    const { items } = this;
    let count = 0;
    let selfClosing = false;
    for (let code = this.skipSpaces(); code !== GREATER; code = this.skipSpaces()) {
      // A tag that the page ends in is no tag.
      if (code < 0) return;
      selfClosing = code === SLASH;
      if (selfClosing) {
        this.at++;
        continue;
      }
      const attribute = this.name(this.at, EQUALS);
      const value = this.value();
      if (count === 2 * MAX_ATTRIBUTES) {
        this.visitor.onTooManyAttributes();
        continue;
      }
      let earlier = 0;
      while (earlier < count && items[earlier] !== attribute) earlier += 2;
      if (earlier < count) continue;
      items[count++] = attribute;
      items[count++] = value.includes('&') ? decodeHTMLAttribute(value) : value;
    }
    this.at++;
    this.visitor.start(name, count > 0 ? new AttributeList(items.slice(0, count)) : NO_ATTRIBUTES, selfClosing);
    // XHTML and SVG write an empty script or title as one tag, which must not take the rest of the page as its text.
    const rawTextEnd = selfClosing ? undefined : RAW_TEXT_ENDS.get(name);
    if (rawTextEnd) this.textUntil(this.search(rawTextEnd, this.at), name === 'title' || name === 'textarea');
  }

  private endTag(start: number): void {
    const name = this.name(start, GREATER);
    this.at = this.codeAt(this.at) === GREATER ? this.at + 1 : this.after('>', this.at);
    this.visitor.end(name);
  }
}

/** Takes time linear in the length of the page. Names come in lower case, and character references are decoded. */
export function tokenize(html: string, visitor: TokenVisitor): void {
  new Tokenizer(html, visitor).run();
}
