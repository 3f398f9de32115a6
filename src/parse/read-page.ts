import { isXhtml } from '../core/content-type.ts';
import { asUtf8, detectCharset } from './charset.ts';
import { type Fingerprint, fingerprintOf } from './fingerprint/fingerprint.ts';
import { forEachPiece } from './fingerprint/text-pieces.ts';
import { type Metadata, MetadataReader } from './html/metadata.ts';
import { plainText, scanHtml } from './html/scanner.ts';

export interface ReadProblem {
  reason: 'encrypted' | 'scanned' | 'no-text' | 'damaged' | 'too-complex';
  /** A clause, such as "this PDF is encrypted". */
  detail: string;
}

export interface ParsedDocument extends Metadata {
  /** The WHATWG name, in lower case. */
  charset: string;
  /** The page is an empty shell that JavaScript would fill. */
  needsScript: boolean;
  fingerprint: Fingerprint;
  /** Why some or all of its text could not be read. */
  problem?: ReadProblem | null;
  /** Goes through the text's lines and link texts. Valid until `fingerprint.steadyShingles` is called or the next page is read. */
  pieces(each: (hash: number, words: number) => void): void;
}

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
