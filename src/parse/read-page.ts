import { isXhtml } from '../core/content-type.ts';
import { asUtf8, detectCharset } from './charset.ts';
import { type Fingerprint, fingerprintOf } from './fingerprint/fingerprint.ts';
import { forEachPiece } from './fingerprint/text-pieces.ts';
import { Metadata } from './html/metadata.ts';
import { addDirectives, ROBOTS_TOKEN, type RobotsDirectives } from './html/robots-rules.ts';
import { plainText, scanHtml } from './html/scanner.ts';

export interface ParsedDocument {
  /** The WHATWG name, in lower case. */
  charset: string;
  title: string | null;
  description: string | null;
  language: string | null;
  /** As written, like `base` and `links`: character references are decoded, but nothing is resolved. */
  canonical: string | null;
  base: string | null;
  noindex: boolean;
  nofollow: boolean;
  /** In document order, and at most MAX_LINKS_PER_PAGE. */
  links: string[];
  /** Whether links past that limit were left out. */
  hasMoreLinks: boolean;
  /** Names and values in turn, from `meta` and `link` elements that have a `property` or an `itemprop`. */
  properties: string[];
  /** The UTF-8 of each block of JSON-LD. */
  jsonLd: Buffer[];
  /** The page is an empty shell that JavaScript would fill. */
  needsScript: boolean;
  fingerprint: Fingerprint;
  /** Goes through the text's lines and link texts. Valid until `fingerprint.steadyShingles` is called or the next page is read. */
  pieces(each: (hash: number, words: number) => void): void;
}

const AGENT_PREFIX = /^\s*([\w*./-]+)\s*:/;
const TAKES_A_VALUE = /^(?:max-|unavailable[_-]after$)/;

/** Everything that the crawl needs from a body. No bytes make it throw, and its time is linear in theirs. */
export function readPage(body: Buffer, kind: 'html' | 'text', contentTypeHeader: string | null): ParsedDocument {
  const charset = detectCharset(body, kind, contentTypeHeader);
  const bytes = asUtf8(body, charset);
  const metadata = new Metadata();
  const text = kind === 'html' ? scanHtml(bytes, isXhtml(contentTypeHeader), metadata) : plainText(bytes);
  const { title, description, language, canonical, base, noindex, nofollow, links, properties, jsonLd } = metadata;
  const needsScript = metadata.isEmptyShell(text);
  const fingerprint = fingerprintOf(text, metadata);
  const pieces: ParsedDocument['pieces'] = (each) => forEachPiece(text, each);
  return {
    charset,
    title,
    description,
    language,
    canonical,
    base,
    noindex,
    nofollow,
    links,
    hasMoreLinks: metadata.hasMoreLinks,
    properties,
    jsonLd,
    needsScript,
    fingerprint,
    pieces,
  };
}

/** What X-Robots-Tag headers forbid us. An agent's name scopes the rest of the header value that it is in. */
export function robotsDirectives(xRobotsTagValues: string[]): RobotsDirectives {
  const directives = { noindex: false, nofollow: false };
  for (const value of xRobotsTagValues) {
    let applies = true;
    for (const item of value.toLowerCase().split(',')) {
      const [prefix = '', name] = AGENT_PREFIX.exec(item) ?? [];
      const namesAgent = name !== undefined && !TAKES_A_VALUE.test(name);
      if (namesAgent) applies = name.split('/')[0] === ROBOTS_TOKEN || name === '*' || name === 'robots';
      if (applies) addDirectives(directives, namesAgent ? item.slice(prefix.length) : item);
    }
  }
  return directives;
}
