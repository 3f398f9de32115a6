import { decodeHTMLAttribute } from 'entities/decode';
import * as elements from './elements.ts';
import * as names from './name-table.ts';
import * as syntax from './syntax.ts';

// Private copies are faster: see syntax.ts.
const { INFORMATIVE, TRAITS } = elements;
const { EMPTY_NAME, extendName, MAX_NAME_IDS, nameId } = names;
const { EQUALS, endsName, findInView, GREATER_THAN, isSpace, SLASH } = syntax;

export const ATTRIBUTE = {
  charset: nameId('charset'),
  content: nameId('content'),
  href: nameId('href'),
  httpEquiv: nameId('http-equiv'),
  lang: nameId('lang'),
  name: nameId('name'),
  rel: nameId('rel'),
  src: nameId('src'),
  type: nameId('type'),
} as const;

const NEEDS_DECODING = /[&\r\0]/;

// Each known attribute has a bit in `present`, and the same place in the two arrays. Place 0 takes all the others.
const PLACES = new Uint8Array(MAX_NAME_IDS);
for (const [index, id] of Object.values(ATTRIBUTE).entries()) PLACES[id] = index + 1;
const valueStarts = new Int32Array(32);
const valueEnds = new Int32Array(32);

/** Reads one tag at a time as the HTML tokenizer does, and remembers where the latest one's attributes are. */
export class TagReader {
  id = 0;
  selfClosing = false;
  private readonly bytes: Buffer;
  private readonly view: DataView;
  private present = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = syntax.viewOf(bytes);
  }

  /** Reads the tag whose name begins at `start`. Gives the offset after it, or -1 if the input ends first. */
  read(start: number): number {
    const bytes = this.bytes;
    const end = bytes.length;
    let id = EMPTY_NAME;
    this.present = 0;
    this.selfClosing = false;
    for (let at = start; at < end; at++) {
      const byte = bytes[at] as number;
      if (endsName(byte)) {
        this.id = id;
        return byte === GREATER_THAN ? at + 1 : this.readAttributes(at, ((TRAITS[id] as number) & INFORMATIVE) !== 0);
      }
      id = extendName(id, byte);
    }
    return -1;
  }

  has(attribute: number): boolean {
    return (this.present & (1 << (PLACES[attribute] as number))) !== 0;
  }

  /** An attribute of an INFORMATIVE element, with its character references decoded. */
  get(attribute: number): string | null {
    if (!this.has(attribute)) return null;
    const place = PLACES[attribute] as number;
    const value = this.bytes.toString(undefined, valueStarts[place], valueEnds[place]);
    if (!NEEDS_DECODING.test(value)) return value;
    return decodeHTMLAttribute(value.replace(/\r\n?/g, '\n').replaceAll('\0', '\ufffd'));
  }

  private readAttributes(from: number, remember: boolean): number {
    const bytes = this.bytes;
    const end = bytes.length;
    let at = from;
    while (at < end) {
      let byte = bytes[at] as number;
      if (byte === GREATER_THAN) return at + 1;
      if (endsName(byte)) {
        at++;
        if (byte === SLASH && at < end && bytes[at] === GREATER_THAN) this.selfClosing = true;
        continue;
      }
      const nameStart = at;
      while (++at < end) {
        byte = bytes[at] as number;
        if (byte === EQUALS || endsName(byte)) break;
      }
      const nameEnd = at;
      while (isSpace(byte) && ++at < end) byte = bytes[at] as number;
      let valueStart = at;
      let valueEnd = at;
      if (byte === EQUALS) {
        do {
          if (++at >= end) return -1;
          byte = bytes[at] as number;
        } while (isSpace(byte));
        if (byte === 0x22 || byte === 0x27) {
          valueStart = ++at;
          at = findInView(this.view, byte, at, end);
          valueEnd = at++;
        } else {
          valueStart = at;
          while (byte !== GREATER_THAN && !isSpace(byte) && ++at < end) byte = bytes[at] as number;
          valueEnd = at;
        }
      }
      if (remember) this.remember(nameStart, nameEnd, valueStart, valueEnd);
    }
    return -1;
  }

  private remember(nameStart: number, nameEnd: number, valueStart: number, valueEnd: number): void {
    let id = EMPTY_NAME;
    for (let at = nameStart; at < nameEnd; at++) id = extendName(id, this.bytes[at] as number);
    // Of two attributes with one name, the first counts.
    if (this.has(id)) return;
    const place = PLACES[id] as number;
    this.present |= 1 << place;
    valueStarts[place] = valueStart;
    valueEnds[place] = valueEnd;
  }
}
