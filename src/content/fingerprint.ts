import { createHash } from 'node:crypto';
import type { Metadata } from './html/metadata.ts';
import type { PageText } from './html/page-text.ts';
import { type NearPrint, nearPrintOf } from './near-duplicate.ts';
import { steadyShingles } from './steady-text.ts';

export interface Fingerprint {
  /** 128 bits that change with the title, description, visible text, links or their base, and with nothing else. */
  textHash: string;
  /** A hash of every three visible words in a row. Valid only until the next page is read. */
  shingles: Uint32Array;
  /** `shingles` without dates, times, tokens and echoes of `path`. Call it once, before the next page is read. */
  steadyShingles(path: string): Uint32Array;
  /** Null for a page with too little prose to compare. */
  near: NearPrint | null;
}

const TEXT_HASH_BYTES = 16;

export function fingerprint(text: PageText, { title, description, base, links }: Metadata): Fingerprint {
  // No part can hold a NUL, so the parts cannot be confused.
  const textHash = createHash('sha256')
    .update(text.bytes.subarray(0, text.length))
    .update(`\0${title ?? ''}\0${description ?? ''}\0${base ?? ''}\0${links.length}\0${links.join('\0')}`)
    .digest()
    .toString('base64url', 0, TEXT_HASH_BYTES);
  const shingles = text.shingles();
  return {
    textHash,
    shingles,
    steadyShingles: (path) => steadyShingles(text, path) ?? shingles,
    near: nearPrintOf(text.core, shingles.length, title),
  };
}
