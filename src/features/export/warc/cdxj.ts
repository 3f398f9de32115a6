import type { Destination } from '../destination.ts';
import { escapedJson } from '../escaped-json.ts';
import type { Written } from '../types.ts';
import { sequenceEncoder, writeParts } from '../write-parts.ts';
import type { LineSorter } from './line-sorter.ts';

/** Where one record lies in a WARC file. */
export interface Capture {
  url: string;
  fetchedAt: number;
  /** The content type, or `warc/revisit`. */
  mime: string | null;
  status: number;
  /** The record's WARC-Payload-Digest. */
  digest: string;
  /** Without its folder. */
  filename: string;
  offset: number;
  length: number;
}

/** Replay tools undo escapes until none is left. The bound keeps the time linear. */
const MAX_UNESCAPES = 8;

function normalEscapes(text: string): string {
  let plain = text;
  for (let round = 0; round < MAX_UNESCAPES && plain.includes('%'); round++) {
    plain = plain.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  }
  return plain.replace(/[^!-~]|[#%]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, '0')}`).toLowerCase();
}

/** The key that replay tools look a URL up by: `https://www.example.com/A/?b=1&a=2` gives `com,example)/a?a=2&b=1`. */
export function surtKey(url: string): string {
  const { hostname, port, pathname, search } = new URL(url);
  const host = hostname
    .replace(/^www\d*\.|\.$|[[\]]/g, '')
    .split('.')
    .reverse()
    .join(',');
  const path = normalEscapes(pathname)
    .replace(/\/{2,}/g, '/')
    .replace(/(?<=.)\/$/, '');
  const byName = (pair: string): string => pair.replace('=', '\0');
  const query = normalEscapes(search.slice(1))
    .split('&')
    .sort((a, b) => (byName(a) < byName(b) ? -1 : 1))
    .join('&');
  return `${host}${port && `:${port}`})${path}${query && `?${query}`}`;
}

/** One line of the index. It is all ASCII, so sorting lines as strings sorts them as bytes. */
export function cdxjLine(capture: Capture, key = surtKey(capture.url), more: object = {}): string {
  const { url, fetchedAt, mime, status, digest, filename, offset, length } = capture;
  const timestamp = new Date(fetchedAt).toISOString().replace(/\D/g, '').slice(0, 14);
  const type = mime?.split(';')[0]?.trim() || 'unk';
  const json = escapedJson(
    { url, mime: type, status: `${status}`, digest, length: `${length}`, offset: `${offset}`, filename, ...more },
    /[^ -~]/g,
  );
  return `${key} ${timestamp} ${json}`;
}

/** Writes the lines that were added to `index`, in order. */
export function writeCdxj(index: LineSorter, destination: Destination): Promise<Written> {
  return writeParts(index.sorted(), (emit) => sequenceEncoder(emit, '', (line: string) => `${line}\n`), destination);
}
