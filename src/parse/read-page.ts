import { isXhtml } from '../core/content-type.ts';
import { asUtf8, detectCharset } from './charset.ts';
import { type Fingerprint, fingerprintOf } from './fingerprint/fingerprint.ts';
import { forEachPiece } from './fingerprint/text-pieces.ts';
import { type Metadata, MetadataReader } from './html/metadata.ts';
import { addDirectives, ROBOTS_TOKEN, type RobotsDirectives } from './html/robots-rules.ts';
import { plainText, scanHtml } from './html/scanner.ts';

export interface ParsedDocument extends Metadata {
  /** The WHATWG name, in lower case. */
  charset: string;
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
  const reader = new MetadataReader();
  const text = kind === 'html' ? scanHtml(bytes, isXhtml(contentTypeHeader), reader) : plainText(bytes);
  const needsScript = reader.isEmptyShell(text, bytes);
  const fingerprint = fingerprintOf(text, reader.found);
  const pieces: ParsedDocument['pieces'] = (each) => forEachPiece(text, each);
  return Object.assign(reader.found, { charset, needsScript, fingerprint, pieces });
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
