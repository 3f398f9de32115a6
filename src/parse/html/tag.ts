import { decodeHTMLAttribute } from 'entities/decode';
import { MAX_NAME_IDS } from './layout.ts';
import { nameId } from './name-table.ts';

/** The slot of each known attribute, by the id of its name. Slot 0 takes all the others. */
export const SLOTS = new Uint8Array(MAX_NAME_IDS);
let slots = 0;

function slotFor(name: string): number {
  SLOTS[nameId(name)] = ++slots;
  return slots;
}

export const ATTRIBUTE = {
  charset: slotFor('charset'),
  content: slotFor('content'),
  href: slotFor('href'),
  httpEquiv: slotFor('http-equiv'),
  itemprop: slotFor('itemprop'),
  lang: slotFor('lang'),
  name: slotFor('name'),
  property: slotFor('property'),
  rel: slotFor('rel'),
  shadowRootMode: slotFor('shadowrootmode'),
  src: slotFor('src'),
  type: slotFor('type'),
  xlinkHref: slotFor('xlink:href'),
} as const;

const NEEDS_DECODING = /[&\r\0]/;

/** The start tag that the scan has just read. */
export class Tag {
  id = 0;
  /** A bit for each slot that the tag fills. */
  present = 0;
  /** Whether it is an element of SVG or MathML. */
  isForeign = false;
  private readonly source: Buffer;
  /** For each slot, the start and the end of a value in `source`. */
  private readonly values: Int32Array;

  constructor(source: Buffer, values: Int32Array) {
    this.source = source;
    this.values = values;
  }

  /** An attribute, with its character references decoded. */
  get(slot: number): string | null {
    if ((this.present & (1 << slot)) === 0) return null;
    const value = this.source.toString(undefined, this.values[slot * 2], this.values[slot * 2 + 1]);
    if (!NEEDS_DECODING.test(value)) return value;
    return decodeHTMLAttribute(value.replace(/\r\n?/g, '\n').replaceAll('\0', '\ufffd'));
  }
}
