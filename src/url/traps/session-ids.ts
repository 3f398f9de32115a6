import { hashText } from '../hash.ts';
import { foldPath } from '../key.ts';
import { type ParsedUrl, parseUrl } from '../parse-url.ts';
import { stemsOf, withoutIds } from './url-ids.ts';

/** A stem is a URL with an id taken out. Ids at one position are session ids once this many pages have come again under another, and twice as many as differed. */
const MIN_REPEATED_PAGES = 16;
/** A stem's score goes up by this when its text comes again, and down by 1 when it differs. */
const REPEAT_CREDIT = 2;
/** At this score a stem's ids name different pages, and it is compared no more. */
const DISTINCT_SCORE = -4;
/** Most ids name real things, so a sample of the stems is tracked until a host shows session ids. */
const SAMPLED_STEMS = 512;
const MAX_STEMS = 16_384;
const MAX_POSITIONS = 16;
/** In the order in which they are saved, after the stem's hash. */
const SAVED_FIELDS = ['text', 'sample', 'title', 'ids', 'referrer', 'score'] as const;

interface SeenStem {
  /** Of its first page: a hash of the text, one shingle that was new, and hashes of its title, ids and referrer. */
  text: number;
  sample: number;
  title: number;
  ids: number;
  referrer: number;
  score: number;
}

/** How many stems have a score above 0, and how many below. */
type Tally = [repeated: number, differing: number];

export interface SavedSessionIds {
  /** 32-bit numbers in base64. */
  stems: string;
  mask: number;
  places: [string, Tally][];
}

/** A fetched URL's stem that is worth comparing. */
interface StemMatch {
  position: string;
  stem: number;
  ids: number;
  referrer: number;
  isKnown: boolean;
}

interface ComparedPage {
  shingles: Uint32Array;
  /** A hash of the shingles. */
  text: number;
  title: string | null;
  hasNoNewLine: boolean;
  /** A shingle that is new to the host, or 0. */
  sample(): number;
}

const isProven = ([repeated, differing]: Tally): boolean => repeated >= MIN_REPEATED_PAGES && repeated >= 2 * differing;

/** Several ids get a byte each, so that `sharesId` can compare them one by one. */
function hashIds(ids: string[]): number {
  return ids.length === 1 ? hashText(ids[0] as string) : ids.reduce((all, id) => (all << 8) | (hashText(id) & 0xff), 0);
}

function sharesId(a: number, b: number, count: number): boolean {
  if (count === 1) return a === b;
  for (let i = 0; i < count; i++) if ((((a ^ b) >>> (8 * i)) & 0xff) === 0) return true;
  return false;
}

function hasStem(url: string | null, stem: number): boolean {
  const target = url === null ? null : parseUrl(url);
  return target !== null && stemsOf(foldPath(target.path)).some(({ path }) => hashText(target.origin + path) === stem);
}

/** Learns which ids in one host's URLs make no difference to the page, whatever their name or position. */
export class SessionIds {
  readonly #stems = new Map<number, SeenStem>();
  readonly #positions: Map<string, Tally>;
  /** Only stems whose hashes have none of these bits are tracked. */
  #mask: number;

  constructor(saved?: SavedSessionIds) {
    this.#positions = new Map(saved?.places);
    this.#mask = saved?.mask ?? 0;
    const numbers = new Int32Array(Uint8Array.from(Buffer.from(saved?.stems ?? '', 'base64')).buffer);
    for (let i = 0; i < numbers.length; i += 1 + SAVED_FIELDS.length) {
      const [stem = 0, text = 0, sample = 0, title = 0, ids = 0, referrer = 0, score = 0] = numbers.subarray(i);
      this.#stems.set(stem, { text, sample: sample >>> 0, title, ids, referrer, score });
    }
  }

  /**
   * Ids that one page lists side by side name different things, even if those have the same text, as photographs do.
   * So may ids that lead to each other, as with "next". An id that stayed the same may be the one that names the page.
   */
  matchesOf(target: ParsedUrl, foundOn: string | null): StemMatch[] {
    return stemsOf(foldPath(target.path)).flatMap(({ position, path, ids: written }) => {
      const stem = hashText(target.origin + path);
      if (stem & this.#mask) return [];
      const seen = this.#stems.get(stem);
      const [ids, referrer] = [hashIds(written), hashText(foundOn ?? '')];
      if (!seen) return { position, stem, ids, referrer, isKnown: false };
      if (seen.score <= DISTINCT_SCORE || seen.referrer === referrer || sharesId(seen.ids, ids, written.length))
        return [];
      if (!this.#isProven(position) && hasStem(foundOn, stem)) return [];
      return { position, stem, ids, referrer, isKnown: true };
    });
  }

  /** True when this page completes the proof that its host has session ids. */
  learn({ position, stem, ids, referrer }: StemMatch, page: ComparedPage): boolean {
    const seen = this.#stems.get(stem);
    const { text } = page;
    const title = hashText(withoutIds(page.title ?? ''));
    if (!seen) {
      // A text that other stems have too, such as "This item is gone", proves nothing.
      const sample = page.sample();
      if (sample !== 0 || this.#hasProof()) this.#add(stem, { text, sample, title, ids, referrer, score: 0 });
      return false;
    }
    const before = seen.score;
    const hasSameText = text === seen.text || (page.hasNoNewLine && page.shingles.includes(seen.sample));
    const isSame = hasSameText && title === seen.title;
    seen.score = Math.min(REPEAT_CREDIT, before + (isSame ? REPEAT_CREDIT : -1));
    const tally = this.#positions.get(position) ?? [0, 0];
    if (this.#positions.size < MAX_POSITIONS) this.#positions.set(position, tally);
    const hadProof = this.#hasProof();
    tally[0] += Number(seen.score > 0) - Number(before > 0);
    tally[1] += Number(seen.score < 0) - Number(before < 0);
    if (hadProof || !this.#hasProof()) return false;
    this.#mask = 0;
    return true;
  }

  /** Whether this very page has already come twice, under other session ids. */
  isRepeat(target: ParsedUrl, foundOn: string | null): boolean {
    if (!this.#hasProof()) return false;
    return this.matchesOf(target, foundOn).some(
      ({ position, stem }) => this.#isProven(position) && (this.#stems.get(stem)?.score ?? 0) > 0,
    );
  }

  save(): SavedSessionIds | undefined {
    if (this.#stems.size === 0) return undefined;
    const numbers = [...this.#stems].flatMap(([stem, seen]) => [stem, ...SAVED_FIELDS.map((field) => seen[field])]);
    const stems = Buffer.from(Int32Array.from(numbers).buffer).toString('base64');
    return { stems, mask: this.#mask, places: [...this.#positions] };
  }

  #isProven(position: string): boolean {
    return isProven(this.#positions.get(position) ?? [0, 0]);
  }

  #hasProof(): boolean {
    for (const tally of this.#positions.values()) if (isProven(tally)) return true;
    return false;
  }

  /** Sampling by hash keeps the same stems, in whatever order and however rarely they come again. */
  #add(stem: number, seen: SeenStem): void {
    this.#stems.set(stem, seen);
    if (this.#stems.size <= (this.#hasProof() ? MAX_STEMS : SAMPLED_STEMS)) return;
    this.#mask = (this.#mask << 1) | 1;
    for (const each of this.#stems.keys()) if (each & this.#mask) this.#stems.delete(each);
  }
}
