import { createHash } from 'node:crypto';
import type { Metadata } from '../html/metadata.ts';
import { type PageText, shinglesOf } from '../html/scanner.ts';
import { type NearFingerprint, nearFingerprintOf } from './near-duplicate.ts';
import { steadyShingles } from './steady-text.ts';

export interface Fingerprint {
  /** Changes with the visible text, the white space in `pre`, the title, the description and the language. */
  textHash: string;
  /** Changes with the links, their base, the canonical link, JSON-LD and properties, all as they are written. */
  markupHash: string;
  /** A hash of every three visible words in a row. Valid only until the next page is read. */
  shingles: Uint32Array;
  /** `shingles` without dates, times, tokens and echoes of `path`. Call it once, before the next page is read. */
  steadyShingles(path: string): Uint32Array;
  /** Null for a page with too little prose to compare. */
  near: NearFingerprint | null;
}

/** 96 bits. */
const HASH_LENGTH = 16;

/** Parts are hashed one by one: joined, a single wide character would make a slow two-byte string of them all. */
function hashOf(parts: (string | Buffer)[]): string {
  const hash = createHash('sha256').update(`${parts.map(({ length }) => length)}\0`);
  for (const part of parts) hash.update(part);
  return hash.digest('base64url').slice(0, HASH_LENGTH);
}

export function fingerprintOf(text: PageText, metadata: Metadata): Fingerprint {
  const { title, description, language, base, canonical, links, properties, jsonLd } = metadata;
  const spacingHash = text.scanner.wasm.spacingHash.value;
  const shingles = shinglesOf(text);
  return {
    textHash: hashOf([text.bytes, [spacingHash, title, description, language].join('\0')]),
    markupHash: hashOf([[base, canonical, ...links].join('\0'), properties.join('\0'), ...jsonLd]),
    shingles,
    steadyShingles: (path) => steadyShingles(text, path) ?? shingles,
    near: nearFingerprintOf(text.scanner, shingles.length, title),
  };
}
