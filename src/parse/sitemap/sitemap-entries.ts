import { MAX_SITEMAP_URLS, MAX_URL_LENGTH } from '../../core/limits.ts';
import { detached, storableText } from '../../core/text.ts';

export interface SitemapEntry {
  /** Resolved against any `xml:base`, and otherwise as written, so possibly relative to the sitemap. */
  loc: string;
  isSitemap: boolean;
  /** Milliseconds since 1970. */
  lastmod: number | null;
  /** From 0 to 1. */
  priority: number | null;
}

export interface SitemapEntries {
  entries: SitemapEntry[];
  /** How many more were left out, as their URLs are too long. */
  tooLong: number;
  /** False when the bytes are in none of the formats. */
  recognised: boolean;
}

/** Reads one format from decoded text that comes in pieces. */
export interface SitemapReader {
  write(text: string): void;
  /** `isWhole` is false when the text broke off, so that its last entry may be half of one. */
  end(isWhole: boolean): void;
}

/** Thrown through a reader to end the reading at a limit. */
export class SitemapLimit extends Error {}

const ZONE = /(?:Z|[+-]\d\d(?::?\d\d)?|\b(?:UTC?|GMT|[ECMP][SD]T))$/i;
const W3C_DATE = /^\d{4}(?:-\d\d){0,2}(?:[T ]\d\d:|$)/;
const FEED_DATE = /^(?:[a-z]+,? )?\d\d? [a-z]{3,9} \d{2,4}\b/i;
const MAX_DATE_LENGTH = 64;

/** A time without a zone is taken as UTC, not as this machine's. */
function parseDate(text: string): number | null {
  if (text.length > MAX_DATE_LENGTH) return null;
  const isW3c = W3C_DATE.test(text);
  if (!isW3c && !FEED_DATE.test(text)) return null;
  const needsZone = isW3c ? text.includes(':') && !ZONE.test(text) : !ZONE.test(text);
  const time = Date.parse(needsZone ? text + (isW3c ? 'Z' : ' GMT') : text);
  return time >= 0 ? time : null;
}

function parsePriority(text: string): number | null {
  const priority = text === '' ? Number.NaN : Number(text.replace(',', '.'));
  return priority >= 0 && priority <= 1 ? priority : null;
}

export function addEntry(found: SitemapEntries, loc: string, isSitemap: boolean, lastmod = '', priority = ''): void {
  const { entries } = found;
  if (loc.length > MAX_URL_LENGTH) found.tooLong++;
  if (loc === '' || loc.length > MAX_URL_LENGTH) return;
  if (entries.length >= MAX_SITEMAP_URLS) throw new SitemapLimit();
  const copy = detached(storableText(loc));
  found.recognised = true;
  entries.push({ loc: copy, isSitemap, lastmod: parseDate(lastmod), priority: parsePriority(priority) });
}
