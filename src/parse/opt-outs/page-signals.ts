// What one reply says about the use of its content, in its headers and its meta tags.
import { AI_PURPOSES, type PurposeSet } from '../../core/purposes.ts';
import { type HeaderList, headerValue, headerValues } from '../../core/response.ts';
import { detached, storableText } from '../../core/text.ts';
import { robotsDirectives } from '../html/robots-rules.ts';
import { refusedBySignal, refusedByUsage } from './preferences.ts';

/** `name` is that of a header, or of a meta tag after `META`. Only a TDM reservation of 0 is kept though it refuses nothing. */
export type PageSignal = [name: string, value: string, refused: PurposeSet];

export const META = 'meta ';
export const TDM_RESERVATION = 'tdm-reservation';
const MAX_VALUE_LENGTH = 200;

export const isMetaSignal = ([name]: PageSignal): boolean => name.startsWith(META);

export const pageSignal = (name: string, value: string, refused: PurposeSet): PageSignal => [
  name,
  detached(storableText(value.trim(), MAX_VALUE_LENGTH)),
  refused,
];

/** TDMRep knows only 1 and 0, and any other value counts as unset. Indexing for search is not text and data mining. */
export const refusedByReservation = (value: string): PurposeSet | null =>
  value.trim() === '1' ? AI_PURPOSES : value.trim() === '0' ? 0 : null;

function refusedByRobotsTag(values: string[], headers: HeaderList): PurposeSet | null {
  const { noai, noimageai } = robotsDirectives(values);
  return noai || (noimageai && /^image\//i.test(headerValue(headers, 'content-type') ?? '')) ? AI_PURPOSES : null;
}

function refusedByReservations(values: string[]): PurposeSet | null {
  const all = values.flatMap((value) => value.split(',')).flatMap((value) => refusedByReservation(value) ?? []);
  return all.length > 0 ? all.reduce((a, b) => a | b) : null;
}

const HEADERS: [name: string, read: (values: string[], headers: HeaderList) => PurposeSet | null][] = [
  ['content-signal', (values) => refusedBySignal(values.join(', ')) || null],
  ['content-usage', (values) => refusedByUsage(values.join(', ')) || null],
  ['x-robots-tag', refusedByRobotsTag],
  [TDM_RESERVATION, refusedByReservations],
];

export function headerSignals(headers: HeaderList): PageSignal[] {
  const signals: PageSignal[] = [];
  for (const [name, read] of HEADERS) {
    const values = headerValues(headers, name);
    const refused = values.length > 0 ? read(values, headers) : null;
    if (refused !== null) signals.push(pageSignal(name, values.join(', '), refused));
  }
  return signals;
}

/** What a URL's row holds: all that the site refused at its latest visit, and that reply's own signals. */
export type StoredSignals = [refused: PurposeSet, ...signals: PageSignal[]];

/** Marks a page of an earlier release, whose reply was never read for signals. */
export const NEVER_READ = '?';

export const decodeSignals = (text: string | null): StoredSignals =>
  text === null || text === NEVER_READ ? [0] : JSON.parse(text);

export const encodeSignals = (stored: StoredSignals): string | null =>
  stored.length === 1 && stored[0] === 0 ? null : JSON.stringify(stored);
