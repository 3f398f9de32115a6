import { decodeHTMLAttribute } from 'entities/decode';
import { MAX_NAME_IDS } from './layout.ts';
import { nameId } from './name-table.ts';

/** The place of each known attribute, by the id of its name. Place 0 takes all the others. */
export const PLACES = new Uint8Array(MAX_NAME_IDS);
let places = 0;

function placeFor(name: string): number {
  PLACES[nameId(name)] = ++places;
  return places;
}

export const ATTRIBUTE = {
  charset: placeFor('charset'),
  content: placeFor('content'),
  href: placeFor('href'),
  httpEquiv: placeFor('http-equiv'),
  itemprop: placeFor('itemprop'),
  lang: placeFor('lang'),
  name: placeFor('name'),
  property: placeFor('property'),
  rel: placeFor('rel'),
  shadowRootMode: placeFor('shadowrootmode'),
  src: placeFor('src'),
  type: placeFor('type'),
  xlinkHref: placeFor('xlink:href'),
} as const;

const NEEDS_DECODING = /[&\r\0]/;

/** The start tag that the scan has just read. */
export class Tag {
  id = 0;
  /** A bit for each place that the tag fills. */
  present = 0;
  /** Whether it is an element of SVG or MathML. */
  isForeign = false;
  private readonly source: Buffer;
  /** For each place, the start and the end of a value in `source`. */
  private readonly values: Int32Array;

  constructor(source: Buffer, values: Int32Array) {
    this.source = source;
    this.values = values;
  }

  /** An attribute, with its character references decoded. */
  get(place: number): string | null {
    if ((this.present & (1 << place)) === 0) return null;
    const value = this.source.toString(undefined, this.values[place * 2], this.values[place * 2 + 1]);
    if (!NEEDS_DECODING.test(value)) return value;
    return decodeHTMLAttribute(value.replace(/\r\n?/g, '\n').replaceAll('\0', '\ufffd'));
  }
}
