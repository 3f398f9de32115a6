// The file of the W3C's TDM Reservation Protocol.
import { orNull } from '../../core/errors.ts';
import { MAX_ROBOTS_BYTES } from '../../core/limits.ts';
import type { PurposeSet } from '../../core/purposes.ts';
import { storableText } from '../../core/text.ts';
import { patternOf } from '../robots/robots.ts';
import { refusedByReservation, TDM_RESERVATION } from './page-signals.ts';

export const TDM_FILE_PATH = '/.well-known/tdmrep.json';
const MAX_WRITTEN_LENGTH = 200;

/** The first that matches decides. `number` counts the file's entries from 1. */
export type TdmRule = [pattern: string, refused: PurposeSet, number: number, location: string];

function ruleOf(entry: unknown, index: number): TdmRule[] {
  const { location, [TDM_RESERVATION]: value } = Object(entry) as Record<string, unknown>;
  const refused = typeof value === 'number' || typeof value === 'string' ? refusedByReservation(`${value}`) : null;
  if (typeof location !== 'string' || location === '' || refused === null) return [];
  const path = Buffer.from(/^[/*]/.test(location) ? location : `/${location}`).toString('latin1');
  return [[patternOf(path), refused, index + 1, storableText(location, MAX_WRITTEN_LENGTH)]];
}

/** A body that does not start as JSON is a site's page for any unknown path, and reserves nothing. */
export function parseTdmFile(body: Buffer): { rules: TdmRule[] } | { failure: string } {
  const encoding = body[0] === 0xff ? 'utf-16le' : body[0] === 0xfe ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(body.subarray(0, MAX_ROBOTS_BYTES)).trim();
  if (!/^[[{]/.test(text)) return { rules: [] };
  if (body.length > MAX_ROBOTS_BYTES) return { failure: `it is larger than ${MAX_ROBOTS_BYTES / 1024} KiB` };
  const entries: unknown = orNull(() => JSON.parse(text));
  // A single rule without its brackets is a common mistake, and its meaning is plain.
  return entries === null ? { failure: 'it is not valid JSON' } : { rules: [entries].flat().flatMap(ruleOf) };
}
